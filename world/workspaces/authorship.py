"""Tells the agent's changes in a worktree from those of the set-up, the check and the human, and commits them.

Its notes are kept in the worktree's own folder inside .git, so they outlast a killed session.
"""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from safety.places import BUILD_FOLDERS, is_cache
from storage.files import write_atomically
from world.git import GitError, git, succeeds


class Ledger:
    def __init__(self, folder: str, git_folder: Path, branch: str) -> None:
        self._folder, self._git_folder, self._ref = folder, git_folder, f"refs/heads/{branch}"
        self._path = git_folder / "intrusive.json"
        self._notes: dict[str, Any] = json.loads(self._path.read_bytes()) if self._path.exists() else {}

    def _note(self, **notes: object) -> None:
        self._notes |= notes
        write_atomically(self._path, json.dumps(self._notes), durable=False)

    def _paths(self, *args: str) -> list[str]:
        return git(self._folder, args[0], "-z", *args[1:]).split("\0")[:-1]

    @property
    def is_prepared(self) -> bool:
        return "foreign" in self._notes

    def _snapshot(self) -> str:
        """The tree that the files would make, written without touching the real index."""
        index = self._git_folder / "intrusive-index"
        Path(f"{index}.lock").unlink(missing_ok=True)
        shutil.copy2(self._git_folder / "index", index)
        with suppress(GitError):  # It complains of a nested repository with no commit, and adds the rest.
            git(self._folder, "add", "--all", "--ignore-errors", env={"GIT_INDEX_FILE": str(index)})
        return git(self._folder, "write-tree", env={"GIT_INDEX_FILE": str(index)})

    def _changed_since(self, tree: str, now: str) -> list[str]:
        return self._paths("diff-tree", "-r", "--name-only", "--no-renames", tree, now)

    def disregard_changes(self) -> list[str]:
        """Returns the tracked files among them."""
        before, now = self._notes.get("seen", "HEAD"), self._snapshot()
        self._note(seen=now)
        return self._paths("diff-tree", "-r", "--name-only", "--diff-filter=MD", before, now)

    def has_unseen_changes(self) -> bool:
        return "seen" in self._notes and self._snapshot() != self._notes["seen"]

    def begin(self) -> None:
        """Whatever is here and untracked before the agent starts, such as a copied .env, is never its work."""
        foreign = self._paths("ls-files", "--others", "--directory", "--no-empty-directory")
        self._note(seen=self._snapshot(), foreign=foreign, start=git(self._folder, "rev-parse", self._ref))

    def _is_foreign(self, path: str) -> bool:
        """In a folder that the set-up made, only what was there then or is a cache."""
        for entry in self._notes["foreign"]:
            if path == entry or (entry.endswith("/") and f"{path}/".startswith(entry)):
                return path.rstrip("/") == entry.rstrip("/") or is_cache(path) or self._predates_agent(path)
        return False

    def _predates_agent(self, path: str) -> bool:
        with suppress(OSError):
            return os.lstat(os.path.join(self._folder, path)).st_ctime_ns <= self._path.stat().st_mtime_ns
        return False

    def commit_work(self, message: str, identity: dict[str, str]) -> list[str]:
        """Commits what the agent did since `begin`, on our branch. Returns what a reviewer should know of that."""
        if not (start := self._notes.get("start")):
            self.disregard_changes()
            return []
        for lock in ("index.lock", "HEAD.lock"):  # From a git that was killed.
            (self._git_folder / lock).unlink(missing_ok=True)
        remarks = [*self._return_to_branch(start), *self._flatten_repositories(start)]
        if changed := self._changed_since(self._notes["seen"], self._snapshot()):
            paths = "".join(f"{path}\0" for path in changed)
            git(self._folder, "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=paths)
        self._leave_out_foreign(start)
        if not succeeds(self._folder, "diff", "--cached", "--quiet"):
            git(self._folder, "commit", "--quiet", "--file=-", env=identity, stdin=message)
        ignored = self._paths("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
        rebuildable = {
            path for path in ignored if is_cache(path) or not BUILD_FOLDERS.isdisjoint(path.split("/"))
        }
        if left_out := [path for path in ignored if path not in rebuildable and not self._is_foreign(path)]:
            remarks.append(f"leaves out {', '.join(left_out[:5])}, which git ignores")
        self._note(seen=self._snapshot(), start=None)
        return remarks

    def _return_to_branch(self, start: str) -> list[str]:
        has_commits = git(self._folder, "rev-parse", self._ref) != start
        if has_commits and not succeeds(self._folder, "merge-base", "--is-ancestor", self._ref, "HEAD"):
            git(self._folder, "checkout", "--force", self._ref.removeprefix("refs/heads/"), "--")
            return ["is the agent's branch as it left it, though it ended on another commit"]
        git(self._folder, "symbolic-ref", "HEAD", self._ref)
        return []

    def _flatten_repositories(self, start: str) -> list[str]:
        """Git would record a new nested repository as a bare pointer, and its files would be lost."""
        staged = self._paths("diff", "--cached", "--name-only", "--diff-filter=A", start)
        untracked = self._paths("ls-files", "--others", "--exclude-standard")
        nested = [
            p
            for p in staged + untracked
            if Path(self._folder, p, ".git").is_dir() and not self._is_foreign(p)
        ]
        for path in nested:
            git(self._folder, "update-index", "--force-remove", "--", path.rstrip("/"))
            shutil.move(Path(self._folder, path, ".git"), self._git_folder / f"nested-{os.urandom(4).hex()}")
        return [f"holds the files of the nested repository {path}, without its history" for path in nested]

    def _leave_out_foreign(self, start: str) -> None:
        """The agent's own commits are folded into ours if they hold such a file, or rewrote what it began from."""
        committed = self._paths("log", "--format=", "--name-only", "--diff-filter=A", f"{start}..HEAD")
        rewrote = not succeeds(self._folder, "merge-base", "--is-ancestor", start, "HEAD")
        if rewrote or any(self._is_foreign(path.lstrip("\n")) for path in committed):
            git(self._folder, "update-ref", self._ref, start)
        added = self._paths("diff", "--cached", "--name-only", "--no-renames", "--diff-filter=A")
        if foreign := "".join(f"{path}\0" for path in added if self._is_foreign(path)):
            git(self._folder, "update-index", "--force-remove", "-z", "--stdin", stdin=foreign)
