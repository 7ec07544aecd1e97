"""Runs a project's set-up. Only on a commit that the user has accepted may it use their checkout and logins."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mind.evidence import doubts
from storage.errors import IntrusiveError
from storage.secrets.masking import masked_end
from storage.settings.work import Project
from world.git import git, place_in
from world.sandbox.confinement import Ran, Sandbox
from world.workspaces.bench import Bench
from world.workspaces.included import copy_included
from world.workspaces.loose_files import is_plain_file

NOT_REPEATED = (
    "The set-up needs your checkout or logins, so it was run on the base and not on this work. If the work changes "
    "what is installed, that is untested."
)


class SetUpError(IntrusiveError):
    """The project cannot be made ready, which is no fault of any agent."""


class BrokenSetUpError(SetUpError):
    """The set-up fails on this commit, and succeeds in the same sandbox on the accepted one."""


class SetUp:
    def __init__(self, project: Project, sandbox: Sandbox) -> None:
        self._project, self._sandbox = project, sandbox
        # How long the latest run took.
        self.seconds = 0.0

    def run(self, checkout: str, *, is_accepted: bool, copied: tuple[str, ...] = ()) -> Ran:
        """On other commits, INTRUSIVE_PROJECT is a stand-in with only the files that were `copied` already."""
        path = self._project.path
        with tempfile.TemporaryDirectory() as stand_in:
            for name in copied:
                if is_plain_file(source := Path(checkout, name)):
                    Path(stand_in, name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(source, Path(stand_in, name))
            users = path and (path if is_accepted or not self._sandbox.is_on else place_in(stand_in, path))
            with self._sandbox.running(
                self._project.setup,
                "accepted-set-up" if is_accepted else "set-up",
                checkout,
                place_in(checkout, path) if path else checkout,
                self._project.timeout_seconds,
                {"INTRUSIVE_PROJECT": users or ""},
                [stand_in],
            ) as ran:
                self.seconds = ran.finished.seconds
                return unless_paused(ran)

    def include(self, checkout: str) -> None:
        copy_included(self._project, checkout)

    def error(self, ran: Ran, kind: type[SetUpError] = SetUpError) -> SetUpError:
        finished = ran.finished
        ending = f"exit {finished.exit_code}" if finished.ending == "exited" else finished.ending
        refusal = f"\n{doubts.refusal(self._project, list(ran.refused))}" if ran.refused else ""
        return kind(f"work.setup did not succeed ({ending}): {masked_end(finished.stdout, 1500)}{refusal}")

    def from_accepted(self, checkout: str) -> str:
        """For a checkout that holds an accepted commit and nothing else. Returns the output."""
        self.include(checkout)
        if not self._project.setup:
            return ""
        if not (ran := self.run(checkout, is_accepted=bool(self._project.path))).succeeded:
            raise self.error(ran)
        return ran.finished.stdout

    def in_workspace(self, checkout: str, accepted: str | None, is_untouched: bool) -> str:
        """For the agent's own folder. `is_untouched` says that it holds no file that is in no commit."""
        if not (self._project.path and accepted):
            return self.from_accepted(checkout)
        if git(checkout, "rev-parse", "HEAD") == accepted and is_untouched:
            return self.from_accepted(checkout)
        output = ""
        if is_untouched:
            branch = git(checkout, "branch", "--show-current")
            git(checkout, "checkout", "--quiet", "--detach", accepted)
            try:
                output = self.from_accepted(checkout)
            finally:
                git(checkout, "checkout", "--quiet", "--force", branch, "--")
        else:
            self.include(checkout)
        if not self._project.setup:
            return output
        # If the work has broken it, the agent is the one to mend that, and the check will say so.
        copied = git(checkout, "ls-files", "-z", "--others", "--directory").split("\0")
        return output + self.run(checkout, is_accepted=False, copied=tuple(copied)).finished.stdout


class PreparedBench:
    """Puts commits on a bench, set up. The set-up is run for each, as nothing tells which files it reads."""

    def __init__(self, bench: Bench, set_up: SetUp, accepted: str, has_set_up: bool) -> None:
        self._bench, self._set_up, self._accepted, self._has_set_up = bench, set_up, accepted, has_set_up
        self._set_up_at: str | None = None
        self._is_used = False
        # The set-up works only with the user's access, so every commit gets the accepted one's.
        self.needs_access = False

    def show(self, commit: str, like: str) -> None:
        """With the set-up of the commit `like`."""
        if self._set_up_at is None or (like == self._accepted != self._set_up_at):
            self.start_again()
        if self._has_set_up and like != self._set_up_at and not self.needs_access:
            self._bench.show(like)
            self._repeat(like)
            if commit == like:
                return
        self._bench.show(commit)

    def start_again(self) -> None:
        """From nothing, since the accepted set-up must not meet what unaccepted code has left."""
        self._afresh(self._accepted, lambda: self._set_up.from_accepted(self._bench.folder))

    def show_altered(self, commit: str, alter: Callable[[str], None]) -> bool:
        """Alters a commit's files and then sets it up, where that is possible. False if the set-up fails for that."""

        def altered() -> None:
            alter(self._bench.folder)
            self._without_access()

        try:
            with suppress(SetUpError):
                self._afresh(commit, altered)
                return True
            with suppress(SetUpError):
                self._afresh(commit, self._without_access)
                return False
            self.start_again()
            self._bench.show(commit)
            alter(self._bench.folder)
            return True
        finally:
            self.forget()

    def forget(self) -> None:
        self._set_up_at = None

    def _afresh(self, commit: str, prepare: Callable[[], object]) -> None:
        self._set_up_at = None
        if self._is_used:
            self._bench.remove()
        self._is_used = True
        self._bench.show(commit)
        prepare()
        self._bench.note_set_up()
        self._set_up_at = commit

    def _repeat(self, commit: str) -> None:
        folder, copied = self._bench.folder, tuple(self._bench.made_by_set_up)
        if self._set_up.run(folder, is_accepted=False, copied=copied).succeeded:
            self._bench.note_set_up()
            self._set_up_at = commit
            return
        try:
            # Some cannot be run twice in one place.
            self._afresh(commit, self._without_access)
        except SetUpError as error:
            try:
                self._afresh(self._accepted, self._without_access)
            except SetUpError:
                self.needs_access = True
                self.start_again()
                self._bench.show(commit)
            else:
                raise BrokenSetUpError(str(error)) from None

    def _without_access(self) -> None:
        self._set_up.include(self._bench.folder)
        if not (ran := self._set_up.run(self._bench.folder, is_accepted=False)).succeeded:
            raise self._set_up.error(ran)


def unless_paused(ran: Ran) -> Ran:
    if ran.finished.ending == "stopped":
        raise IntrusiveError("it was ended by `pause`")
    return ran
