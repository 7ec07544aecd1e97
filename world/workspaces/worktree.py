"""A session's own git worktree and branch."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from world.git import GitError, git, head_of, place_in, shared_git_folder, succeeds
from world.sandbox.private_git import put_link_back
from world.workspaces import loose_files, submodules
from world.workspaces.authorship import Authorship, Saved
from world.workspaces.changes import FileChange, changes_between
from world.workspaces.committing import Committer
from world.workspaces.filters import add_worktree
from world.workspaces.strays import compiled_among

# Commits that would otherwise go with a folder or a branch. `git branch` does not list these.
KEPT_REFS = "refs/intrusive/kept"


def has_branch(project: str, branch: str) -> bool:
    return succeeds(project, "show-ref", "--verify", f"refs/heads/{branch}")


def checked_out_elsewhere(project: str, branch: str, folder: str) -> str | None:
    """The checkout, other than that folder, whose files a new commit on the branch would leave behind."""
    path = git(project, "for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")
    return path if os.path.isdir(path) and os.path.realpath(path) != os.path.realpath(folder) else None


@dataclass(frozen=True)
class Worktree:
    project: str
    folder: str
    branch: str
    base: str
    identity: dict[str, str]

    @cached_property
    def working_folder(self) -> str:
        return place_in(self.folder, self.project)

    @cached_property
    def shared_git_folder(self) -> str:
        return shared_git_folder(self.project)

    @cached_property
    def _users_checkout(self) -> str:
        return git(self.project, "rev-parse", "--show-toplevel")

    def authorship(self) -> Authorship:
        put_link_back(self.folder)
        own = Path(git(self.folder, "rev-parse", "--absolute-git-dir", or_exit=128) or self.folder)
        if own.resolve().parent.parent != Path(self.shared_git_folder):
            raise GitError(
                f"{self.folder} is no longer a worktree of {self.project}. "
                "Move it elsewhere, and a new one is made when it is needed."
            )
        return Authorship(self.folder, own / "intrusive.json", loose_files.in_checkout)

    def open(self) -> None:
        if checkout := checked_out_elsewhere(self.project, self.branch, self.folder):
            raise GitError(f"{self.branch} is checked out in {checkout}. Switch to another branch there.")
        if os.path.isdir(self.folder):
            self.authorship()
            git(self.folder, "checkout", "--quiet", "--no-overwrite-ignore", self.branch, "--")
            self._keep_visited()
            return
        if has_branch(self.project, self.branch):
            add_worktree(self.project, self.folder, at=self.branch)
        else:
            add_worktree(self.project, self.folder, "--no-track", "-b", self.branch, at=self.base)
        # Whatever the user's settings, git adds to a reflog once there is one.
        git(self.folder, "update-ref", "--create-reflog", "HEAD", "HEAD")
        if os.path.exists(f"{self.folder}/.gitmodules"):
            with self.authorship().rebuildable():
                submodules.fill(self.folder, self._users_checkout)

    def begin(self) -> None:
        authorship = self.authorship()
        authorship.begin()
        authorship.note(start=self.tip())

    def save(self, message: str, amends: str = "") -> Saved:
        """Commits what the agent did since `begin`."""
        if not os.path.isdir(self.folder):
            return Saved()
        authorship = self.authorship()
        if not authorship.notes.get("start"):
            return Saved()
        committer = Committer(self.folder, self._users_checkout, self.branch, authorship, self.identity)
        try:
            authorship.remark(*committer.commit(message, amends, self.base))
        finally:
            self._keep_visited()
        loose = authorship.survey()
        authorship.end(loose)
        left_out = (committer.strays | loose.uncommittable).intersection(authorship.by_agent(loose))
        compiled = compiled_among(self.folder, left_out, authorship.notes["start"])
        authorship.note_rebuildable({path: loose.versions[path] for path in compiled})
        authorship.note(start=None)
        unsaved = set(authorship.unsaved(loose))
        built = {path for path in unsaved & loose.uncommittable if loose_files.is_build_output(path)}
        return Saved(
            [*authorship.remarks, *committer.refusals[:1]],
            sorted(unsaved - built - committer.strays),
            sorted(committer.strays - compiled),
            authorship.unclaimed_builds(loose),
            sorted(built),
            sorted(compiled),
        )

    def move_to(self, commit: str) -> None:
        """Git refuses if that would overwrite a file that is in no commit."""
        git(self.folder, "checkout", "--quiet", "--no-overwrite-ignore", "-B", self.branch, commit, "--")
        self._keep_visited()
        if os.path.exists(f"{self.folder}/.gitmodules"):
            with self.authorship().rebuildable():
                submodules.fill(self.folder, self._users_checkout)

    def tip(self) -> str:
        return git(self.project, "rev-parse", "--verify", f"refs/heads/{self.branch}")

    def changes(self, tip: str) -> list[FileChange]:
        return changes_between(self.project, self.base, tip)

    def put_away(self) -> list[str]:
        """Removes the folder, and leaves the branch. If that would lose files, it returns them instead."""
        if not os.path.isdir(self.folder):
            return []
        authorship = self.authorship()
        # A session's own build folders went when it ended, so any that is here now is the human's.
        if unsaved := [
            *authorship.unsaved(loose := authorship.survey()),
            *authorship.unclaimed_builds(loose),
        ]:
            return unsaved
        self._keep_visited()
        git(self.project, "worktree", "remove", "--force", self.folder)
        return []

    def discard(self, tip: str, *, for_good: bool) -> list[str]:
        """Also removes the branch, unless someone has moved it from `tip`. `for_good` lets its commits go."""
        if unsaved := self.put_away():
            return unsaved
        if has_branch(self.project, self.branch) and self.tip() == tip:
            if not for_good:
                self._keep([tip], but_for=self.branch)
            with suppress(GitError):  # Git refuses if the user has checked it out, and then it is theirs.
                git(self.project, "branch", "--delete", "--force", self.branch)
        return []

    def _keep_visited(self) -> None:
        """The reflog is no place to leave a commit: git prunes it after 30 days, and it goes with the folder."""
        self._keep(
            [head_of(self.folder), *git(self.folder, "rev-list", "--walk-reflogs", "HEAD", "--").split()]
        )

    def _keep(self, commits: list[str], but_for: str = "") -> None:
        """Gives a ref to each of them that nothing else leads to."""
        held = [f"--exclude={but_for}", "--branches", "--tags", "--remotes", f"--glob={KEPT_REFS}"]
        orphans = git(self.project, "rev-list", *dict.fromkeys(commits), "--not", *held, "--").split()
        if orphans := [commit for commit in orphans if commit in commits]:
            for commit in git(self.project, "merge-base", "--independent", *orphans).split():
                git(
                    self.project,
                    "update-ref",
                    f"{KEPT_REFS}/{Path(self.folder).name.split('-')[0]}-{commit[:12]}",
                    commit,
                )
