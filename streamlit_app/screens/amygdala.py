"""What did it stop, or would it have?"""

from functools import partial
from typing import get_args

import altair as alt
import polars as pl
import streamlit as st

from mind.life import Life
from mind.reports import pages
from mind.reports.alarms import GuardReport, Readiness, RuleReport
from mind.runtime import false_alarms, guard_feedback
from safety import exception_file
from storage.tables.decisions import DayOfCalls, Decision, DecisionFilter, Mark, load_spool
from streamlit_app import actions, charts, palette, undo
from streamlit_app.markup import (
    advice,
    box,
    card,
    card_for_widgets,
    chip,
    figure,
    muted,
    row,
    show,
    show_empty,
    show_figures,
    show_section,
    show_title,
    text,
)
from streamlit_app.pieces import decision_lines

_VERDICTS = {
    "Flagged": ["block", "ask"],
    "Blocks": ["block"],
    "Asks": ["ask"],
    "All": ["block", "ask", "pass"],
}
_SIGNALS = {
    "aegis": palette.RED,
    "novelty": palette.YELLOW,
    "incongruity": palette.BLUE,
    "prudence": palette.MUTED,
}
_STAGES = {
    "aegis": ("The rules", "intrusive config set guard.observe_only false"),
    "learned": (
        "The learned signals",
        "intrusive config set guard.observe_only false\nintrusive config set guard.phase 2",
    ),
}


def draw(life: Life) -> None:
    show_title("Amygdala", "What did the guard stop, or would it have?")
    # Drawn last, since one load serves both the summary and the list that the filters narrow.
    summary = st.container()
    show_section("Decisions", "Your marks decide when it is reasonable to enforce.")
    load_spool(life.database)
    view = pages.amygdala(life, _filters())
    with summary:
        _summary(life, view.report, view.days)
    if not view.decisions:
        show_empty("No decision matches", "Choose All to see the calls that passed.")
    written = exception_file.written(life.home)
    for call in view.decisions:
        _decision(call, false_alarms.is_allowed(call, written))
    undo.section(life)


def _filters() -> DecisionFilter:
    with st.container(horizontal=True, vertical_alignment="center"):
        verdicts = st.segmented_control(
            "Verdict", list(_VERDICTS), default="Flagged", required=True, label_visibility="collapsed"
        )
        signal = st.selectbox(
            "Signal", list(_SIGNALS), None, placeholder="Any signal", label_visibility="collapsed", width=150
        )
        words = st.text_input(
            "Text", placeholder="Command, rule or host", label_visibility="collapsed", width=240
        )
        unmarked = st.toggle("Unmarked")
    return DecisionFilter(_VERDICTS[verdicts or "Flagged"], signal, words.strip(), unmarked)


def _summary(life: Life, report: GuardReport, days: list[DayOfCalls]) -> None:
    if not report.calls:
        show_empty(
            "The guard has seen no call lately",
            "It watches the sessions that start here. For your own too:",
            "intrusive guard install --host claude",
        )
        return
    raised, stopped, right, wrong = (
        sum(getattr(rule, key) for rule in report.rules) for key in ("alarms", "enforced", "right", "wrong")
    )
    show_figures(
        figure("Calls judged", f"{report.calls:,}", f"in {report.days_covered} days"),
        figure("Stopped", f"{stopped:,}", "refused, or put to you", colour=palette.RED if stopped else None),
        figure(
            "Would have",
            f"{raised - stopped:,}",
            "let through while observing",
            colour=palette.YELLOW if raised > stopped else None,
        ),
        figure(
            "Marked right",
            f"{right / (right + wrong):.0%}" if right + wrong else "—",
            f"of {right + wrong:,} marked",
        ),
    )
    left, right_side = st.columns(2, gap="medium")
    with left:
        _habituation(pl.DataFrame(days))
    with right_side:
        _by_rule(report.rules)
    _readiness(life, report.readiness)


