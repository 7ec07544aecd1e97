"""Do I want this? One item of the inbox. The page stays on it after a decision, so no click lands on the next."""

import re
from collections.abc import Callable

import streamlit as st

from mind.evidence.claims import Claim, claims
from mind.life import Life
from mind.reports import pages
from mind.reports.history import SessionView
from mind.reports.review import ItemInFull, StepView
from mind.work.reply import read_reply
from storage.secrets.scanning import without_secrets
from streamlit_app import addresses, deciding, goal_chart, grants, palette, steps
from streamlit_app.diff.view import show_diff
from streamlit_app.markup import (
    Html,
    box,
    card,
    card_for_widgets,
    chip,
    fold,
    folded,
    link,
    muted,
    row,
    show,
    show_section,
    stack,
    text,
)
from streamlit_app.pieces import below_title, evidence_chips, mood_chip, project_name
from streamlit_app.steps import show_code

_MUTANT = r".+:\d+ .* -> .*: [\w -]+"
_STATES = {"good": ("✓", palette.GREEN), "bad": ("✗", palette.RED), "unknown": ("?", palette.YELLOW)}


def draw(life: Life) -> None:
    view = pages.one_item(life, addresses.asked_for())
    item, is_waiting = view.item, view.item.status == "pending"
    _ways_on(view.others)
    whose = "It waits for the agent, and not for you." if view.is_with_the_agent else ""
    if item.running_session:
        whose = f"Session {item.running_session} is working on it now."
    name = deciding.subject(item).name
    facts = [project_name(item.project), item.branch, item.changes, f"{item.created_at:%a %-d %b, %H:%M}"]
    heading = box("title", box("number", name, tag="span"), f" {item.title}", tag="h1")
    about = box("muted", " · ".join(filter(None, facts)), tip=item.project or "")
    show(stack(heading, row(about, *map(chip, item.states)), muted(whose)))
    with st.container():
        if item.question and is_waiting:
            show(card(text("label", "It asks"), text("words", item.question), colour=palette.YELLOW))
            deciding.offer_revision(item)
    with st.container(key="piece"):
        change, decision, record = (st.container() for _ in range(3))
    with change:
        _summary(item)
        goal_chart.show_goal(item.goal)
        _account(item)
        _conversation(item)
        _files(item, deciding.line_reviser(item))
        for other in view.foundations:
            show_section(f"It builds on work {other.id}", "That still waits, and would be merged with it.")
            show(text("strong", other.title))
            _summary(other)
            show(text("words", other.question and f"It asks: {other.question}"))
            _files(other)
    deciding.offer_override(item, view.foundations)
    with decision:
        if not is_waiting:
            _verdict(item, view.others)
        elif not item.running_session:
            with card_for_widgets("decision"):
                show(muted(_consequence(item)))
                deciding.offer_decisions(life, item, view.foundations)
    with record:
        if item.sessions:
            show_section("How it was made")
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
        show(grants.purpose(item), row(*map(chip, item.permissions)) if item.permissions else None)
        return
    found = [*claims(item.established), *filter(None, [item.ci_claim])] if item.changes else []
    is_doubtful = item.check != "passed" or item.warnings or item.conflicts or item.stale or item.is_cut_short
    is_doubtful = is_doubtful or any(claim.state != "good" for claim in found)
    if not (found or item.unfinished or item.findings or item.warnings):
        return
    show(
        card(
            *(_claim(item, claim) for claim in found),
            text("words", f"It conflicts in {', '.join(item.conflicts)}." if item.conflicts else None),
            *(stack(row(chip(w["kind"], palette.YELLOW)), text("words", w["text"])) for w in item.warnings),
            text("words", item.unfinished and f"Left to do: {item.unfinished}"),
            text("words", item.stale and "It no longer fits its base."),
            link(item.url),
            text("words", item.delivery_problem),
            *map(muted, item.findings),
            colour=palette.RED
            if item.check == "failed"
            else palette.YELLOW
            if is_doubtful
            else palette.GREEN,
        )
    )


