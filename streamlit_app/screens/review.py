"""Do I want this?"""

from functools import partial
from typing import Literal

import streamlit as st

from mind.life import Life
from mind.reports import pages
from mind.reports.history import SessionView
from mind.reports.review import Item, ItemInFull, StepView, why_not_shown
from mind.wording import counted, shortened
from mind.work import review
from mind.work.accepting import UnfitError
from streamlit_app import actions, palette
from streamlit_app.markup import (
    Html,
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
from world.secret_scan import without_secrets
from world.workspaces.changes import FileChange

FILES_AT_FIRST, LINES_WITHOUT_SCROLLING = 40, 150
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
            format_func=lambda number: _label(waiting[number]),
            label_visibility="collapsed",
        )
        left, right = st.columns([2, 3], gap="medium")
        with left:
            _summary(item)
            _decision(item)
            for session in reversed(item.sessions if item.kind == "work" else []):
                _session(life, item, session)
            _guard(item)
        with right:
            _files(item)
    _decided(view.decided)


def _label(item: Item) -> str:
    return " · ".join([str(item.id), item.kind, shortened(item.title, 70), *item.evidence])


def _summary(item: ItemInFull) -> None:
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
    goes_to = f"Accepting merges {item.branch} into {item.target or 'the branch that is checked out'}."
    is_doubtful = item.check != "passed" or item.warnings or item.conflicts
    show(
        card(
            text("strong", item.title),
            muted(item.project),
            row(*map(chip, item.evidence), chip(item.changes)),
            *(text("words", finding) for finding in item.findings),
            text("words", f"It conflicts in {', '.join(item.conflicts)}." if item.conflicts else None),
            *(stack(row(chip(w["kind"], palette.YELLOW)), text("words", w["text"])) for w in item.warnings),
            muted(goes_to if item.project else "It has no project, so accepting keeps it in its folder."),
            colour=palette.RED
            if item.check == "failed"
            else palette.YELLOW
            if is_doubtful
            else palette.GREEN,
        )
    )


def _files(item: ItemInFull) -> None:
    """The page can be read without the token, so the value of a credential is not put on it."""
    if not item.files:
        st.code(item.diff or item.detail or item.title, "diff" if item.diff else None, wrap_lines=True)
        return
    show(card(*map(_file_heading, item.files)))
    for change in item.files[:FILES_AT_FIRST]:
        _file(item, change)
    if (rest := item.files[FILES_AT_FIRST:]) and st.toggle(
        f"Show the other {len(rest)}", key=f"rest-{item.id}"
    ):
        for change in rest:
            _file(item, change)


def _file_heading(change: FileChange) -> Html:
    size = change.not_shown or f"+{change.added} -{change.removed}"
    return row(text("strong", change.path), muted(f"{change.status}, {size}"))


def _file(item: ItemInFull, change: FileChange) -> None:
    diff = without_secrets(change.diff) or why_not_shown(change, item)
    height: int | Literal["content"] = 600 if diff.count("\n") > LINES_WITHOUT_SCROLLING else "content"
    st.code(diff, "diff" if change.diff else None, wrap_lines=True, height=height)


def _session(life: Life, item: ItemInFull, session: SessionView) -> None:
    steps = item.steps_of(session)
    show(
        card(
            row(text("strong", f"Session {session.id}"), muted(f"{session.created_at:%a %-d %b, %H:%M}")),
            row(mood_chip(life, session.mood), *evidence_chips(session)),
            text("strong", session.reason),
            text("words", session.summary and f"It says: {session.summary}"),
            *map(_step_line, steps),
            colour=palette.WORDS[session.status],
        )
    )
    last_check = next((step for step in reversed(steps) if step.name == "check"), None)
    for step in steps:
        if step.role and step.prompt:
            with st.expander(f"The prompt of {step.name}"):
                st.code(step.prompt, None, wrap_lines=True)
        elif step.output and step.name in ("baseline", "check", "prove"):
            is_the_cause = step is last_check and step.result != "passed"
            with st.expander(f"The output of {step.name}", expanded=is_the_cause):
                st.code(step.output, None, wrap_lines=True)


def _step_line(step: StepView) -> Html:
    return row(
        text("words", step.name), chip(step.result), muted(" · ".join(filter(None, [step.took, step.cost])))
    )


def _decision(item: ItemInFull) -> None:
    number, version = item.id, f"{item.id}-{item.tip}"
    reason_key = f"reason-{number}"
    st.text_input(
        "Why not?",
        key=reason_key,
        placeholder="If you reject it, say why. It will remember.",
        label_visibility="collapsed",
    )
    with st.container(horizontal=True):
        actions.button(
            _ACCEPT[item.kind], f"accept-{version}", partial(_accept, item), kind="primary", icon="check"
        )
        if st.session_state.get("refused") == version:
            actions.button(
                "Accept anyway", f"anyway-{version}", partial(_accept, item, anyway=True), icon="warning"
            )
        actions.button(
            "Reject",
            f"reject-{number}",
            lambda life: review.reject(life, number, st.session_state.get(reason_key, "").strip()),
            icon="close",
        )


def _accept(item: Item, life: Life, anyway: bool = False) -> str:
    with actions.progress() as progress:
        try:
            return review.accept(life, item.id, shown_tip=item.tip, anyway=anyway, progress=progress)
        except UnfitError as error:
            if error.can_be_overridden:
                st.session_state["refused"] = f"{item.id}-{item.tip}"
            raise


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
