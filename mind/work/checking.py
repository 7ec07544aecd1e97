"""Runs a project's set-up and check. A commit is checked on a bench, so the result is true of that commit alone."""

import hashlib
import os
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from mind.life import Life
from storage import check_results
from storage.check_results import Checked
from storage.errors import IntrusiveError
from storage.home import SESSION_VARIABLE
from storage.secrets.masking import mask_secrets, masked_end
from storage.settings.config import Project
from world import sandbox
from world.environments import without_our_credentials, without_secrets
from world.file_roles import programs_in, shapes_set_up
from world.git import git, git_paths, place_in, shared_git_folder
from world.processes import Finished, run_to_end, tree_mark
from world.tallies import tally
from world.workspaces.bench import Bench

MAX_OUTPUT_CHARACTERS = 20_000
# A failure may be the machine's, such as a database that was down, so it is not believed for long.
FAILURE_STANDS_SECONDS = 12 * 3600
ONLY_UNCONFINED = (
    "The check passes on the base only outside the sandbox, so it cannot judge any work. Make it need less, or set "
    "work.sandbox to false, which work.overrides can do for this project alone."
)
NO_SANDBOX = "work.sandbox is on, but this machine has no sandbox that works, so the check runs unconfined"
# Takes the command, its folder, its environment and its limit in seconds.
Run = Callable[[list[str], str, Mapping[str, str], float], Finished]


class SetUpError(IntrusiveError):
    """The project cannot be made ready, which is no fault of any agent."""


def known_result(life: Life, project: Project, commit: str) -> Checked | None:
    known = check_results.read(life.home, _key(project, commit))
    return (
        known
        if known and (known.passed or life.now().timestamp() - known.at < FAILURE_STANDS_SECONDS)
        else None
    )


def _key(project: Project, commit: str) -> object:
    lines = project.setup, project.check, project.timeout_seconds
    return project.path, commit, *lines, is_confined(project), project.reports


def is_confined(project: Project) -> bool:
    return project.sandbox and sandbox.can_sandbox()


def shown_end(output: str) -> str:
    end = masked_end(output, MAX_OUTPUT_CHARACTERS + 1)
    return end if len(end) <= MAX_OUTPUT_CHARACTERS else f"[Earlier output is left out.]\n{end}"


