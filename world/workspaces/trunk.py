"""The branch that work starts from and goes into: `work.base`, or else whatever is checked out."""

import os
from dataclasses import dataclass
from functools import cached_property

from storage.home import Home
from world.git import GitError, git, git_remotely, head_of, is_ancestor
from world.workspaces import advancing


@dataclass(frozen=True)
class Trunk:
    project: str
    name: str = ""

    @cached_property
    def remote(self) -> str | None:
        """The one that the name starts with, as in origin/main."""
        remotes = git(self.project, "remote").split() if "/" in self.name else []
        return max(
            (remote for remote in remotes if self.name.startswith(f"{remote}/")), key=len, default=None
        )

    def checked_out(self) -> str | None:
        if not os.path.isdir(self.project):
            raise GitError(f"{self.project} is gone. Put it back, or leave a symbolic link to its new place.")
        return (
            git(self.project, "symbolic-ref", "--quiet", "HEAD", or_exit=1).removeprefix("refs/heads/")
            or None
        )

    def branch(self) -> str:
        """The local one, which gets accepted work."""
        checked_out = self.checked_out()
        if not (
            branch := self.name.removeprefix(f"{self.remote}/") if self.remote else self.name or checked_out
        ):
            raise GitError(f"{self.project} is not on a branch. Switch to the one that should get the work.")
        return branch

    def commit_of(self, ref: str) -> str | None:
        return git(self.project, "rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}", or_exit=1) or None

    def fetch(self) -> None:
        if self.remote:
            self.fetch_branch(self.remote, self.branch())

    def fetch_branch(self, remote: str, branch: str) -> str:
        tracking = f"refs/remotes/{remote}/{branch}"
        git_remotely(
            self.project, "fetch", "--quiet", "--no-tags", "--", remote, f"+refs/heads/{branch}:{tracking}"
        )
        return git(self.project, "rev-parse", tracking)

    def head(self) -> str:
        """Where new work starts."""
        if not self.name:
            return head_of(self.project)
        if not (commit := self.commit_of(f"refs/{'remotes' if self.remote else 'heads'}/{self.name}")):
            raise GitError(f"work.base names {self.name}, which is not a branch in {self.project}")
        return commit

    def local_head(self) -> str | None:
        return self.commit_of(f"refs/heads/{self.branch()}")

    def accepted_part(self, commit: str) -> str:
        """The latest commit in its history that the user has taken. Work may be stacked on work that still waits."""
        heads = [self.head(), *filter(None, [self.local_head() if self.remote else None])]
        return git(self.project, "merge-base", commit, *heads, or_exit=1) or heads[0]

    def start_of_merge(self) -> str:
        """A local branch that is only behind the remote one catches up with it."""
        local, head = self.local_head(), self.head()
        return head if local is None or (self.remote and is_ancestor(self.project, local, head)) else local

    def advance_to(self, home: Home, commit: str) -> None:
        """A fast-forward, which is all or nothing."""
        if self.checked_out() == self.branch():
            advancing.fast_forward(home, self.project, commit)
        else:
            # This refuses too if the branch is checked out in another worktree.
            refspec = f"{commit}:refs/heads/{self.branch()}"
            git(self.project, "fetch", "--quiet", "--no-write-fetch-head", ".", refspec)

    def destination(self, started_on: str | None) -> tuple[str, str]:
        """The remote and the branch that published work is for, whatever has been checked out since it began."""
        branch = self.branch() if self.name else started_on or self.branch()
        remotes = git(self.project, "remote").split()
        upstream = git(self.project, "config", f"branch.{branch}.remote", or_exit=1)
        for remote in (self.remote, upstream, "origin", *remotes[:1]):
            if remote in remotes:
                return str(remote), branch
        raise GitError(f"{self.project} has no remote to publish to.")
