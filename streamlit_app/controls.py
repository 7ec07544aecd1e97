"""Starting and stopping the agent, and the card of the session that is running."""

from contextlib import suppress
from functools import partial

import streamlit as st

from mind.life import Life
from mind.limits import pausing
from mind.reports.live import Live, live_view
from mind.reports.status import Status
from mind.runtime.run_now import start_session_now
from mind.wording import SLOT_NAMES, counted, duration, plain_task, shortened
from storage.errors import IntrusiveError
from storage.home import Home
from storage.invocation import runnable
from storage.settings.agent import Slot
from storage.tables.decisions import load_spool
from streamlit_app import actions, addresses, palette
from streamlit_app.markup import advice, card, card_for_widgets, chip, muted, row, show, text
from streamlit_app.pieces import project_name

LOOK_EVERY_SECONDS = 1
_STARTERS: list[tuple[Slot, str, str]] = [
    ("night", "Work now", "construction"),
    ("day", "Pop in now", "chat_bubble"),
]


def offer_pause() -> None:
    def pause(home: Home) -> None:
        actions.tell("Pausing, and waiting for the running session to keep its work")
        pausing.pause_and_wait(home)

    done = "Paused. No session starts until you resume."
    actions.button("Pause", "pause", pause, done=done, icon="pause", given=lambda home: home)


def offer_controls(life: Life, live: Live, status: Status) -> None:
    # One project may be stopped while the others go on.
    resume_step = runnable(pausing.RESUME_STEP, life.home)
    if status.paused or any(resume_step in check.fix for check in status.checks):
        actions.button("Resume", "resume", pausing.resume, done=pausing.resumed(life), icon="play_arrow")
    if not status.paused:
        offer_pause()
    for slot, label, icon in _STARTERS:
        actions.button(
            label,
            slot,
            partial(start_session_now, slot=slot),
            done=f"A {SLOT_NAMES[slot]} was started. While it runs, its card is at the top of this page.",
            icon=icon,
            disabled=status.paused or live.is_busy or life.home.is_demo,
        )


def show_live(life: Life) -> Live:
    """While a session runs, its card keeps itself current."""
    first = live_view(life)

    @st.fragment(run_every=LOOK_EVERY_SECONDS if first.session else None)
    def follow() -> None:
        with suppress(IntrusiveError, OSError):  # The page is then drawn again, and says what is wrong.
            if first.session:
                load_spool(life.database)
            _card(life, live_view(life))

    with st.container(key="live"):
        follow()
    return first


def _card(life: Life, live: Live) -> None:
    if session := live.session:
        with card_for_widgets("live"):
            so_far = duration(life.now() - (session.started_at or session.created_at))
            show(
                row(
                    chip("running"),
                    text("strong", shortened(plain_task(session.task), 80) or session.thought),
                    chip(f"step: {session.step or 'admit'}", palette.BLUE),
                    muted(" · ".join(filter(None, [project_name(session.project), f"for {so_far}"]))),
                ),
                *(
                    row(
                        chip(call.outcome, palette.WORDS[call.verdict]),
                        text("mono", shortened(call.about, 120)),
                    )
                    for call in live.calls
                ),
            )
            whole = f", with its {counted(live.all_calls, 'tool call')}" if live.all_calls else ""
            addresses.link_to("session", session.id, f"Session {session.id}{whole}", "arrow_forward")
    elif live.is_busy:
        words = "A session is getting ready. It may first survey your projects."
        show(card(row(chip("starting", palette.ACCENT), text("words", words)), colour=palette.ACCENT))
    elif live.failure:
        heading = text("strong", "The session that you asked for did not start")
        show(card(heading, advice("words", live.failure), colour=palette.RED))
