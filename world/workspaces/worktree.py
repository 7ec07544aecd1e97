"""A session's own git worktree and branch, and the merge that brings its work into the user's checkout."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from world.git import GitError, git, succeeds
from world.workspaces.authorship import Ledger


def head_of(project: str) -> str:
    try:
        return git(project, "rev-parse", "--verify", "HEAD")
    except GitError as error:
        raise GitError(f"{project} is not a git checkout with a commit ({error})") from None


def unused_branch(project: str, wanted: str) -> str:
    """Another home may have worked on the same repository."""
    taken = succeeds(project, "show-ref", "--verify", f"refs/heads/{wanted}")
    return f"{wanted}-{os.urandom(2).hex()}" if taken else wanted


@dataclass(frozen=True)
class Worktree:
    project: str
    folder: str
    branch: str
    base: str
    identity: dict[str, str]

    @property
    def working_folder(self) -> str:
        """A project may be one folder of a larger repository."""
        return os.path.normpath(os.path.join(self.folder, git(self.project, "rev-parse", "--show-prefix")))

    @property
    def shared_git_folder(self) -> str:
        return os.path.realpath(
            os.path.join(self.project, git(self.project, "rev-parse", "--git-common-dir"))
        )

    def open(self) -> bool:
        """Whether it still needs its set-up."""
        if not os.path.isdir(self.folder):
            exists = succeeds(self.project, "show-ref", "--verify", f"refs/heads/{self.branch}")
            target = (
                [self.folder, self.branch]
                if exists
                else ["--no-track", "-b", self.branch, self.folder, self.base]
            )
            git(self.project, "worktree", "add", "--force", *target)
        return not self._ledger().is_prepared

    def _ledger(self) -> Ledger:
        own = Path(git(self.folder, "rev-parse", "--absolute-git-dir"))
        if own.resolve().parent.parent != Path(self.shared_git_folder):
            raise GitError(f"{self.folder} is no longer a worktree of {self.project}")
        return Ledger(self.folder, own, self.branch)

    def begin(self) -> None:
        self._ledger().begin()

    def save(self, message: str) -> list[str]:
        return self._ledger().commit_work(message, self.identity) if os.path.isdir(self.folder) else []

    def disregard_changes(self) -> list[str]:
        return self._ledger().disregard_changes()

    def was_edited_by_hand(self, reviewed_tip: str) -> bool:
        moved = bool(reviewed_tip) and self.tip() != reviewed_tip
        return moved or (os.path.isdir(self.folder) and self._ledger().has_unseen_changes())

    def tip(self) -> str:
        return git(self.project, "rev-parse", "--verify", f"refs/heads/{self.branch}")

    def diff(self) -> str:
        plain = [
            "--no-ext-diff",
            "--no-textconv",
            "--no-color",
            "--no-relative",
            "--src-prefix=a/",
            "--dst-prefix=b/",
        ]
        return git(self.project, "diff", *plain, self.base, self.tip(), "--")

    def merge(self, tip: str) -> str:
        """Returns the branch that it went into. On any conflict, the checkout is left as it was."""
        if not os.path.isdir(self.project):
            raise GitError(f"{self.project} is gone. Put it back, or leave a symbolic link to its new place.")
        if not succeeds(self.project, "symbolic-ref", "--quiet", "HEAD"):
            raise GitError(f"{self.project} is not on a branch. Switch to the one that should get the work.")
        head = head_of(self.project)
        if not succeeds(self.project, "merge-base", "--is-ancestor", tip, head):
            merged = tip if head == self.base else self._merged_aside(head, tip)
            # Unlike a real merge, a fast-forward accepts unrelated staged edits, and is all or nothing.
            git(
                self.project,
                "merge",
                "--ff-only",
                "--no-squash",
                "--no-autostash",
                "--no-overwrite-ignore",
                merged,
            )
        return git(self.project, "symbolic-ref", "--short", "HEAD")

    def _merged_aside(self, head: str, tip: str) -> str:
        with tempfile.TemporaryDirectory() as parent:
            aside = os.path.join(parent, "merge")
            git(self.project, "worktree", "add", "--detach", aside, head)
            try:
                if succeeds(aside, "merge-base", "--is-ancestor", self.base, head):
                    git(aside, "merge", "--ff", "--message", f"Merge {self.branch}", tip, env=self.identity)
                else:
                    # The user has switched or rebased. A merge would bring their old commits along.
                    git(aside, "rebase", "--onto", head, self.base, tip, env=self.identity)
                return git(aside, "rev-parse", "HEAD")
            except GitError:
                if conflicts := git(aside, "diff", "--name-only", "--diff-filter=U").splitlines():
                    raise GitError(f"it conflicts with newer commits in {', '.join(conflicts)}") from None
                raise
            finally:
                git(self.project, "worktree", "remove", "--force", aside)

    def put_away(self) -> None:
        """Removes the folder. The branch keeps the work."""
        if os.path.isdir(self.folder):
            git(self.project, "worktree", "remove", "--force", self.folder)

    def discard(self) -> None:
        self.put_away()
        # Git refuses if the user has checked the branch out, and then it is theirs.
        succeeds(self.project, "branch", "--delete", "--force", self.branch)
