"""Do I want this?"""

from typing import Literal

import streamlit as st

from mind.life import Life
from mind.reports import pages
from mind.reports.history import SessionView
from mind.reports.review import Item, ItemInFull, StepView, why_not_shown
from mind.wording import counted, shortened
from storage.secrets.scanning import without_secrets
from streamlit_app import deciding, palette
from streamlit_app.markup import (
    Html,
    card,
    chip,
    link,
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
from world.workspaces.changes import FileChange

FILES_AT_FIRST, LINES_WITHOUT_SCROLLING = 40, 150
_REMARKS = {"instruction": "asked for", "comment": "commented, with no write access", "question": "asked"}


def draw(life: Life) -> None:
    view = pages.review_queue(life, st.session_state.get("item"))
    waiting, item = {entry.id: entry for entry in view.queue.items}, view.item
    yours = len(view.queue.to_decide)
    away = f", and {len(waiting) - yours} with the agent" * (yours < len(waiting))
    show_title("Review", f"{counted(yours, 'item')} to decide on{away}. Nothing here expires.")
    if item is None:
        show_empty(
            "Nothing is waiting for you",
            "Finished work appears here. To get some now:",
            "intrusive run night",
        )
    else:
        st.session_state["item"] = item.id
        with st.container(horizontal=True):
            st.selectbox(
                "Item",
                list(waiting),
                key="item",
                format_func=lambda number: _label(waiting[number]),
                label_visibility="collapsed",
            )
            if any(entry.project and entry.changes for entry in view.queue.items):
                deciding.offer_sync()
        is_away = any(entry.id == item.id for entry in view.queue.with_the_agent)
        with st.container():
            show(muted("This one waits for the agent, and not for you." * is_away))
        _piece(life, item, view.foundations)
    _decided(view.decided)


def _label(item: Item) -> str:
    """A phone shows only its start, so the warnings come before the title."""
    warnings = ", ".join(dict.fromkeys(warning["kind"] for warning in item.warnings))
    parts = [str(item.id), item.kind, warnings and f"warning: {warnings}", shortened(item.title, 70)]
    return " · ".join(filter(None, [*parts, *item.evidence]))


def _piece(life: Life, item: ItemInFull, foundations: list[ItemInFull]) -> None:
    with st.container():
        if item.question:
            show(card(text("label", "It asks"), text("words", item.question), colour=palette.YELLOW))
            deciding.offer_revision(item)
    with st.container(key="piece"):
        about, diffs, decision, record = (st.container() for _ in range(4))
    with about:
        _summary(item)
        _conversation(item)
    with diffs:
        _since_revision(item)
        _files(item)
        for other in foundations:
            show_section(f"It builds on work {other.id}", "That still waits, and would be merged with it.")
            _summary(other)
            show(text("words", other.question and f"It asks: {other.question}"))
            _files(other)
    with decision:
        deciding.offer_decisions(item, foundations)
    with record:
        for session in reversed(item.sessions if item.kind == "work" else []):
            _session(life, item, session)
        _guard(item)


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
    if not item.changes:
        goes_to = "It has changed nothing so far."
    elif not item.project:
        goes_to = "It has no project, so accepting keeps it in its folder."
    is_doubtful = item.check != "passed" or item.warnings or item.conflicts or item.stale
    show(
        card(
            text("strong", item.title),
            muted(item.project),
            row(*map(chip, item.evidence), chip(item.changes)),
            *(text("words", finding) for finding in item.findings),
            text("words", f"It conflicts in {', '.join(item.conflicts)}." if item.conflicts else None),
            *(stack(row(chip(w["kind"], palette.YELLOW)), text("words", w["text"])) for w in item.warnings),
            text("words", item.unfinished and f"Left to do: {item.unfinished}"),
            text("words", item.stale and "It no longer fits its base."),
            link(item.url),
            text("words", item.delivery_problem),
            muted(goes_to),
            colour=palette.RED
            if item.check == "failed"
            else palette.YELLOW
            if is_doubtful
            else palette.GREEN,
        )
    )


def _conversation(item: ItemInFull) -> None:
    remarks = [
        stack(muted(f"On {r.at:%-d %b}, {r.author} {_REMARKS[r.kind]}:"), text("words", r.text))
        for r in item.conversation
    ]
    if remarks:
        show(card(*remarks, muted("The next session takes that up." * item.sent_back), colour=palette.BLUE))


def _since_revision(item: ItemInFull) -> None:
    if item.since_revision is not None:
        show_section("Since you sent it back", "" if item.since_revision else "No file has changed.")
        if item.since_revision:
            _code(without_secrets(item.since_revision), "diff")
        show_section("The whole change")


def _files(item: ItemInFull) -> None:
    """The page can be read without the token, so the value of a credential is not put on it."""
    if not item.files:
        if not item.question or item.diff:
            _code(item.diff or item.detail or item.title, "diff" if item.diff else None)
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
    _code(without_secrets(change.diff) or why_not_shown(change, item), "diff" if change.diff else None)


def _code(words: str, language: str | None) -> None:
    height: int | Literal["content"] = 600 if words.count("\n") > LINES_WITHOUT_SCROLLING else "content"
    st.code(words, language, wrap_lines=True, height=height)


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
            show(stack(heading, muted(item.reason), link(item.url)))
            deciding.offer_undoing(item)
