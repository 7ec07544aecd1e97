"""Questions about each project's set-up and checks: what is proposed, and what came of trying it."""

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
from storage.settings.work import Project
from world.git import GitError

_LINES_SHOWN = 10
_ANSWERS = ["try", "keep", "edit", "none"]
_NONE = Commands("", "", {}, [])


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
    path, current = str(project.path), Commands(project.setup, project.check, project.checks, [])
    if project.check and not is_new:
        if not ask.is_brief:
            tell(f"For {path}:")
            _settle(ask, path, current, "keep")
        return
    try:
        proposed = propose(path, trial.start_of(project))
    except GitError as error:
        complain(f"The files of {path} cannot be read: {error}")
        return
    if proposed.check:
        tell(f"The files in {path} suggest:")
        # An older project has been going without, and Enter keeps what there is.
        answer, bare_set_up = ("try", "") if is_new else ("none", project.setup)
        _settle(ask, path, proposed, answer, bare_set_up, is_proposal=True)
    elif current.check:
        tell(f"The files in {path} suggest no check. Your settings give it:")
        _settle(ask, path, current, "try")
    elif is_new or not ask.is_brief:
        tell(f"The files in {path} suggest no check. Without one, work arrives untested.")
        _settle(ask, path, _edited(ask, current), "try")


def _edited(ask: Interview, commands: Commands) -> Commands:
    check = ask.shell_line("What must its work pass, such as `npm test`?", commands.check)
    if ask.is_brief and not check and not commands.setup:
        return _NONE
    setup = ask.shell_line("What prepares a fresh checkout, such as `npm ci`?", commands.setup)
    return Commands(setup, check, commands.checks if check else {}, [])


def _settle(
    ask: Interview,
    path: str,
    commands: Commands,
    answer: str,
    bare_set_up: str = "",
    is_proposal: bool = False,
) -> None:
    """Until the commands pass, or the user keeps or drops them. `bare_set_up` is what stays with no check."""
    fault, dropped = None, set[str]()
    while commands.check:
        if not fault:
            _present(_with(ask, path, commands))
        answers = _ANSWERS + (["unconfined"] if fault and fault.is_due_to_sandbox else [])
        answer = ask.word("What now?" if fault else "Try this now, or keep it untried?", answers, answer)
        if answer == "edit":
            commands, answer, fault = _edited(ask, commands), "try", None
        elif answer == "none":
            commands = _NONE._replace(setup=bare_set_up)
        elif answer == "try":
            fault, results = _try(_with(ask, path, commands))
            named = {name: results[name] for name in commands.checks if name in results}
            if unfit := {name for name, checked in named.items() if not _is_kept(name, checked, is_proposal)}:
                commands = _without(ask.draft.config.project(path), commands, dropped, unfit)
                dropped |= unfit
            subject = trial.subject(project := _with(ask, path, commands))
            ask.failed_trials[subject] = fault.explanation if fault else ""
            if results:
                ask.trials[subject] = results[project.check_name]
            if not fault:
                break
            complain(f"{fault.explanation} {fault.way_on}")
            answer = fault.answer
        else:
            if answer == "unconfined":
                ask.draft.set_for_project(path, {"sandbox": False})
            break
    ask.draft.set_for_project(
        path, {"setup": commands.setup, "check": commands.check, "checks": commands.checks}
    )


def _with(ask: Interview, path: str, commands: Commands) -> Project:
    project = ask.draft.config.project(path).with_checks(commands.check, commands.checks)
    return project.model_copy(update={"setup": commands.setup})


def _without(project: Project, commands: Commands, dropped: set[str], unfit: set[str]) -> Commands:
    """Their tools leave the set-up too, unless the user has edited it."""
    at = str(project.path), trial.start_of(project)
    if commands.setup == propose(*at, without=dropped).setup:
        commands = commands._replace(setup=propose(*at, without=dropped | unfit).setup)
    return commands._replace(
        checks={name: line for name, line in commands.checks.items() if name not in unfit}
    )


def _present(project: Project) -> None:
    lines = [("Set-up", project.setup or "none"), ("Check", project.check), *project.checks.items()]
    width = max(len(label) for label, _ in lines)
    for label, line in lines:
        tell(mask_secrets(line), lead=f"  {label:{width}}  ")
    if gap := trial.left_to_ci(project):
        tell(gap)
    how = "in the sandbox" if project.sandbox else "as you"
    tell(f"Trying runs the project's own commands, on a clean checkout of {project.base or 'HEAD'}: {how}.")


def _try(project: Project) -> tuple[Fault | None, dict[str, Checked]]:
    """What is wrong with the set-up or the main check, and the result of each check."""
    tell("Trying. Ctrl-C skips this.")
    try:
        results = trial.baselines(project)
    except KeyboardInterrupt:
        say("\nSkipped. The commands are kept untried.")
        return None, {}
    except SetUpError as error:
        ending, _, output = str(error).partition(": ")
        _show_end(output)
        return Fault(
            f"{ending}, so no session could start.",
            "It gets committed files and those in .worktreeinclude, and writes only to its checkout. Edit it, or mend "
            "the cause and try again.",
        ), {}
    except (IntrusiveError, OSError) as error:
        return Fault(f"The trial could not be made: {error}.", "Mend the cause and try again.", "keep"), {}
    checked = results[project.check_name]
    _show_end(checked.output)
    if not (fault := _fault_in(checked, project)):
        tests = len(checked.with_result("passed"))
        tell(f"The check passes, with {counted(tests, 'test')}." if tests else "The check passes.", "green")
    return fault, results


def _is_kept(name: str, checked: Checked, is_proposal: bool) -> bool:
    """Says what came of a named check. The user's own is never dropped."""
    if doubt := checked.doubt or ("It did not end in time." if checked.result == "timed-out" else ""):
        complain(f"The {name} check {'is left out, as it ' if is_proposal else ''}cannot judge work. {doubt}")
        return not is_proposal
    if checked.passed:
        tell(f"The {name} check passes.", "green")
    else:
        _show_end(checked.output)
        complain(f"The {name} check already fails. It is kept, and the review will say so.")
    return True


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