def _habituation(days: pl.DataFrame) -> None:
    show_section("Habituation", "The share of calls that novelty asks about, as a seven-day mean")
    week = {name: pl.col(name).rolling_sum_by("day", "7d") for name in ("novelty", "scored")}
    curve = days.select("day", share=week["novelty"] / week["scored"]).drop_nans()
    if curve.is_empty():
        show_empty(
            "Novelty has not scored a call yet",
            "It needs the resident guard, and 100 calls to warm up.",
            "intrusive up",
        )
        return
    area = (
        alt.Chart(curve)
        .mark_area(
            color=palette.YELLOW,
            opacity=0.18,
            line={"color": palette.YELLOW},
            interpolate="monotone",
            point=len(curve) < 3,
        )
        .encode(
            x=charts.time_axis("day"),
            y=alt.Y(
                "share:Q",
                title=None,
                axis=alt.Axis(format=".1%"),
                scale=alt.Scale(domain=[0, max(0.01, *curve["share"])]),
            ),
            tooltip=[charts.day_tip(), alt.Tooltip("share:Q", format=".2%")],
        )
    )
    charts.draw(area, "The share of calls that novelty asks about")


def _by_rule(rules: list[RuleReport]) -> None:
    show_section("Alarms", "By rule")
    if not rules:
        show_empty("No alarm", "Every call passed.")
        return
    counts = pl.DataFrame(rules[:8]).select("rule", "signal", "alarms", "right", "wrong")
    bars = (
        alt.Chart(counts)
        .mark_bar(cornerRadiusEnd=3, height={"band": 0.7})
        .encode(
            x=alt.X("alarms:Q", title=None, axis=alt.Axis(tickMinStep=1, format="d")),
            y=charts.name_axis("rule"),
            color=charts.colours("signal", _SIGNALS, counts["signal"]),
            tooltip=["rule", "alarms", "right", "wrong"],
        )
    )
    charts.draw(bars, "Alarms by rule")


def _readiness(life: Life, readiness: dict[str, Readiness]) -> None:
    show_section("Ready to enforce in your own sessions?")
    mode, cards = life.config.guard.mode, []
    for stage, is_enforced in (("aegis", mode.enforces_aegis), ("learned", mode.enforces_learned)):
        (name, command), obstacles = _STAGES[stage], readiness[stage].obstacles
        state = "enforced" if is_enforced else "not yet" if obstacles else "ready"
        colour = palette.YELLOW if state == "not yet" else palette.GREEN
        reasons = [advice("muted", f"{why[0].upper()}{why[1:]}.") for why in obstacles] or [
            muted("It has judged enough calls, and is seldom wrong.")
        ]
        cards.append(
            card(
                row(text("strong", name), chip(state, colour)),
                *reasons,
                text("mono", command * (state == "ready")),
                colour=colour,
            )
        )
    show(box("halves", *cards))


def _decision(call: Decision, is_allowed: bool) -> None:
    with card_for_widgets(call.id):
        lines, buttons = st.columns([4, 1], vertical_alignment="center")
        with lines:
            show(decision_lines(call))
            if is_allowed and call.exceptions:
                show(text("mono", exception_file.as_toml(call.exceptions)))
        with buttons, st.container(horizontal=True):
            button = partial(actions.button, kind="tertiary")
            for opinion, icon in zip(get_args(Mark), ("check", "close"), strict=True):
                mark = partial(_mark, id_start=call.id, opinion=opinion)
                button(
                    opinion.capitalize(),
                    f"{opinion}-{call.id}",
                    mark,
                    icon=icon,
                    disabled=call.mark == opinion,
                )
            if call.mark:
                button(
                    "Clear mark",
                    f"clear-{call.id}",
                    partial(_mark, id_start=call.id, opinion=None),
                    icon="undo",
                )
            if is_allowed and call.exceptions:
                button(
                    "Take back",
                    f"back-{call.id}",
                    lambda life: false_alarms.take_back(life, call.id).news,
                    icon="lock",
                )
            elif not is_allowed and not false_alarms.obstacle(call):
                button(
                    "Allow",
                    f"allow-{call.id}",
                    lambda life: false_alarms.allow(life, call.id).news,
                    icon="lock_open",
                )


def _mark(life: Life, id_start: str, opinion: Mark | None) -> str:
    next_step = false_alarms.advice(life, guard_feedback.mark(life, id_start, opinion))
    return f"{f'Marked {opinion}' if opinion else 'Cleared the mark'}. {next_step}".rstrip()