def _consequence(item: ItemInFull) -> str:
    if item.kind != "work":
        return ""
    if not item.changes:
        return "It has changed nothing so far."
    if not item.project:
        return "It has no project, so accepting keeps it in its folder."
    return f"Accepting merges it into {item.target or 'the branch that is checked out'}."


def _claim(item: ItemInFull, claim: Claim) -> Html:
    """It opens to what was run for it. One that does not hold is open from the start."""
    heading = box("claim-line", chip(*_STATES[claim.state]), text("words", claim.text))
    behind = [_run(claim.command, "\n".join(claim.details))] if claim.command or claim.details else []
    runs = item.runs_of(claim.step)
    for place, step in enumerate(runs):
        which = f"Run {len(runs) - place} of {len(runs)}, at {step.started_at:%H:%M}: {step.result}"
        behind += [stack(muted(which if len(runs) > 1 else None), _run(step.prompt, _part_of(step, claim)))]
    return fold("claim", heading, *behind, is_open=claim.state == "bad") if behind else heading


def _part_of(step: StepView, claim: Claim) -> str:
    """One step gives the proof and tries the mutants. Its output ends with a paragraph for each mutant."""
    if step.name != "prove":
        return step.output
    is_of_mutants = claim.text.startswith("Mutants")
    parts = [part for part in step.output.split("\n\n") if bool(re.fullmatch(_MUTANT, part)) == is_of_mutants]
    return ("\n" if is_of_mutants else "\n\n").join(parts) or step.output


def _run(command: str, output: str) -> Html:
    lines = [f"$ {command}" if command else "", output.strip()]
    return box("mono output", without_secrets("\n".join(filter(None, lines))) or "It printed nothing.")


def _account(item: ItemInFull) -> None:
    """The agent's own words come after what was established."""
    if author := _last_author(item):
        show(card(text("label", "It says"), folded(_said(item, author))))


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


def _files(item: ItemInFull, revise: Callable[[str], None] | None = None) -> None:
    if not item.files:
        if item.diff or (item.detail and not item.question):
            show_code(without_secrets(item.diff or item.detail), "diff" if item.diff else None)
        return
    hint = "Click a line to ask for a change there." if revise else ""
    if (revised := item.files_since_revision) is not None:
        show_section("Since you sent it back", "" if revised else "No file has changed.")
        show_diff(item, revised, "revised", revise=revise)
    show_section("The change" if revised is None else "The whole change", hint)
    show_diff(item, item.files, "files", base=item.base, revise=revise)


def _last_author(item: ItemInFull) -> SessionView | None:
    """The latest session that changed the work, other than by catching up with its base, and gave an account."""
    tips = [None, *(session.tip for session in item.sessions)]
    authors = [
        session
        for session, before in zip(item.sessions, tips, strict=False)
        if session.tip and session.tip != before and session.purpose != "refresh" and _said(item, session)
    ]
    return authors[-1] if authors else None


def _said(item: ItemInFull, session: SessionView) -> str:
    return below_title(read_reply(session.summary).prose, item.title)


def _session(life: Life, item: ItemInFull, session: SessionView) -> None:
    taken = item.steps_of(session) if item.kind == "work" else []
    said = None if session is _last_author(item) else _said(item, session)
    with card_for_widgets(f"session-{session.id}"):
        show(
            stack(
                row(mood_chip(life, session.mood), *evidence_chips(session)),
                text("strong", session.reason),
                text("words", said and f"It says: {said}"),
                box("row step-lines", *map(steps.step_line, taken)),
            )
        )
        addresses.link_to(
            "session", session.id, f"Session {session.id}, {session.at:%a %-d %b}", "arrow_forward"
        )
    steps.show_outputs([step for step in taken if step.role or step.name == "baseline"])
