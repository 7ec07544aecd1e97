"""The steps that run the project's own set-up and check."""

from mind.evidence import proving
from mind.evidence.checking import can_run, shown_end
from mind.evidence.examining import Examination, check_change, check_folder
from mind.session.context import SessionContext
from mind.session.results import Gathered
from mind.session.steps.scouting import mutant_to_kill
from storage.check_results import Checked
from storage.tables.steps import Step
from world.sandbox.confinement import NO_SANDBOX
from world.workspaces.scratch import Scratch


def set_up(context: SessionContext, step: Step) -> None:
    workspace, checker, step.prompt = context.workspace, context.checker, context.project.setup
    if not can_run(context.project):
        step.output = NO_SANDBOX
        return
    authorship = workspace.authorship()
    is_untouched = not authorship.unsaved(authorship.survey())
    with authorship.rebuildable():
        step.output = shown_end(checker.set_up.in_workspace(workspace.folder, checker.accepted, is_untouched))
    authorship.note(is_set_up=True)


def baseline(context: SessionContext, step: Step) -> Checked:
    """Runs the check on the base, unless its result there is known."""
    base = str(context.session.base)
    known, checked = context.checker.known(base), context.checker.baseline(base)
    step.prompt, step.result = context.project.check, checked.result
    notes = [f"Known from an earlier run on {base[:10]}." if known else "", checked.doubt]
    step.output = "\n".join(filter(None, [checked.output, *notes]))
    return checked


def check(context: SessionContext, step: Step) -> Examination:
    work, workspace = context.results.work, context.workspace
    if isinstance(workspace, Scratch):
        with workspace.authorship().rebuildable():
            examination = check_folder(context.checker, workspace.folder)
    else:
        examination = check_change(context.checker, str(work.base), work.tip)
    step.prompt, step.result, step.output = examination.command, examination.after.result, examination.log
    return examination


def prove(context: SessionContext, step: Step) -> Examination:
    gathered, checked = context.results.require(Gathered), context.results.require(Examination)
    work, aim = gathered.work, mutant_to_kill(context)
    proved = proving.prove(context.checker, str(work.base), work.tip, checked, gathered.changes, aim=aim)
    step.output = proved.log
    return proved
