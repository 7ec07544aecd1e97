"""Is it getting better?"""

import altair as alt
import polars as pl
import streamlit as st

from mind.day.mood import wake
from mind.evolution import control
from mind.evolution.findings import Finding
from mind.life import Life
from mind.reports import pages
from mind.reports.lists import adaptation_list
from mind.reports.trust import Category, Trust
from mind.wording import counted
from streamlit_app import actions, charts, odds, paging, palette
from streamlit_app.markup import (
    box,
    card,
    chip,
    meter,
    muted,
    row,
    show,
    show_empty,
    show_section,
    show_title,
    stack,
    text,
)

ADAPTATIONS_AT_A_TIME = 8
_GATES = {
    "act": ("acts", palette.GREEN),
    "ask": ("asks first", palette.YELLOW),
    "off": ("not permitted", palette.MUTED),
}


def draw(life: Life) -> None:
    wake(life)
    show_title("Growth", "Is it getting better?")
    above = st.container()
    view = pages.growth(life, odds.heading(life))
    with above:
        left, right = st.columns(2, gap="medium")
        with left:
            _acceptance(view.weeks)
        with right:
            _trust_history(life, view.trust_history, view.trust.categories)
        _trust(view.trust)
        _findings(view.evolution.findings)
    odds.draw(life, view.odds, view.evolution)
    odds.draw_mutes(view.mutes)
    _adaptations(life, view)


def _acceptance(weeks: pl.DataFrame) -> None:
    show_section("What you accept", "The share of your verdicts that were yes, by week")
    if weeks.is_empty():
        show_empty("No verdict yet", "Accept or reject work in Review, and rate pop-ins in Today.")
        return
    line = alt.Chart(weeks.with_columns(share=pl.col("accepted") / pl.col("judged"))).encode(
        x=charts.date_axis("week", weeks["week"]),
        y=alt.Y("share:Q", title=None, axis=alt.Axis(format="%"), scale=alt.Scale(domain=[0, 1])),
        tooltip=[charts.day_tip("week"), "accepted", "judged"],
    )
    layers = line.mark_area(opacity=0.12, color=palette.GREEN) + line.mark_line(
        point={"color": palette.GREEN}, color=palette.GREEN
    )
    charts.draw(layers, "The share of verdicts that were yes, by week")


def _trust_history(life: Life, history: pl.DataFrame, categories: list[Category]) -> None:
    show_section("Trust", "Each category's level, as it was earned and lost")
    if history.is_empty():
        show_empty(
            "Trust is where it began", "Accepted work raises it. Rejections and blocked calls lower it."
        )
        return
    moved = set(history["category"])
    present = [(life.now(), entry.category, entry.level) for entry in categories if entry.category in moved]
    history = history.vstack(pl.DataFrame(present, history.schema, orient="row"))
    history = history.with_columns(charts.wall_clock(life, "at"))
    lines = (
        alt.Chart(history)
        .mark_line(interpolate="monotone", point=len(history) < 20)
        .encode(
            x=charts.date_axis("at", history["at"]),
            y=alt.Y("level:Q", title=None, scale=alt.Scale(domain=[0, 1])),
            color=alt.Color("category:N", legend=charts.LEGEND, scale=alt.Scale(range=palette.SERIES)),
            tooltip=["category", alt.Tooltip("level:Q", format=".2f")],
        )
    )
    charts.draw(lines, "Trust over time")


def _trust(trust: Trust) -> None:
    cards = []
    for entry in trust.categories:
        words, colour = _GATES[entry.gate]
        needs = (
            f"Level {entry.level:.2f}. It stands at {entry.effective:.2f}, and needs {entry.threshold:.2f}."
            if entry.threshold
            else f"Level {entry.level:.2f}."
        )
        lines = (
            text("strong", entry.category.replace("_", " ").capitalize()),
            row(chip(words, colour)),
            meter(max(0, entry.effective), colour),
            muted(needs),
        )
        cards.append(
            box("card stack", *lines, tip="\n".join(event.cause for event in reversed(entry.events)))
        )
    show(box("grid", *cards))


def _findings(findings: list[Finding]) -> None:
    show_section("Patterns and ruts", "" if findings else "Nothing stands out from chance yet.")
    colours = {"pattern": palette.BLUE, "rut": palette.YELLOW}
    show(*(card(text("words", finding.text), colour=colours[finding.kind]) for finding in findings))


def _adaptations(life: Life, view: pages.Growth) -> None:
    if listed := adaptation_list(life):
        show_section("Adaptations", "Each is one night's change to what it has learned.")
    if view.rolled_back:
        actions.button(f"Redo {_named(view.rolled_back)}", "redo", _redo, icon="redo")
    for entry in paging.paged(listed, ADAPTATIONS_AT_A_TIME):
        label = (
            f"{entry.id} · {entry.at:%a %-d %b} · {counted(len(entry.changes), 'change')} · {entry.status}"
        )
        with st.expander(label, key=f"adaptation-{entry.id}"):
            show(stack(*(muted(control.describe(change)) for change in entry.changes)))
            if entry.status == "applied":
                _offer_rollback(entry.id, sum(number > entry.id for number in view.applied))


def _offer_rollback(number: int, later: int) -> None:
    also = f", and the {counted(later, 'later adaptation')} built on it" if later else ""
    consequence = (
        f"This undoes adaptation {number}{also}. Those weights then stay for {control.HELD_FOR.days} days."
    )

    def roll_back(life: Life) -> actions.Answer:
        undone = [entry.id for entry in control.roll_back(life, number)]
        return actions.Answer(f"Rolled back {_named(undone)}.", offer=("Redo", _redo))

    with actions.asking_first("Roll back", f"roll-back-{number}", consequence):
        actions.button(
            f"Undo {counted(later + 1, 'adaptation')}", f"roll-back-{number}", roll_back, icon="undo"
        )


def _redo(life: Life) -> str:
    return f"Applied {_named([entry.id for entry in control.redo(life)])} again."


def _named(numbers: list[int]) -> str:
    return f"adaptation {numbers[0]}" if len(numbers) == 1 else counted(len(numbers), "adaptation")
