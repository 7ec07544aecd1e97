"""The steps that run the project's own set-up and check."""

from mind.evidence import proving
from mind.evidence.checking import can_run, shown_end
from mind.evidence.examining import Examination, check_change, check_folder
from mind.session.outcomes import Outcome
from mind.session.sitting import Sitting
from storage.tables.sessions import Status
from storage.tables.steps import Step
from world.sandbox.confinement import NO_SANDBOX
from world.workspaces.scratch import Scratch


def set_up(sitting: Sitting, step: Step) -> None:
    workspace, checker, step.prompt = sitting.workspace, sitting.checker, sitting.project.setup
    if not can_run(sitting.project):
        step.output = NO_SANDBOX
        return
    authorship = workspace.authorship()
    is_untouched = not authorship.unsaved(authorship.survey())
    with authorship.rebuildable():
        step.output = shown_end(checker.set_up.in_workspace(workspace.folder, checker.accepted, is_untouched))
    authorship.note(is_set_up=True)


def baseline(sitting: Sitting, step: Step) -> None:
    """What the check gives before the agent has done anything."""
    base = str(sitting.session.base)
    known = sitting.checker.known(base)
    checked = sitting.baseline = sitting.checker.baseline(base)
    step.prompt, step.result = sitting.project.check, checked.result
    notes = [f"Known from an earlier run on {base[:10]}." if known else "", checked.doubt]
    step.output = "\n".join(filter(None, [checked.output, *notes]))


def check(sitting: Sitting, step: Step) -> None:
    session, work, workspace = sitting.session, sitting.gathered_work, sitting.workspace
    if isinstance(workspace, Scratch):
        with workspace.authorship().rebuildable():
            examination = check_folder(sitting.checker, workspace.folder)
    else:
        examination = check_change(sitting.checker, str(work.base), work.tip)
    _take(sitting, examination)
    checked = sitting.checked = examination.after
    step.prompt, step.result, step.output = sitting.project.check, checked.result, examination.log
    session.check_result = work.check if work.check in ("already-failing", "inconclusive") else checked.result
    session.check_output = checked.output
    if sitting.outcome.cause == "unfinished" and work.check == "failed":
        reason = f"{sitting.outcome.reason}, and does not pass the check yet"
        status: Status = "timed-out" if sitting.runs[-1].finished.ending == "timed-out" else "interrupted"
        sitting.outcome = Outcome(status, "unfinished", reason)
    elif sitting.outcome.status == "done" and work.check == "failed" and (full := sitting.full_quota):
        reason = f"it does not pass the check yet, and the repair waits: {full.reason}"
        sitting.outcome = Outcome("interrupted", "unfinished", reason)
        work.unfinished = work.unfinished or "It does not pass the check, and no quota was left for a repair."
    elif sitting.outcome.status == "done" and work.check == "failed":
        ending = "timed out" if checked.result == "timed-out" else f"failed (exit {checked.exit_code})"
        sitting.outcome = Outcome("failed", "check", f"the check {ending}")


def prove(sitting: Sitting, step: Step) -> None:
    work, checked = sitting.gathered_work, sitting.examination
    assert checked, "only checked work is proved"
    proved = proving.prove(sitting.checker, str(work.base), work.tip, checked, sitting.changes)
    _take(sitting, proved)
    step.output = proved.log


def _take(sitting: Sitting, examination: Examination) -> None:
    work, evidence, sitting.examination = sitting.gathered_work, examination.evidence, examination
    work.check, work.proof = evidence.check, evidence.proof
    work.findings += [finding for finding in evidence.findings if finding not in work.findings]
    work.warnings += [warning for warning in evidence.warnings if warning not in work.warnings]
