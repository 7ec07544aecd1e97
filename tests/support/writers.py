"""An agent and a human who do random things in a checkout, and the ledger of what they wrote there."""

import os
import re
import subprocess
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from tests.support.projects import linted, write_files

PARTS = ["a", "b"]
# Two changes that each pass can fail together: one needs a part, and the other removes it.
CHECK = linted('for f in needs/*; do test ! -e "$f" || test -e "parts/${f#needs/}" || exit 1; done')
FILES = ["app.txt", "notes.txt", "new.txt", "src/one.txt", "src/two words.txt", "run.log", "data/rows.csv"]


def try_git(folder, *arguments):
    """Git may refuse, as it does to anyone. Then the answer is empty."""
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "core.quotePath=false"]
    done = subprocess.run(["git", "-C", str(folder), *settings, *arguments], capture_output=True, text=True)
    return "" if done.returncode else done.stdout.strip()


def tokens_in(text):
    return set(re.findall(r"token-\d+-\w+", text))


def tokens_on(sign, diff):
    """Those on its added lines, or on its removed ones."""
    return tokens_in("\n".join(line for line in diff.splitlines() if sign in line[:2]))


def tokens_in_history(repository, *revisions):
    return tokens_in(try_git(repository, "log", "--patch", "-m", "--format=", *revisions, "--"))


def tokens_in_folder(folder, *, with_histories=False):
    found = set()
    for parent, folders, files in os.walk(folder):
        if ".git" in folders and with_histories:
            found |= tokens_in_history(parent, "--all")
        # A bench is about to be removed, so what it holds does not count.
        folders[:] = [name for name in folders if name != ".git" and "bench" not in name]
        found = found.union(*(tokens_in(Path(parent, name).read_text()) for name in files))
    return found


def is_green(repository, commit):
    paths = try_git(repository, "ls-tree", "-r", "--name-only", commit).splitlines()
    return all(f"parts/{part}" in paths for part in PARTS if f"needs/{part}" in paths)


class Ledger:
    def __init__(self):
        self.written, self.agents, self.committed, self.overwritten = set(), set(), set(), set()
        self.by_folder = defaultdict(set)

    def token(self, author):
        self.written.add(token := f"token-{len(self.written)}-{author}")
        if author == "agent":
            self.agents.add(token)
        return token

    def owed(self):
        """What was once in a commit is owed even if its author then wrote over it."""
        return self.written - (self.overwritten - self.committed)


