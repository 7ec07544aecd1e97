"""How is my agent, what did it do last night, what did it cost, what needs me, and what is next?"""

from collections import Counter
from functools import partial

import altair as alt
import polars as pl
import streamlit as st

from mind.life import Life
from mind.limits import pausing
from mind.reports import pages
from mind.reports.day import Plan
from mind.reports.history import SessionView
from mind.runtime.pulse import watch
from mind.runtime.run_now import start_session_now
from mind.work.reply import read_reply
from mind.wording import SLOT_NAMES, counted, dollars, shortened, tokens
from mind.work import agenda, review
from storage.tables.sessions import Judgement
from streamlit_app import actions, charts, palette
from streamlit_app.markup import (
    Html,
    box,
    card,
    card_for_widgets,
    chip,
    figure,
    meter,
    muted,
    row,
    show,
    show_empty,
    show_figures,
    show_section,
    stack,
    text,
)
from streamlit_app.pieces import check_card, evidence_chips, mood_chip
from world.hosts import host_named

_LIGHT_WORDS = {"green": "All parts working", "yellow": "Worth a look", "red": "Needs you"}


def draw(life: Life) -> None:
    view = pages.today(life, watch(life))
    night = [session for session in view.sessions if session.slot == "night"]
    _hero(life, view)
    _figures(life, view, _last_night(night))
    _quota(view)
    _controls(life, view)
    if problems := [check for check in view.status.checks if check.light != "green" and check.fix]:
        show(box("halves", *map(check_card, sorted(problems, key=lambda check: check.light))))
    _timeline(life, view.plan)
    left, right = st.columns(2, gap="medium")
    with left:
        _night(life, night, view.judgements)
    with right:
        _pop_ins(life, [session for session in view.sessions if session.slot == "day"], view.judgements)


def _last_night(sessions: list[SessionView]) -> list[SessionView]:
    """One night's. A session by hand does not make the day after it the last night."""
    latest = max(sessions, key=lambda session: (bool(session.planned_at), session.day), default=None)
    return [session for session in sessions if latest and session.day == latest.day]


def _hero(life: Life, view: pages.Today) -> None:
    mood, status = view.mood, view.status
    light = f"● {_LIGHT_WORDS[status.light]}"
    story = f"It woke up {life.catalog.mood(mood.woke_as).name}, and the day's results moved it."
    lines = stack(
        box("title", f"{life.config.agent.name}’s mood is {mood.name}", tag="h1"),
        text("words", story if mood.drifted_to else mood.flavour or mood.description),
        muted(None if mood.drifted_to else mood.reason),
        row(
            None if status.simulated else chip(light, palette.LIGHTS[status.light]),
            chip("Paused" * status.paused, palette.YELLOW),
            chip(f"{mood.day:%A %-d %B}"),
        ),
    )
    show(box("hero", box("emoji", mood.emoji), lines, colour=life.catalog.mood(mood.id).colour))


def _figures(life: Life, view: pages.Today, night: list[SessionView]) -> None:
    results = Counter(view.judgements[session.id].result for session in night)
    done, upcoming = results["done"] + results["accepted"] + results["self-reported"], view.status.next
    remarks = [
        f"{results[result]} {result}"
        for result in ("self-reported", "rejected", "skipped")
        if results[result]
    ]
    will_fire = (view.status.is_scheduling or life.home.is_simulated) and not view.status.paused
    show_figures(
        figure(
            "Last night",
            f"{done} of {len(night)}",
            ", ".join(["sessions done", *remarks]),
        )
        if night
        else figure("Last night", "—", "no session ran"),
        _use(life, view) if life.config.budget.is_subscription else _bill(life, view),
        figure(
            "To decide",
            str(view.waiting),
            "waiting in Review",
            colour=palette.YELLOW if view.waiting else None,
        ),
        figure(
            "Next",
            f"{upcoming.at:%H:%M}",
            f"a {SLOT_NAMES[upcoming.slot]}" + ", if it is running" * (not will_fire),
        )
        if upcoming
        else figure(
            "Next",
            f"{view.plan.next_ritual:%H:%M}",
            "the ritual" + ", if it is running" * (not will_fire),
        ),
    )


