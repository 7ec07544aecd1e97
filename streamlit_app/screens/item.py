"""Do I want this? One item of the inbox. The page stays on it after a decision, so no click lands on the next."""

import streamlit as st

from mind.evidence.claims import Claim, claims
from mind.life import Life
from mind.reports import pages
from mind.reports.history import SessionView
from mind.reports.review import ItemInFull, why_not_shown, with_survivors
from mind.work.reply import read_reply
from storage.secrets.scanning import without_secrets
from streamlit_app import addresses, deciding, goal_chart, grants, paging, palette, steps
from streamlit_app.markup import (
    Html,
    box,
    card,
    card_for_widgets,
    chip,
    folded,
    link,
    muted,
    row,
    show,
    show_section,
    show_title,
    stack,
    text,
)
from streamlit_app.pieces import evidence_chips, mood_chip, project_name
from streamlit_app.steps import show_code
from world.workspaces.changes import FileChange

FILES_AT_A_TIME = 40
_STATES = {"good": ("✓", palette.GREEN), "bad": ("✗", palette.RED), "unknown": ("?", palette.YELLOW)}


def draw(life: Life) -> None:
    view = pages.one_item(life, addresses.asked_for())
    item, is_waiting = view.item, view.item.status == "pending"
    _ways_on(view.others)
    whose = "It waits for the agent, and not for you." if view.is_with_the_agent else ""
    if item.running_session:
        whose = f"Session {item.running_session} is working on it now."
    show_title(deciding.subject(item).name, whose)
    with st.container():
        if item.question and is_waiting:
            show(card(text("label", "It asks"), text("words", item.question), colour=palette.YELLOW))
            deciding.offer_revision(item)
    with st.container(key="piece"):
        about, diffs, decision, record = (st.container() for _ in range(4))
    with about:
        _summary(item)
        goal_chart.show_goal(item.goal)
        _conversation(item)
    with diffs:
        _since_revision(item)
        _files(item)
        for other in view.foundations:
            show_section(f"It builds on work {other.id}", "That still waits, and would be merged with it.")
            _summary(other)
            show(text("words", other.question and f"It asks: {other.question}"))
            _files(other)
    deciding.offer_override(item, view.foundations)
    with decision:
        if not is_waiting:
            _verdict(item, view.others)
        elif not item.running_session:
            deciding.offer_decisions(life, item, view.foundations)
    with record:
        for session in reversed(item.sessions):
            _session(life, item, session)
        if item.sessions:
            steps.show_calls(item.decisions)


def _ways_on(others: list[int]) -> None:
    with st.container(horizontal=True):
        addresses.link_to_page("Review", "Inbox")
        if others:
            addresses.link_to("item", others[0], f"Next item ({len(others):,} left)", "arrow_forward")


def _verdict(item: ItemInFull, others: list[int]) -> None:
    with card_for_widgets("verdict"):
        when = muted(f"on {item.decided_at:%a %-d %b, %H:%M}") if item.decided_at else None
        show(stack(row(chip(item.status), when), text("words", item.reason)))
        deciding.offer_undoing(item)
    _ways_on(others)


def _summary(item: ItemInFull) -> None:
    if item.kind != "work":
        asked = f"From {item.created_at:%a %-d %b, %H:%M}"
        show(
            card(
                text("strong", item.title),
                grants.purpose(item),
                muted(asked),
                row(*map(chip, item.permissions)),
                colour=palette.YELLOW,
            )
        )
        return
    goes_to = f"Accepting merges {item.branch} into {item.target or 'the branch that is checked out'}."
    if item.status != "pending":
        goes_to = ""
    elif not item.changes:
        goes_to = "It has changed nothing so far."
    elif not item.project:
        goes_to = "It has no project, so accepting keeps it in its folder."
    found = [*claims(item.established), *filter(None, [item.ci_claim])] if item.changes else []
    is_doubtful = item.check != "passed" or item.warnings or item.conflicts or item.stale or item.is_cut_short
    is_doubtful = is_doubtful or any(claim.state == "bad" for claim in found)
    show(
        card(
            text("strong", item.title),
            box("muted", project_name(item.project), tip=item.project or ""),
            *map(_claim, found),
            row(*map(chip, item.states), chip(item.changes)),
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


def _claim(claim: Claim) -> Html:
    details = folded(without_secrets("\n".join(claim.details))) if claim.details else None
    return stack(
        row(chip(*_STATES[claim.state]), text("words", claim.text)), details and box("mono", details)
    )


def _conversation(item: ItemInFull) -> None:
    remarks = [
        stack(muted(f"On {r.at:%-d %b}, {r.author} {r.verb}:"), text("words", r.text))
        for r in item.conversation
    ]
    if remarks:
        show(
            card(
                *remarks,
                muted("The next session takes that up." if item.sent_back else ""),
                colour=palette.BLUE,
            )
        )


def _since_revision(item: ItemInFull) -> None:
    if item.since_revision is not None:
        show_section("Since you sent it back", "" if item.since_revision else "No file has changed.")
        if item.since_revision:
            show_code(without_secrets(item.since_revision), "diff")
        show_section("The whole change")


def _files(item: ItemInFull) -> None:
    """The page can be read without the token, so the value of a credential is not put on it."""
    if not item.files:
        if not item.question or item.diff:
            show_code(item.diff or item.detail or item.title, "diff" if item.diff else None)
        return
    shown = paging.paged(item.files, FILES_AT_A_TIME, f"files-{item.id}")
    show(card(*map(_file_heading, shown)))
    for change in shown:
        _file(item, change)


def _file_heading(change: FileChange) -> Html:
    size = change.not_shown or f"+{change.added} -{change.removed}"
    return row(text("strong", change.path), muted(f"{change.status}, {size}"))


def _file(item: ItemInFull, change: FileChange) -> None:
    diff = without_secrets(with_survivors(change, item.mutants))
    show_code(diff or why_not_shown(change, item), "diff" if change.diff else None)


def _session(life: Life, item: ItemInFull, session: SessionView) -> None:
    taken = item.steps_of(session) if item.kind == "work" else []
    said = read_reply(session.summary).prose
    with card_for_widgets(f"session-{session.id}"):
        show(
            stack(
                row(mood_chip(life, session.mood), *evidence_chips(session)),
                text("strong", session.reason),
                text("words", said and f"It says: {said}"),
                *map(steps.step_line, taken),
            )
        )
        addresses.link_to(
            "session", session.id, f"Session {session.id}, {session.at:%a %-d %b}", "arrow_forward"
        )
    steps.show_outputs([step for step in taken if step.role or step.name in ("baseline", "check", "prove")])
