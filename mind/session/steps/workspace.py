"""The steps that make the session's place, and collect what was done there."""

from mind.session.context import SessionContext
from mind.session.gathering import gather_work
from mind.session.results import Gathered, Prepared
from mind.work import agenda, workspaces
from mind.work.lineage import trunk_of
from storage.tables.steps import Step
from world.git import GitError
from world.workspaces.included import included_patterns


def prepare(context: SessionContext, step: Step) -> Prepared:
    session, findings = context.session, []
    if session.project:
        try:
            trunk_of(context.life, session.project).fetch()
        except GitError as error:
            findings.append(f"{context.project.base} could not be fetched, so it may be out of date: {error}")
        if session.agenda_item and not session.base:
            session.base = agenda.unpushed_tip(context.life, session.agenda_item, session.project)
    workspaces.assign(context.life, session)
    workspace = context.workspace
    workspace.open()
    has_set_up = bool(context.project.setup or included_patterns(context.project))
    needs_set_up = has_set_up and not workspace.authorship().notes.get("is_set_up")
    changes = workspace.changes(workspace.tip()) if session.continues else []
    place = f"In {session.folder}" + (f", on the branch {session.branch}" if session.branch else "")
    step.output = "\n".join([place, *findings])
    return Prepared(needs_set_up, changes, findings)


def gather(context: SessionContext, step: Step) -> Gathered:
    gathered, run = gather_work(context), context.results.runs[-1]
    work = gathered.work
    context.log.charge_for_refusal(run, changed_files=work.tip != run.start_tip)
    warnings = [warning["text"] for warning in work.evidence.warnings]
    step.output = "\n".join([work.changes or "No file changed.", *warnings])
    return gathered
