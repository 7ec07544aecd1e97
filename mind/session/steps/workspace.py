"""The steps that make the session's place, and collect what was done there."""

import os

from mind.session.gathering import gather_work
from mind.session.outcomes import Outcome, observe
from mind.session.sitting import Sitting
from mind.wording import listed
from mind.work import agenda, workspaces
from mind.work.lineage import trunk_of
from storage.tables.sessions import TURNED_AWAY
from storage.tables.steps import Step
from world.git import GitError
from world.workspaces.included import list_file

_HAS_A_QUESTION = Outcome("nothing", None, "it has a question for you")


def prepare(sitting: Sitting, step: Step) -> None:
    session = sitting.session
    if session.project:
        try:
            trunk_of(sitting.life, session.project).fetch()
        except GitError as error:
            sitting.notes.append(
                f"{sitting.project.base} could not be fetched, so it may be out of date: {error}"
            )
        if session.agenda_item and not session.base:
            session.base = agenda.unpushed_tip(sitting.life, session.agenda_item, session.project)
    workspaces.assign(sitting.life, session)
    workspace = sitting.workspace
    workspace.open()
    has_set_up = bool(
        sitting.project.setup or (session.project and os.path.isfile(list_file(session.project)))
    )
    sitting.needs_set_up = has_set_up and not workspace.authorship().notes.get("is_set_up")
    sitting.changes_at_start = workspace.changes(workspace.tip()) if session.continues else []
    place = f"In {session.folder}" + (f", on the branch {session.branch}" if session.branch else "")
    step.output = "\n".join([place, *sitting.notes])


def gather(sitting: Sitting, step: Step) -> None:
    run = sitting.runs[-1]
    work = gather_work(sitting)
    has_changed = bool(sitting.changes) and (
        sitting.changes != sitting.changes_at_start or sitting.is_caught_up
    )
    if run.is_turned_away:  # Catching up with the base is no progress of the agent's.
        has_changed = has_changed and work.tip != sitting.tip_at_start
    sitting.charge_for_refusal(changed=work.tip != sitting.tip_before_run)
    sitting.outcome = observe(run, changed=has_changed)
    if sitting.unmended and work.question and not run.fault:
        sitting.outcome = _HAS_A_QUESTION
    elif sitting.unmended and not (run.is_turned_away or sitting.outcome.cause == "paused"):
        sitting.outcome = Outcome(
            "failed", "agent", f"it left conflict markers in {listed(sitting.unmended)}"
        )
    elif sitting.outcome.cause == "unfinished":
        work.unfinished = (
            work.unfinished or "Its session reached its limit before the agent said that it was done."
        )
    elif has_changed and sitting.outcome.cause in TURNED_AWAY:
        work.unfinished = work.unfinished or f"Its session was cut short: {sitting.outcome.reason}."
    elif sitting.outcome.status == "nothing" and work.question:
        sitting.outcome = _HAS_A_QUESTION
    if has_changed and work.tip != sitting.tip_at_start:
        sitting.own_commit = work.tip
    step.output = "\n".join(
        [work.changes or "No file changed.", *(warning["text"] for warning in work.warnings)]
    )