class Checker:
    def __init__(self, life: Life, project: Project, trusted: str, bench_name: str, run: Run) -> None:
        """`trusted` is the commit that the work starts from, which holds nothing that the human has not taken."""
        self._life, self._project, self._trusted, self._run = life, project, trusted, run
        self.bench = Bench(project.path or "", life.home.path("work", f"bench-{bench_name}"))
        self._set_up_at: str | None = None
        # When the last check began, and all that it printed.
        self._last_run = 0, ""

    def baseline(self) -> Checked:
        known = known_result(self._life, self._project, self._trusted)
        return known or self.keep_as_baseline(self.examine(self._trusted))

    def keep_as_baseline(self, checked: Checked) -> Checked:
        if checked.result == "failed" and is_confined(self._project):
            unconfined = self._check_here(self.visit(self._trusted), self.bench.folder, is_confined=False)
            checked = replace(checked, passes_unconfined=unconfined.passed)
        return self.remember(self._trusted, checked)

    def remember(self, commit: str, checked: Checked) -> Checked:
        check_results.write(self._life.home, _key(self._project, commit), checked)
        return checked

    def check(self, commit: str) -> Checked:
        checked = self.check_folder(self.visit(commit), self.bench.folder)
        return replace(checked, rewritten=self.bench.rewritten())

    def examine(self, commit: str) -> Checked:
        """As `check`, and also notes the leads in its output and its reports, which do not outlast the bench."""
        from mind.work.check_leads import with_leads

        checked, folder = self.check(commit), place_in(self.bench.folder, self.bench.project)
        return with_leads(checked, self._project, commit, folder, *self._last_run)

    def check_folder(self, folder: str, root: str) -> Checked:
        return self._check_here(folder, root, is_confined=is_confined(self._project))

    def visit(self, commit: str) -> str:
        """Puts the commit on the bench, set up. Returns the project's folder there."""
        folder = place_in(self.bench.folder, self.bench.project)
        self._life.home.folder("work")
        if self._project.setup and self._set_up_at is None:
            self.bench.show(self._trusted)
            self.set_up(folder, self.bench.folder, self._trusted)
            self.bench.note_set_up()
            self._set_up_at = self._trusted
        self.bench.show(commit)
        if self._set_up_at and self._changes_set_up(self._set_up_at, commit):
            # If it fails, as one that cannot be run twice does, the check shows whether that matters.
            self._run_set_up(folder, self.bench.folder, commit)
            self.bench.note_set_up()
            self._set_up_at = commit
        return folder

    def set_up(self, folder: str, root: str, commit: str) -> str:
        """Returns its output."""
        finished = self._run_set_up(folder, root, commit)
        if finished.ending != "exited" or finished.exit_code != 0:
            ending = f"exit {finished.exit_code}" if finished.ending == "exited" else finished.ending
            raise SetUpError(f"work.setup did not succeed ({ending}): {masked_end(finished.stdout, 500)}")
        return shown_end(finished.stdout)

    def _changes_set_up(self, before: str, after: str) -> bool:
        if not self._project.path or before == after:
            return False
        changed = git_paths(self._project.path, "diff-tree", "-r", "--name-only", before, after)
        return any(shapes_set_up(path, self._project.setup) for path in changed)

    def _run_set_up(self, folder: str, root: str, commit: str) -> Finished:
        """It is the user's own command until the work changes a file that it reads, such as a list of packages."""
        is_agents = is_confined(self._project) and self._changes_set_up(self._trusted, commit)
        env = without_secrets() if is_agents else without_our_credentials()
        env["INTRUSIVE_PROJECT"] = self._project.path or ""
        access = self._access(root) if is_agents else None
        return self._run_line(self._project.setup, folder, env, access)

    def _check_here(self, folder: str, root: str, *, is_confined: bool) -> Checked:
        from world.junit import tests_reported

        line, access = self._project.check, self._access(root) if is_confined else None
        if access and self._project.path:
            access |= dict.fromkeys(sandbox.secrets_in(self._project.path), "none")
        # A file's time comes from a coarser clock than ours.
        started = time.time_ns() - 20_000_000
        finished = self._run_line(line, folder, without_secrets(), access)
        self._last_run = started, finished.stdout
        named = [os.path.join(folder, path) for path in re.findall(r"""[^\s='"<>]+\.xml\b""", line)]
        tests = {
            mask_secrets(name): str(result) for name, result in tests_reported(root, named, started).items()
        }
        passed = finished.ending == "exited" and finished.exit_code == 0
        return Checked(
            "passed" if passed else "timed-out" if finished.ending == "timed-out" else "failed",
            finished.exit_code,
            shown_end(finished.stdout),
            self._life.now().timestamp(),
            tests,
            tally=tally(finished.stdout),
        )

    def _access(self, root: str) -> dict[str, sandbox.Access]:
        access: dict[str, sandbox.Access] = {}
        if project := self._project.path:
            # A set-up may have linked to something in the user's checkout, and git needs its own folder.
            readable = [
                git(project, "rev-parse", "--show-toplevel"),
                shared_git_folder(project),
                f"{root}/.git",
            ]
            access = {path: "read" for path in readable if path != os.path.realpath(os.path.expanduser("~"))}
        return access | {self._life.home.root: "none", root: "write"}

    def _run_line(
        self, line: str, folder: str, env: Mapping[str, str], access: Mapping[str, sandbox.Access] | None
    ) -> Finished:
        argv = ["/bin/sh", "-c", f"exec 2>&1\n{line}"]
        if access:
            argv = sandbox.confined(argv, access, [path for path in programs_in(line) if os.path.isabs(path)])
        finished = self._run(argv, folder, env, self._project.timeout_seconds)
        if finished.ending == "stopped":
            raise IntrusiveError("it was ended by `pause`")
        # The shell's own errors are in its output, so these are the sandbox's.
        return replace(finished, stdout=finished.stdout + finished.stderr)


def checker_for(
    life: Life, project: Project, head: str, occasion: str, should_stop: Callable[[], bool] = lambda: False
) -> Checker:
    """For a check outside any session."""

    def run(argv: list[str], folder: str, env: Mapping[str, str], seconds: float) -> Finished:
        # As in a session, the commands that are only for the human refuse to run in the agent's code.
        env, mark = {**env, SESSION_VARIABLE: "0"}, tree_mark(life.home, occasion)
        return run_to_end(
            argv, mark=mark, cwd=folder, env=env, timeout_seconds=seconds, should_stop=should_stop
        )

    # The same name each time, so that what a kill left is cleared by the next.
    name = hashlib.sha256(os.fsencode(str(project.path))).hexdigest()[:8]
    return Checker(life, project, head, f"{occasion}-{name}", run)
