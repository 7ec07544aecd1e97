"""One session, whole."""

from functools import partial

import altair as alt
import polars as pl
import streamlit as st

from mind.life import Life
from mind.reports import pages
from mind.reports.history import SessionView
from mind.reports.requests import task_of
from mind.reports.thoughts import Draw
from mind.wording import SLOT_NAMES, counted, day_and_time
from mind.work import agenda, review
from mind.work.reply import read_reply
from storage.tables.decisions import load_spool
from streamlit_app import actions, addresses, charts, palette, steps
from streamlit_app.markup import (
    Html,
    card,
    chip,
    folded,
    muted,
    row,
    show,
    show_section,
    show_title,
    stack,
    text,
)
from streamlit_app.pieces import evidence_chips, mood_chip, verdict_chip

_RIVALS_SHOWN = 8


def draw(life: Life) -> None:
    load_spool(life.database)
    view = pages.one_session(life, number := addresses.asked_for())
    session = view.judged.session
    addresses.link_to_page("Activity", "All sessions")
    where = f" in {session.project}" if session.project else ""
    when = day_and_time(session.day, session.at)
    show_title(f"Session {number}", f"A {SLOT_NAMES[session.slot]}{where} · {when}")
    show(
        card(
            row(mood_chip(life, session.mood), *evidence_chips(session), verdict_chip(view.judged.verdict)),
            *_instructions(life, view),
            _part("Why it was not done" if session.status != "done" else "Note", session.reason),
            _part("What it said", read_reply(session.summary).as_message),
            _part("Your reason", view.judged.verdict_reason),
            *(text("words", warning) for warning in session.warnings),
            colour=palette.RESULTS[view.judged.result],
        )
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        if session.work:
            addresses.link_to("item", session.work, f"Work {session.work} in Review", "rule")
        if view.request:
            addresses.link_to("item", view.request.id, f"Request {view.request.id}", "lock_open")
        offer_rating(session)
        if view.prefect_run:
            st.link_button("Open its run in Prefect", view.prefect_run, type="tertiary")
    left, right = st.columns(2, gap="medium")
    with left:
        if view.steps:
            show_section("Steps")
            show(card(*map(steps.step_line, view.steps)))
            steps.show_outputs(view.steps)
    with right:
        if session.dispatched:
            steps.show_calls(view.calls)
        if view.draw:
            _why(life, view.draw, session.mood)


def _part(label: str, words: str | None) -> Html | None:
    return stack(text("label", label), text("words", words)) if words else None


def _instructions(life: Life, view: pages.OneSession) -> list[Html | None]:
    """What it was told. The latest word comes first, as that is what it was started for."""
    session, lead = view.judged.session, view.lead
    aim = f"Lead {lead.id}: {lead.text} {lead.place}".rstrip() if lead else session.target
    is_refresh = session.purpose == "refresh"
    return [
        *(
            _part(f"Its instruction, from {remark.author} on {remark.at:%-d %b}", remark.text)
            if remark.kind == "instruction"
            else stack(text("label", "It was sent back by a failed CI"), folded(remark.text))
            for remark in view.instructions
        ),
        _part("Its instruction", "Bring the work up to date with its base." if is_refresh else None),
        _part("It was granted", view.request.title if view.request else None),
        _part("The work's task" if session.purpose else "Its task", task_of(life, session)),
        _part("It was pointed at", None if session.task else aim),
    ]


def offer_rating(session: SessionView) -> None:
    """For a session that left only a message."""
    if session.status != "done" or session.changes or session.work:
        return
    for label, is_good, icon in (("Good", True, "thumb_up"), ("Not for me", False, "thumb_down")):
        actions.button(
            label,
            f"rate-{session.id}-{is_good}",
            partial(review.rate, session_id=session.id, is_good=is_good),
            done="Noted. It learns from that tonight.",
            kind="tertiary",
            icon=icon,
        )
    follow_up = partial(_follow_up, session_id=session.id)
    actions.button("Add to the agenda", f"follow-up-{session.id}", follow_up, kind="tertiary", icon="add")


def _follow_up(life: Life, session_id: int) -> str:
    item = agenda.add(life, *agenda.from_finding(life, session_id), "medium", None)
    return f"It is on the agenda, as item {item.id}."


def _why(life: Life, drawn: Draw, mood: str | None) -> None:
    if not (winner := next((odds for odds in drawn.candidates if odds.id == drawn.thought), None)):
        return
    shown = pl.DataFrame(
        {"thought": odds.id, "chance": odds.chance, "drawn": odds is winner}
        for place, odds in enumerate(drawn.candidates)
        if place < _RIVALS_SHOWN or odds is winner
    )
    rest = len(drawn.candidates) - len(shown)
    note = f"It was drawn with a chance of {winner.chance:.1%}."
    note += f" The chart leaves out {counted(rest, 'less likely thought')}." if rest else ""
    show_section(f"Why {drawn.thought}?", note)
    colour = life.catalog.mood(mood or "none").colour
    bars = (
        alt.Chart(shown)
        .mark_bar(cornerRadiusEnd=3)
        .encode(
            x=alt.X("chance:Q", title=None, axis=alt.Axis(format="%")),
            y=charts.name_axis("thought"),
            color=alt.condition("datum.drawn", alt.value(colour), alt.value(palette.DIM)),
            tooltip=["thought", alt.Tooltip("chance:Q", format=".1%")],
        )
    )
    charts.draw(bars, "The chance of each thought in that draw", 30 + 25 * len(shown))
    factors = [
        row(
            chip(f"×{f.multiplier:.2f} {f.name}", palette.GREEN if f.multiplier > 1 else palette.ORANGE),
            muted(f.note),
        )
        for f in winner.factors
    ]
    if factors:
        show(card(text("strong", f"What changed its usual weight of {winner.base:g}"), *factors))
