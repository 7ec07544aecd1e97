"""The steps that run the project's own shell lines."""

from mind.session.outcomes import Outcome
from mind.session.sitting import Sitting
from storage.errors import IntrusiveError
from storage.secrets.masking import masked_end
from storage.tables.steps import Step
from world.environments import without_our_credentials, without_secrets
from world.processes import Finished

MAX_OUTPUT_CHARACTERS = 4000


def _run(sitting: Sitting, step: Step, line: str, env: dict[str, str]) -> Finished:
    folder, seconds = sitting.workspace.working_folder, sitting.project.timeout_seconds
    finished = sitting.programs.run_line(sitting.session, line, folder, env, seconds)
    step.output = masked_end(finished.stdout, MAX_OUTPUT_CHARACTERS)
    return finished


def set_up(sitting: Sitting, step: Step) -> None:
    env = without_our_credentials() | {"INTRUSIVE_PROJECT": sitting.project.path or ""}
    finished = _run(sitting, step, sitting.project.setup, env)
    if finished.ending != "exited" or finished.exit_code != 0:
        ending = f"exit {finished.exit_code}" if finished.ending == "exited" else finished.ending
        raise IntrusiveError(f"work.setup did not succeed ({ending}): {step.output[-500:]}")


def check(sitting: Sitting, step: Step) -> None:
    session, work = sitting.session, sitting.work
    assert work, "only gathered work is checked"
    finished = _run(sitting, step, sitting.project.check, without_secrets())
    if rewritten := sitting.workspace.disregard_changes():
        text = f"The diff lacks what the check itself changed in {', '.join(rewritten[:5])}."
        work.warnings.append({"kind": "left-out", "text": text})
    if finished.ending == "stopped":
        raise IntrusiveError("the check was ended by `pause`")
    passed, timed_out = (
        finished.ending == "exited" and finished.exit_code == 0,
        finished.ending == "timed-out",
    )
    step.result = session.check_result = "passed" if passed else "timed-out" if timed_out else "failed"
    session.check_output, work.check = step.output, "passed" if passed else "failed"
    if not passed and sitting.outcome.status == "done":
        reason = "the check timed out" if timed_out else f"the check failed (exit {finished.exit_code})"
        sitting.outcome = Outcome("failed", "check", reason)
