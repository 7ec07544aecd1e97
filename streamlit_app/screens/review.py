"""Do I want this?"""

from functools import partial

import streamlit as st

from mind.life import Life
from mind.reports import pages
from mind.reports.review import Item, ItemInFull, StepView
from mind.wording import counted, shortened
from mind.work import review
from streamlit_app import actions, palette
from streamlit_app.markup import (
    card,
    chip,
    muted,
    row,
    show,
    show_empty,
    show_section,
    show_title,
    stack,
    text,
)
from streamlit_app.pieces import decision_lines, evidence_chips, mood_chip

_ACCEPT = {"work": "Accept", "request": "Grant once", "agenda": "Add to the agenda", "evolution": "Apply"}


def draw(life: Life) -> None:
    view = pages.review_queue(life, st.session_state.get("item"))
    waiting, item = {entry.id: entry for entry in view.waiting}, view.item
    show_title("Review", f"{counted(len(waiting), 'item')} to decide on. Nothing here expires.")
    if item is None:
        show_empty(
            "Nothing is waiting for you",
            "Finished work appears here. To get some now:",
            "intrusive run night",
        )
    else:
        st.session_state["item"] = item.id
        st.selectbox(
            "Item",
            list(waiting),
            key="item",
            format_func=lambda number: (
                f"{number} · {waiting[number].kind} · {shortened(waiting[number].title, 90)}"
            ),
            label_visibility="collapsed",
        )
        left, right = st.columns([2, 3], gap="medium")
        with left:
            _summary(life, item)
            _decision(item)
            _guard(item)
        with right:
            st.code(
                item.diff or item.detail or item.title,
                "diff" if item.diff else None,
                wrap_lines=True,
            )
    _decided(view.decided)


def _summary(life: Life, item: ItemInFull) -> None:
    if item.kind != "work":
        asked = f"{item.kind.capitalize()}, since {item.created_at:%a %-d %b, %H:%M}"
        show(
            card(
                text("strong", item.title),
                muted(asked),
                row(*map(chip, item.permissions)),
                colour=palette.YELLOW,
            )
        )
        return
    for session in reversed(item.sessions):
        goes_to = f"Accepting merges {session.branch} into {session.project}" if session.branch else None
        show(
            card(
                row(
                    text("strong", shortened(session.task, 80) or session.thought),
                    mood_chip(life, session.mood),
                ),
                row(*evidence_chips(session)),
                text("strong", session.reason),
                text("words", session.summary and f"It says: {session.summary}"),
                *(chip(warning, palette.YELLOW) for warning in session.warnings),
                muted(f"Session {session.id}, {session.created_at:%a %-d %b, %H:%M}"),
                muted(goes_to or "It has no project, so accepting keeps it in its folder."),
                colour=palette.WORDS[session.status],
            )
        )
        _steps(item.steps_of(session))
        if session.check_output:
            with st.expander("The check's output", expanded=session.check_result != "passed"):
                st.code(session.check_output, None, wrap_lines=True)


def _steps(steps: list[StepView]) -> None:
    lines = [
        row(
            text("strong", step.name),
            chip(step.result, palette.WORDS.get(step.result)),
            muted(" · ".join(filter(None, [step.took, step.cost]))),
        )
        for step in steps
    ]
    if lines:
        show(card(*lines))
    for step in steps:
        if step.prompt:
            with st.expander(f"The prompt of {step.name}"):
                st.code(step.prompt, None, wrap_lines=True)


def _decision(item: ItemInFull) -> None:
    number, seen = item.id, item.session
    reason_key = f"reason-{number}"
    st.text_input(
        "Why not?",
        key=reason_key,
        placeholder="If you reject it, say why. It will remember.",
        label_visibility="collapsed",
    )
    with st.container(horizontal=True):
        accept = partial(review.accept, item_id=number, as_left_by=seen)
        actions.button(_ACCEPT[item.kind], f"accept-{number}-{seen}", accept, kind="primary", icon="check")
        actions.button(
            "Reject",
            f"reject-{number}",
            lambda life: review.reject(life, number, st.session_state.get(reason_key, "").strip()),
            icon="close",
        )


def _guard(item: ItemInFull) -> None:
    if item.sessions:
        flagged = [call for call in item.decisions if call.verdict != "pass"]
        show_section(
            "The guard",
            f"It saw {counted(len(item.decisions), 'call')}, and flagged {len(flagged) or 'none'}.",
        )
        show(*(card(decision_lines(call), colour=palette.WORDS[call.verdict]) for call in flagged[:20]))
        if item.decisions:
            with st.expander("Every call"):
                st.code(
                    "\n".join(shortened(f"{c.tool}: {c.subject}") for c in item.decisions[:500]),
                    None,
                )


def _decided(items: list[Item]) -> None:
    if items:
        show_section("Decided lately")
    for item in items:
        with st.container(horizontal=True, vertical_alignment="center"):
            heading = row(
                chip(item.status),
                text("words", shortened(item.title, 90)),
                muted(f"{item.decided_at:%-d %b}"),
            )
            show(stack(heading, muted(item.reason)))
            if item.can_restore:
                restore = partial(review.restore, item_id=item.id)
                actions.button("Restore", f"restore-{item.id}", restore, kind="tertiary", icon="undo")
