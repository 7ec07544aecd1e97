"""Runs a project's set-up and check as a session would, in a home that is thrown away afterwards."""

import signal
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cli.output import progress
from cli.wizard.terminal import on_signals, tell
from mind.life import Life
from mind.work.checking import Checker, is_confined
from storage.check_results import Checked
from storage.home import Home
from storage.settings.config import Project
from world.git import head_of
from world.processes import Finished, run_to_end, tree_mark
from world.workspaces.loose_files import remove

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def subject(project: Project) -> object:
    """What a trial's result is true of."""
    return project.path, project.setup, project.check, project.sandbox


def confinement(project: Project) -> str:
    if is_confined(project):
        return "in a sandbox that hides your home and credentials, and leaves the network open"
    cause = "this machine has no sandbox that works" if project.sandbox else "work.sandbox is off"
    return f"as you, unconfined and outside the guard, because {cause}"


def baseline(project: Project) -> Checked:
    """Raises SetUpError if the set-up fails, and KeyboardInterrupt on Ctrl-C, once all is cleared away."""
    stages = ["the set-up"] * bool(project.setup) + ["the check", "the check again, outside the sandbox"]

    def run(argv: list[str], folder: str, env: Mapping[str, str], seconds: float) -> Finished:
        stage = stages.pop(0)
        with progress(f"Running {stage}"):
            finished = run_to_end(
                argv, mark=tree_mark(life.home, "trial"), cwd=folder, env=env, timeout_seconds=seconds
            )
        tell(f"Ran {stage}: {finished.seconds:.0f} s.", lead="  ")
        return finished

    with on_signals(_leave, *_ENDINGS), _passing_life() as life:
        checker = Checker(life, project, head_of(str(project.path)), "trial", run)
        try:
            return checker.baseline()
        finally:
            _ignore_endings()
            checker.bench.remove()


@contextmanager
def _passing_life() -> Iterator[Life]:
    home = Home(tempfile.mkdtemp(prefix="intrusive-trial-"))
    try:
        Path(home.config).touch()  # With this, it is not given a database.
        yield Life(home)
    finally:
        remove(home.root)


def _leave(number: int, _frame: object) -> None:
    """A closed terminal, too, must not leave a worktree in the user's repository."""
    _ignore_endings()
    if number == signal.SIGINT:
        raise KeyboardInterrupt
    sys.exit(128 + number)


def _ignore_endings() -> None:
    for number in _ENDINGS:
        signal.signal(number, signal.SIG_IGN)
