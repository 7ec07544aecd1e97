"""What did it stop, or would it have?"""

from functools import partial
from typing import get_args

import altair as alt
import polars as pl
import streamlit as st

from mind.health.hooks import install_command, try_hooks
from mind.life import Life
from mind.reports import pages
from mind.reports.alarms import DecisionView, GuardReport, RuleReport
from mind.reports.lists import decision_list
from mind.reports.readiness import Readiness
from mind.runtime import false_alarms, guard_feedback
from safety.policy import exception_file
from storage.db.search import Search
from storage.invocation import command_line
from storage.tables.decisions import DayOfCalls, Decision, DecisionFilter, Mark, load_spool
from streamlit_app import actions, addresses, charts, paging, palette, undo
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
DECISIONS_AT_A_TIME, RULES_IN_THE_CHART = 12, 8


def draw(life: Life) -> None:
    load_spool(life.database)
    show_title("Amygdala", "What did the guard stop, and what can it give back?")
    alarms, saved = paging.tabs("Decisions", "Undo")
    if saved.open:
        with saved:
            undo.section(life)
        return
    with alarms:
        try_hooks(life)
        view = pages.amygdala(life)
        _summary(life, view.report, view.days)
        show_section("Decisions", "Your marks decide when it is reasonable to enforce.")
        listed = decision_list(life, *_filters(life, view.repositories))
        if not listed:
            show_empty("No decision matches", "Choose All to see the calls that passed.")
        _decisions(life, paging.paged(listed, DECISIONS_AT_A_TIME), with_links=True)


def draw_one(life: Life) -> None:
    load_spool(life.database)
    call = pages.one_decision(life, guard_feedback.find(life, st.query_params.get("id", "")))
    addresses.link_to_page("Amygdala", "All decisions")
    show_title(f"Decision {call.id[:8]}", f"The call was made in {call.cwd}")
    _decisions(life, [call], with_links=False)
    show(text("words", call.warning))
    if call.session:
        addresses.link_to("session", call.session, f"Session {call.session}", "arrow_forward")
    elif call.host_session:
        show(muted(f"The session's whole id is {call.host_session}."))
        label = "Every call of that session"
        addresses.link_to_page("Amygdala", label, "arrow_forward", search=call.host_session, verdict="All")


def _filters(life: Life, repositories: list[str]) -> tuple[Search, DecisionFilter]:
    with paging.filters():
        search = paging.search(life, "Command, rule, repository or session", repositories)
        verdicts = st.segmented_control(
            "Verdict",
            list(_VERDICTS),
            default="Flagged",
            required=True,
            label_visibility="collapsed",
            **paging.as_filter("verdict"),
        )
        signal = paging.choice("Signal", list(_SIGNALS), "signal")
        unmarked = st.toggle("Unmarked", **paging.as_filter("unmarked"))
    return search, DecisionFilter(_VERDICTS[verdicts or "Flagged"], signal, unmarked)


def _summary(life: Life, report: GuardReport, days: list[DayOfCalls]) -> None:
    colour = palette.LIGHTS["green" if report.mode == "enforcing" else "yellow"]
    show(row(text("muted", "In your own sessions"), chip(report.mode, colour)))
    if not report.calls:
        show_empty(
            "The guard has seen no call lately",
            "It watches the sessions that start here. For your own too:",
            install_command(life),
        )
        return
    raised, stopped, right, wrong = (
        sum(getattr(rule, key) for rule in report.rules) for key in ("alarms", "enforced", "right", "wrong")
    )
    show_figures(
        figure("Calls judged", f"{report.calls:,}", f"in the last {report.days_covered} days"),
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
    _readiness(report.readiness)


def _habituation(days: pl.DataFrame) -> None:
    show_section("Habituation", "The share of calls that novelty asks about, as a seven-day mean")
    week = {name: pl.col(name).rolling_sum_by("day", "7d") for name in ("novelty", "scored")}
    curve = days.select("day", share=week["novelty"] / week["scored"]).drop_nans()
    if curve.is_empty():
        show_empty(
            "Novelty has not scored a call yet",
            "It begins after 100 calls, while `intrusive up` is running.",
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
            x=charts.date_axis("day", curve["day"]),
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
    rest = max(0, len(rules) - RULES_IN_THE_CHART)
    show_section(
        "Alarms", "By rule" + (f", but for {rest} rarer ones. The list below has them all." if rest else "")
    )
    if not rules:
        show_empty("No alarm", "Every call passed.")
        return
    counts = pl.DataFrame(rules[:RULES_IN_THE_CHART]).select("rule", "signal", "alarms", "right", "wrong")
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


def _readiness(readiness: dict[str, Readiness]) -> None:
    show_section("Is it enforced in your own sessions?")
    cards = (
        card(
            row(text("strong", stage.name), chip(stage.state, palette.LIGHTS[stage.light])),
            *(advice("muted", sentence) for sentence in stage.sentences),
            text("mono", command_line("\n".join(stage.commands))),
            colour=palette.LIGHTS[stage.light],
        )
        for stage in readiness.values()
    )
    show(box("halves", *cards))


def _decisions(life: Life, calls: list[DecisionView], *, with_links: bool) -> None:
    written = exception_file.written(life.home)
    for call in calls:
        is_allowed = false_alarms.is_allowed(call, written)
        with card_for_widgets(call.id):
            show(decision_lines(call, call.repository))
            if is_allowed and call.exceptions:
                show(text("mono", exception_file.as_toml(call.exceptions)))
            with st.container(horizontal=True, vertical_alignment="center"):
                _buttons(call, is_allowed)
                if with_links:
                    addresses.link_to("decision", call.id, "Open", "arrow_forward")


def _buttons(call: Decision, is_allowed: bool) -> None:
    button = partial(actions.button, kind="tertiary")
    for opinion, icon in zip(get_args(Mark), ("check", "close"), strict=True):
        mark = partial(_mark, id_start=call.id, opinion=opinion)
        button(opinion.capitalize(), f"{opinion}-{call.id}", mark, icon=icon, disabled=call.mark == opinion)
    if call.mark:
        button("Clear mark", f"clear-{call.id}", partial(_mark, id_start=call.id, opinion=None), icon="undo")
    if is_allowed and call.exceptions:
        button(
            "Take back",
            f"back-{call.id}",
            lambda life: false_alarms.take_back(life, call.id).news,
            icon="lock",
        )
    elif not is_allowed and not false_alarms.obstacle(call):
        button("Allow", f"allow-{call.id}", partial(_allow, call), icon="lock_open")


def _mark(life: Life, id_start: str, opinion: Mark | None) -> actions.Answer:
    call = guard_feedback.mark(life, id_start, opinion)
    next_step, command = false_alarms.advice(life, call), f"`intrusive guard allow {call.id[:8]}`"
    words = f"{f'Marked {opinion}' if opinion else 'Cleared the mark'}. {next_step}".rstrip()
    offer = ("Allow", partial(_allow, call)) if command in words else None
    return actions.Answer(words.replace(command, "“Allow”"), offer=offer)


def _allow(call: Decision, life: Life, is_confirmed: bool = False) -> actions.Answer:
    if not is_confirmed and (warning := false_alarms.warning(call)):
        offer = "Allow this block", partial(_allow, call, is_confirmed=True)
        return actions.Answer(f"Nothing is allowed yet. {warning}", is_refusal=True, offer=offer)
    return actions.Answer(false_alarms.allow(life, call.id).news)
