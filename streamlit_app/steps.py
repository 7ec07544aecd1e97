"""How a session went about it: its steps, and its tool calls."""

from typing import Literal

import streamlit as st

from mind.reports.review import StepView
from mind.wording import counted
from storage.tables.decisions import Decision
from streamlit_app import addresses, paging, palette
from streamlit_app.markup import Html, card, card_for_widgets, chip, muted, row, show, show_section, text
from streamlit_app.pieces import decision_lines

LINES_WITHOUT_SCROLLING, FLAGGED_AT_A_TIME, CALLS_AT_A_TIME = 150, 5, 50


def show_code(words: str, language: str | None = None) -> None:
    height: int | Literal["content"] = 600 if words.count("\n") > LINES_WITHOUT_SCROLLING else "content"
    st.code(words, language, wrap_lines=True, height=height)


def step_line(step: StepView) -> Html:
    spent = " · ".join(filter(None, [step.took, step.cost]))
    return row(text("words", step.name), chip(step.result), muted(spent))


def show_outputs(steps: list[StepView]) -> None:
    last_check = next((step for step in reversed(steps) if step.name == "check"), None)
    for step in steps:
        if step.role and step.prompt:
            with st.expander(f"The prompt of {step.name}"):
                show_code(step.prompt)
        if step.output:
            with st.expander(
                f"The output of {step.name}", expanded=step is last_check and step.result != "passed"
            ):
                show_code(step.output)


def show_calls(calls: list[Decision]) -> None:
    flagged = [call for call in calls if call.verdict != "pass"]
    seen = f"It saw {counted(len(calls), 'call')}, and flagged {len(flagged) or 'none'}."
    show_section("The guard", seen if calls else "It saw no tool call.")
    for call in paging.paged(flagged, FLAGGED_AT_A_TIME, "flagged"):
        with card_for_widgets(call.id):
            show(decision_lines(call))
            addresses.link_to("decision", call.id, "Mark or allow it", "arrow_forward")
    if calls:
        with st.expander("Every call"):
            shown = paging.paged(calls, CALLS_AT_A_TIME, "calls")
            lines = (row(chip(c.outcome, palette.WORDS[c.verdict]), text("mono", c.about)) for c in shown)
            show(card(*lines))
