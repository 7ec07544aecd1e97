"""The steps that make the session's place, and collect what was done there."""

from mind.session.gathering import gather_work
from mind.session.outcomes import observe
from mind.session.sitting import Sitting
from mind.work import workspaces
from storage.tables.steps import Step


def prepare(sitting: Sitting, step: Step) -> None:
    session = sitting.session
    workspaces.assign(sitting.life, session)
    sitting.needs_set_up = sitting.workspace.open() and bool(sitting.project.setup)
    sitting.diff_at_start = sitting.workspace.diff() if session.continues else ""
    step.output = f"In {session.folder}" + (f", on the branch {session.branch}" if session.branch else "")


def gather(sitting: Sitting, step: Step) -> None:
    work, sitting.diff = gather_work(sitting.life, sitting.session)
    sitting.work = work
    sitting.outcome = observe(sitting.runs[-1], changed=sitting.diff not in ("", sitting.diff_at_start))
    step.output = work.changes or "No file changed."
