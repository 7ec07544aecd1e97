"""Questions about each project's set-up and check: what is proposed, and what came of trying it."""

from typing import NamedTuple

from cli.output import say
from cli.wizard import trial
from cli.wizard.interview import Interview
from cli.wizard.terminal import complain, tell
from mind.evidence.doubts import NO_PROGRAM, NO_TEST
from mind.evidence.preparing import SetUpError
from mind.evidence.proposals import Commands, propose
from mind.wording import counted
from storage.check_results import Checked
from storage.errors import IntrusiveError
from storage.secrets.masking import mask_secrets
from storage.settings.config import Project
from world.git import GitError

_LINES_SHOWN = 10
_ANSWERS = ["try", "keep", "edit", "none"]


class Fault(NamedTuple):
    explanation: str
    way_on: str
    # What Enter does.
    answer: str = "none"
    is_due_to_sandbox: bool = False


def checks(ask: Interview) -> None:
    paths = ask.draft.config.work.projects
    if not ask.is_brief:
        if not paths:
            tell("There is no project to check yet.")
        else:
            ask.switch("work.sandbox", "Confine set-ups and checks, away from your files, keys and services?")
    for path in paths:
        _check_of(ask, ask.draft.config.project(path), is_new=path in ask.new_projects)
    ask.new_projects.clear()


def _check_of(ask: Interview, project: Project, is_new: bool) -> None:
    path, current = str(project.path), Commands(project.setup, project.check)
    if project.check and not is_new:
        if not ask.is_brief:
            tell(f"For {path}:")
            _settle(ask, path, current, "keep")
        return
    try:
        proposed = propose(path)
    except GitError as error:
        complain(f"The files of {path} cannot be read: {error}")
        return
    if proposed:
        tell(f"The files in {path} suggest:")
        # An older project has been going without, and Enter keeps what there is.
        _settle(ask, path, proposed, "try" if is_new else "none", bare_set_up="" if is_new else project.setup)
    elif current.check:
        tell(f"The files in {path} suggest no check. Your settings give it:")
        _settle(ask, path, current, "try")
    elif is_new or not ask.is_brief:
        tell(f"The files in {path} suggest no check. Without one, work arrives untested.")
        _settle(ask, path, _edited(ask, current), "try")


def _edited(ask: Interview, commands: Commands) -> Commands:
    check = ask.shell_line("What must its work pass, such as `npm test`?", commands.check)
    if ask.is_brief and not check and not commands.setup:
        return Commands("", "")
    return Commands(
        ask.shell_line("What prepares a fresh checkout, such as `npm ci`?", commands.setup), check
    )


def _settle(ask: Interview, path: str, commands: Commands, answer: str, bare_set_up: str = "") -> None:
    """Until the commands pass, or the user keeps or drops them. `bare_set_up` is what stays with no check."""
    fault = None
    while commands.check:
        project = ask.draft.config.project(path).model_copy(update=commands._asdict())
        if not fault:
            _present(project)
        answers = _ANSWERS + ["unconfined"] * bool(fault and fault.is_due_to_sandbox)
        answer = ask.word("What now?" if fault else "Try this now, or keep it untried?", answers, answer)
        if answer == "edit":
            commands, answer, fault = _edited(ask, commands), "try", None
        elif answer == "none":
            commands = Commands(bare_set_up, "")
        elif answer == "try" and (fault := _try(ask, project)):
            answer = fault.answer
        else:
            if answer == "unconfined":
                ask.draft.set_for_project(path, {"sandbox": False})
            break
    ask.draft.set_for_project(path, commands._asdict())


def _present(project: Project) -> None:
    tell(mask_secrets(project.setup) or "none", lead="  Set-up  ")
    tell(mask_secrets(project.check), lead="  Check   ")
    how = "in the sandbox" if project.sandbox else "as you"
    tell(f"Trying runs the project's own commands, on a clean checkout of HEAD: {how}.")


def _try(ask: Interview, project: Project) -> Fault | None:
    tell("Trying. Ctrl-C skips this.")
    try:
        checked = trial.baseline(project)
    except KeyboardInterrupt:
        say("\nSkipped. The commands are kept untried.")
        return None
    except SetUpError as error:
        ending, _, output = str(error).partition(": ")
        _show_end(output)
        fault: Fault | None = Fault(
            f"{ending}, so no session could start.",
            "It gets committed files and those in .worktreeinclude, and writes only to its checkout. Edit it, or mend "
            "the cause and try again.",
        )
    except (IntrusiveError, OSError) as error:
        fault = Fault(f"The trial could not be made: {error}.", "Mend the cause and try again.", "keep")
    else:
        _show_end(checked.output)
        ask.trials[trial.subject(project)] = checked
        fault = _fault_in(checked, project)
        if not fault:
            tests = len(checked.with_result("passed"))
            tell(
                f"The check passes, with {counted(tests, 'test')}." if tests else "The check passes.", "green"
            )
    ask.failed_trials[trial.subject(project)] = fault.explanation if fault else ""
    if fault:
        complain(f"{fault.explanation} {fault.way_on}")
    return fault


def _fault_in(checked: Checked, project: Project) -> Fault | None:
    if checked.doubt:
        way_on = "Work would arrive marked inconclusive."
        is_due_to_sandbox = (
            project.sandbox and not checked.passed and checked.doubt not in (NO_PROGRAM, NO_TEST)
        )
        if is_due_to_sandbox:
            way_on += " Answer unconfined to turn work.sandbox off for this project: the agent's code then runs as you."
        return Fault(
            checked.doubt, way_on, "none" if checked.doubt == NO_PROGRAM else "keep", is_due_to_sandbox
        )
    if checked.passed:
        return None
    if checked.result == "timed-out":
        return Fault(
            f"The check did not end within {project.timeout_seconds} s.",
            "Edit it to run less, or keep it and raise work.timeout_seconds.",
        )
    failing = len(checked.with_result("failed"))
    detail = f"{failing} of {counted(len(checked.tests), 'test')}" if failing else f"exit {checked.exit_code}"
    return Fault(
        f"The check already fails ({detail}), so work would arrive marked already-failing.",
        "Keep it if the project really is failing, or else edit it.",
        "keep",
    )


def _show_end(output: str) -> None:
    lines = output.rstrip().splitlines()
    if lines:
        say("  The end of its output:")
    for line in lines[-_LINES_SHOWN:]:
        say(f"  | {line}")