def _bill(life: Life, view: pages.Today) -> Html:
    paid = [s.cost_usd for s in view.sessions if s.dispatched and not s.notional and s.status != "running"]
    month, limit = view.usd_this_month, life.config.budget.usd_per_month
    return figure(
        "Since yesterday",
        dollars(sum(filter(None, paid))),
        f"plus {paid.count(None)} of unknown cost" if None in paid else None,
        f"{dollars(month)} of ${limit:g} this month",
        meter(month / limit if limit else 1),
    )


def _use(life: Life, view: pages.Today) -> Html:
    budget, held, used = life.config.budget, view.spent_today.sessions, view.spent_today.unpriced_tokens
    shares = [held / max(1, budget.sessions_per_day), used / max(1, budget.tokens_per_day)]
    return figure(
        "Sessions today",
        f"{held} of {budget.sessions_per_day}",
        f"and {used:,} of {tokens(budget.tokens_per_day)}" if used else "on the subscription",
        meter(max(shares)),
    )


def _quota(view: pages.Today) -> None:
    figures = [
        figure(
            f"{host_named(one.host).title}, {one.window} window",
            f"{one.used:.0%}",
            f"used at {one.read_at:%a %H:%M}, and resets {one.resets_at:%a %H:%M}",
            f"It stops at {one.limit:.0%}" + ", as you wake into this one" * one.is_kept_for_the_morning,
            meter(one.used, palette.YELLOW if one.is_reached else palette.ACCENT),
        )
        for one in view.status.quota
    ]
    if figures:
        show_figures(*figures)


def _controls(life: Life, view: pages.Today) -> None:
    is_paused = view.status.paused
    is_busy = any(s.status == "running" and s.dispatched for s in view.sessions)
    with st.container(horizontal=True):
        if view.waiting:
            if st.button(f"Review {counted(view.waiting, 'item')}", type="primary", icon=":material/rule:"):
                st.switch_page(st.session_state["pages"]["Review"])
        if is_paused:
            actions.button("Resume", "resume", pausing.resume, done="Resumed.", icon="play_arrow")
        else:
            actions.button(
                "Pause", "pause", lambda life: pausing.pause_and_wait(life.home), done="Paused.", icon="pause"
            )
        for slot, label, icon in (
            ("night", "Work now", "construction"),
            ("day", "Pop in now", "chat_bubble"),
        ):
            started = f"A {SLOT_NAMES[slot]} is starting. It will appear here within a minute."
            cannot = is_paused or is_busy or life.home.is_simulated
            actions.button(
                label, slot, partial(start_session_now, slot=slot), done=started, icon=icon, disabled=cannot
            )


def _timeline(life: Life, plan: Plan) -> None:
    show_section("The day's plan", f"From ritual to ritual, in {plan.timezone} time")
    if not plan.sessions:
        advice = (
            "The ritual planned no session."
            if plan.ritual_held
            else "The ritual plans it, once this is running:"
        )
        show_empty("Nothing is planned", advice, "" if plan.ritual_held else "intrusive up")
        return
    rows = pl.DataFrame(
        {
            "at": charts.on_the_wall(entry.at),
            "time": f"{entry.at:%H:%M}",
            "session": SLOT_NAMES[entry.slot],
        }
        | {"status": entry.status, "thought": entry.thought or "not drawn yet"}
        for entry in plan.sessions
    )
    span = [charts.on_the_wall(plan.began), charts.on_the_wall(plan.next_ritual)]
    x = charts.time_axis("at", "%H:%M", domain=span)
    dots = (
        alt.Chart(rows)
        .mark_circle(size=230, opacity=1)
        .encode(
            x=x,
            y=alt.Y("session:N", title=None, sort="descending", axis=alt.Axis(grid=True)),
            color=charts.colours("status", palette.WORDS, rows["status"]),
            tooltip=["time", "session", "status", "thought"],
        )
    )
    now = alt.Chart(pl.DataFrame({"at": [charts.on_the_wall(life.local(life.now()))]})).encode(x=x)
    marker = now.mark_rule(color=palette.TEXT) + now.mark_text(text="now", color=palette.TEXT, dy=-7).encode(
        y=alt.value(0)
    )
    charts.draw(dots + marker, "Today's sessions by time", 140)