class Writer:
    """Each action is a method. A list of actions names one twice to make it likelier."""

    def __init__(self, author, folder, ledger, rng, say):
        self.author, self.folder, self.ledger, self.rng, self.say = author, Path(folder), ledger, rng, say

    def act(self, actions):
        with self._noting_overwrites():
            getattr(self, self.rng.choice(actions))()

    @contextmanager
    def _noting_overwrites(self):
        before = tokens_in_folder(self.folder)
        yield
        gone = before - tokens_in_folder(self.folder)
        # The human may write over anything, and the agent only over its own.
        self.ledger.overwritten |= gone if self.author == "human" else gone & self.ledger.agents

    def _write(self, path):
        write_files(self.folder, {path: f"{(token := self.ledger.token(self.author))}\n"})
        self.ledger.by_folder[self.folder].add(token)
        self.say(f"  {self.author} writes {token} to {self.folder.name}/{path}")

    def _git(self, *arguments, inside="."):
        self.say(f"  {self.author} in {self.folder.name}/{inside}: git {' '.join(arguments)}")
        return try_git(self.folder / inside, *arguments)

    def _delete(self, path):
        self.say(f"  {self.author} deletes {self.folder.name}/{path}")
        (self.folder / path).unlink(missing_ok=True)

    def _a_name(self):
        return f"{self.author}-{self.rng.randrange(10**6)}"

    def edit(self):
        self._write(self.rng.choice(FILES))

    def add(self):
        self._write(f"{self._a_name()}.txt")

    def delete(self):
        self._delete(self.rng.choice(FILES))

    def need_part(self):
        self._write(f"needs/{self.rng.choice(PARTS)}")

    def remove_part(self):
        self._delete(f"parts/{self.rng.choice(PARTS)}")

    def ignore(self):
        pattern = self.rng.choice(["data/", "new.txt", "src/", "*.log"])
        self.say(f"  {self.author} ignores only {pattern}")
        (self.folder / ".gitignore").write_text(f"{pattern}\n")

    def stage(self):
        self._git("add", "--all")

    def commit(self, inside="."):
        self._git("add", "--all", inside=inside)
        self._git("commit", "--message=Change", inside=inside)
        self.ledger.committed |= tokens_in(try_git(self.folder / inside, "grep", "-h", "token-", "HEAD"))

    def commit_an_edit(self):
        self.rng.choice([self.edit, self.add, self.need_part, self.remove_part])()
        self.commit()

    def nest(self):
        self._git("init", "nested")
        self._write("nested/inner.txt")
        self.commit("nested")

    def edit_submodule(self):
        if (self.folder / "lib/.git").exists():
            self._write("lib/lib.txt")
            if self.rng.random() < 0.5:
                self.commit("lib")

    def branch_off(self):
        self._git("switch", "--create", self._a_name(), self.rng.choice(["HEAD", "HEAD~"]))

    def detach(self):
        self._git("switch", "--detach", self.rng.choice(["HEAD", "HEAD~"]))

    def switch_back(self):
        self._git("switch", "-")

    def reset(self):
        self._git("reset", "--hard", self.rng.choice(["HEAD", "HEAD~"]))

    def merge_main(self):
        if not self._git("merge", "--no-edit", f"--strategy={self.rng.choice(['ort', 'ours'])}", "main"):
            self._git("merge", "--abort")

    def merge_other_work(self):
        """Whether it did. The work may be waiting or rejected."""
        branches = try_git(
            self.folder, "branch", "--list", "--no-merged=HEAD", "--format=%(refname:short)", "intrusive/*"
        )
        others = [name for name in branches.split() if "-aside-" not in name]
        if others and not (is_merged := self._git("merge", "--no-edit", self.rng.choice(others))):
            self._git("merge", "--abort")
        return bool(others and is_merged)

    def files_with_markers(self):
        return try_git(self.folder, "grep", "--files-with-matches", "^<<<<<<< ").splitlines()

    def mend(self):
        """Whether there was anything to mend."""
        with self._noting_overwrites():
            for path in (paths := self.files_with_markers()):
                self._write(path)
        return bool(paths)

    def clash_with(self, paths):
        """Commits what work on those paths fails the check with, or else conflicts with."""
        with self._noting_overwrites():
            for part in PARTS:
                if f"needs/{part}" in paths:
                    self._delete(f"parts/{part}")
                    break
                if f"parts/{part}" in paths:
                    self._write(f"needs/{part}")
                    break
            else:
                self._write(
                    self.rng.choice(
                        [
                            path
                            for path in paths
                            if path.endswith(".txt") and not path.startswith(("nested", "lib/"))
                        ]
                        or FILES
                    )
                )
        self.commit()

    def take_in(self, branch):
        self._git("merge", self.rng.choice(["--squash", "--no-ff"]), "--no-commit", branch)
        if try_git(self.folder, "ls-files", "--unmerged"):
            self._git("reset", "--hard")
        else:
            self._git("commit", "--message=Take it in")

    def pull_and_push(self):
        if try_git(self.folder, "branch", "--show-current") == "main":
            if not self._git("pull", "--no-rebase", "--no-edit", "origin", "main"):
                self._git("merge", "--abort")
            self._git("push", "origin", "main")


_EDITS = ["edit", "edit", "edit", "add", "delete", "ignore", "commit_an_edit", "commit_an_edit"]
HUMAN_IN_CHECKOUT = [*_EDITS, *["commit_an_edit"] * 6, "branch_off", "switch_back"]
HUMAN_IN_WORKTREE = [*_EDITS, "edit", "edit", "stage", "commit", "nest", "edit_submodule", "branch_off"]
AGENT = [
    *(*HUMAN_IN_WORKTREE, "add", "need_part", "need_part", "remove_part", "remove_part"),
    *("detach", "switch_back", "reset", "merge_main"),
]
