"""Runs the user's commit hooks on a bench. Any hook may call a file of the work's, so all run in the sandbox."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from safety.disk.places import is_within
from world.git import git, shared_git_folder, users_setting
from world.sandbox.confinement import Sandbox
from world.sandbox.private_git import private_git
from world.workspaces.bench import Bench

NAMES = ("pre-commit", "prepare-commit-msg", "commit-msg")
# What `git commit` does, up to the commit. Hooks take .git for a folder, so the private one is put there.
_LINE = r"""
set -e
own=$(git rev-parse --absolute-git-dir); rm .git; cp -R "$own" .git
cat "$given/config" >> .git/config
cp -RPn "$given/files/." . 2>/dev/null || :
echo "$parent" > .git/HEAD; git update-ref "refs/heads/$branch" HEAD; git symbolic-ref HEAD "refs/heads/$branch"
export GIT_INDEX_FILE=.git/index GIT_EDITOR=:
hook() { name="$hooks/$1"; shift; if [ -x "$name" ]; then "$name" "$@"; fi; }
hook pre-commit
cp "$given/message" .git/COMMIT_EDITMSG
hook prepare-commit-msg .git/COMMIT_EDITMSG message
hook commit-msg .git/COMMIT_EDITMSG
printf '\0'; git diff-index --cached --name-only "$content" --
printf '\0'; git stripspace < .git/COMMIT_EDITMSG; printf '\0'
"""


@dataclass(frozen=True)
class Draft:
    """A commit that is yet to be made. It gets the files of the commit `content`."""

    parent: str
    content: str
    message: str
    branch: str


@dataclass(frozen=True)
class Verdict:
    # As the hooks left it. Empty if one refused.
    message: str
    rewritten: list[str]
    output: str


@dataclass(frozen=True)
class CommitHooks:
    project: str

    @cached_property
    def _top(self) -> str:
        return git(self.project, "rev-parse", "--show-toplevel")

    @cached_property
    def _gits_own(self) -> str:
        return os.path.join(shared_git_folder(self.project), "hooks")

    @cached_property
    def folder(self) -> str:
        named = users_setting(self.project, "core.hooksPath", "path")
        return os.path.realpath(os.path.join(self._top, named or self._gits_own))

    @cached_property
    def present(self) -> list[str]:
        paths = (os.path.join(self.folder, name) for name in NAMES)
        return [path for path in paths if _is_program(path)]

    def run(
        self,
        sandbox: Sandbox,
        bench: Bench,
        draft: Draft,
        identity: Mapping[str, str],
        seconds: float,
    ) -> Verdict:
        """The bench holds the draft's content."""
        with ExitStack() as stack:
            given = Path(os.path.realpath(stack.enter_context(tempfile.TemporaryDirectory())))
            place = self._copy(given / "files", bench.folder)
            (given / "message").write_bytes(os.fsencode(draft.message))
            self._write_settings(given / "config", identity)
            if not sandbox.is_on:
                stack.enter_context(private_git(bench.folder, f"{given}/git"))
            facts = {"given": str(given), "hooks": place, "parent": draft.parent}
            facts |= {"branch": draft.branch, "content": draft.content}
            line = " ".join(f"{name}={shlex.quote(value)}" for name, value in facts.items()) + _LINE
            readable = [str(given), *([place] if os.path.isabs(place) else [])]
            # As a set-up, since pre-commit and its kind download their tools.
            where = bench.folder, bench.folder, seconds
            with sandbox.running(line, "set-up", *where, identity, readable, self._programs()) as ran:
                finished = ran.finished
        if not finished.succeeded or finished.stdout.count("\0") < 3:
            ending = "" if finished.ending == "exited" else f"\n({finished.ending})"
            return Verdict("", bench.rewritten(), finished.stdout + ending)
        output, staged, message, _ = finished.stdout.rsplit("\0", 3)
        return Verdict(message, sorted({*staged.splitlines(), *bench.rewritten()}), output)

    def _place_of(self, path: str) -> str:
        """Where the bench has it. What is outside the repository stays where it is."""
        if is_within(path, git_folder := os.path.dirname(self._gits_own)):
            return os.path.join(".git", os.path.relpath(path, git_folder))
        return os.path.relpath(path, self._top) if is_within(path, self._top) else path

    def _copy(self, files: Path, bench: str) -> str:
        """Lays out what the bench may lack, such as husky's ignored folder. Returns the hooks' place there."""
        for folder in {self._gits_own, self.folder} - {self._top}:
            if os.path.isabs(place := self._place_of(folder)):
                continue
            for parent, _, names in os.walk(folder):
                (copies := files / place / os.path.relpath(parent, folder)).mkdir(parents=True, exist_ok=True)
                for source in filter(os.path.isfile, (os.path.join(parent, name) for name in names)):
                    copy, target = copies / os.path.basename(source), self._place_of(os.path.realpath(source))
                    if os.path.islink(source) and os.path.isfile(on_bench := f"{bench}/{target}"):
                        copy.symlink_to(on_bench)
                    else:
                        shutil.copy(source, copy)
        return self._place_of(self.folder)

    def _write_settings(self, file: Path, identity: Mapping[str, str]) -> None:
        """Only those that are meant for hooks. Others may hold a token."""
        found = git(self.project, "config", "--null", "--get-regexp", r"^hooks\.", or_exit=1).split("\0")[:-1]
        found += [f"user.{key}\n{identity[f'GIT_COMMITTER_{key.upper()}']}" for key in ("name", "email")]
        for key, has_value, value in (entry.partition("\n") for entry in found):
            git(self.project, "config", f"--file={file}", "--add", key, value if has_value else "true")

    def _programs(self) -> list[str]:
        """Those that the user's hooks name by their full path, as pre-commit does its Python."""
        texts = "\n".join(os.fsdecode(Path(path).read_bytes()) for path in self.present)
        named = re.findall(r"""(?<![\w.})$~])/[^\s'"`;|&()<>\0]+""", texts)
        return sorted({path for path in (*named, *self.present) if _is_program(path)})


def _is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)