def _session_lines(life: Life, session: SessionView, judgement: Judgement) -> Html:
    at = session.started_at or session.created_at
    verdict = "waits for you" if judgement.verdict == "pending" else judgement.verdict
    said = session.summary if session.status == "done" else session.reason
    if session.status == "done" and session.changes:
        said = read_reply(said).prose
    return stack(
        row(
            text("strong", shortened(session.task, 60) or session.thought),
            muted(f"{at:%a %H:%M}"),
            mood_chip(life, session.mood),
        ),
        text("words", said),
        row(*evidence_chips(session), chip(verdict, palette.WORDS.get(judgement.verdict or ""))),
    )


def _show_skipped(sessions: list[SessionView]) -> None:
    """As one line, since a sleeping laptop skips many."""
    if skipped := [session for session in sessions if session.status == "skipped"]:
        reason = f"The last: {skipped[-1].reason}"
        show(
            card(text("strong", f"{len(skipped)} skipped since yesterday"), muted(reason), colour=palette.DIM)
        )


def _held(sessions: list[SessionView]) -> list[SessionView]:
    return [session for session in sessions if session.status != "skipped"]


def _night(life: Life, sessions: list[SessionView], judgements: dict[int, Judgement]) -> None:
    show_section("Night work")
    _show_skipped(sessions)
    if night := _held(sessions):
        show(
            *(
                card(
                    _session_lines(life, s, judgements[s.id]), colour=palette.RESULTS[judgements[s.id].result]
                )
                for s in reversed(night)
            )
        )
    elif not any(host_named(agent.host).starts_agent for agent in life.config.agents()):
        show_empty(
            "No agent is connected", "Nothing is started or spent until you name one:", "intrusive wizard"
        )
    elif not sessions:
        show_empty("No night session yet", "Leave `intrusive up` running overnight, or press Work now.")


def _pop_ins(life: Life, pop_ins: list[SessionView], judgements: dict[int, Judgement]) -> None:
    show_section("Pop-ins")
    if not pop_ins:
        show_empty("No pop-in since yesterday", "Its daytime messages appear here, for you to rate.")
    _show_skipped(pop_ins)
    for session in reversed(_held(pop_ins)):
        with card_for_widgets(str(session.id)):
            show(_session_lines(life, session, judgements[session.id]))
            if session.status == "done" and not session.changes:
                with st.container(horizontal=True):
                    for label, is_good, icon in (
                        ("Good", True, "thumb_up"),
                        ("Not for me", False, "thumb_down"),
                    ):
                        rate = partial(review.rate, session_id=session.id, is_good=is_good)
                        noted = "Noted. Evolution learns from it tonight."
                        actions.button(
                            label,
                            f"rate-{session.id}-{is_good}",
                            rate,
                            done=noted,
                            kind="tertiary",
                            icon=icon,
                        )
                    actions.button(
                        "Add to the agenda",
                        f"follow-up-{session.id}",
                        partial(_follow_up, session.id),
                        kind="tertiary",
                        icon="add",
                        back_to_top=True,
                    )


def _follow_up(session_id: int, life: Life) -> str:
    item = agenda.add(life, *agenda.from_finding(life, session_id), "medium", None)
    return f"It is on the agenda, as item {item.id}."
