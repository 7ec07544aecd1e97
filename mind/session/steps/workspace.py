"""The steps that make the session's place, and collect what was done there."""

from mind.session.gathering import gather_work
from mind.session.outcomes import observe
from mind.session.sitting import Sitting
from mind.work import workspaces
from storage.tables.steps import Step


def prepare(sitting: Sitting, step: Step) -> None:
    session = sitting.session
    workspaces.assign(sitting.life, session)
    workspace = sitting.workspace
    workspace.open()
    sitting.needs_set_up = bool(sitting.project.setup) and not workspace.authorship().notes.get("is_set_up")
    sitting.changes_at_start = workspace.changes(workspace.tip()) if session.continues else []
    step.output = f"In {session.folder}" + (f", on the branch {session.branch}" if session.branch else "")


def gather(sitting: Sitting, step: Step) -> None:
    run = sitting.runs[-1]
    sitting.work, sitting.changes = gather_work(
        sitting.life, sitting.session, run.message, is_repair=run.role == "repair"
    )
    sitting.outcome = observe(run, changed=sitting.changes not in ([], sitting.changes_at_start))
    step.output = "\n".join(
        [sitting.work.changes or "No file changed.", *(w["text"] for w in sitting.work.warnings)]
    )
