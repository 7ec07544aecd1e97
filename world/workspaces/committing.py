"""Turns what the agent left in its worktree into commits on its branch, wherever it left HEAD."""

import os
from pathlib import Path

from storage.secrets.masking import without_escapes
from world.git import GitError, git, git_paths, head_of, is_ancestor, path_list, succeeds
from world.workspaces import submodules
from world.workspaces.authorship import Authorship
from world.workspaces.filters import filtered_by
from world.workspaces.loose_files import POINTER_MODE
from world.workspaces.strays import compiled_among, strays_among

# Each one that git refuses is found by halving, so a flood of them is not taken apart.
MAX_REFUSALS = 20


class Committer:
    def __init__(
        self, folder: str, users_checkout: str, branch: str, authorship: Authorship, identity: dict[str, str]
    ) -> None:
        self._folder, self._users_checkout, self._branch = folder, users_checkout, branch
        self._authorship, self._identity = authorship, identity
        self._ref, self._start = f"refs/heads/{branch}", authorship.notes["start"]
        self.refusals: list[str] = []
        # They stay in the folder, and out of the commit.
        self.strays: set[str] = set()

    def commit(self, message: str, amends: str, base: str) -> list[str]:
        """If the branch is still at `amends`, the changes join that commit. Returns remarks for the reviewer."""
        own = Path(git(self._folder, "rev-parse", "--absolute-git-dir"))
        for lock in ("index.lock", "HEAD.lock"):  # From a git that was killed.
            (own / lock).unlink(missing_ok=True)
        # On an orphan branch, HEAD names no commit.
        left_at = git(self._folder, "rev-parse", "--quiet", "--verify", "HEAD", or_exit=1) or self._start
        remarks = self._return_to_branch(message)
        touched = set(self._touched())
        compiled = compiled_among(self._folder, touched, self._start)
        self.strays = compiled | strays_among(
            self._folder, touched - compiled, self._start, has_earlier_work=self._start != base
        )
        if self._is_unfit_history():
            git(self._folder, "update-ref", "HEAD", self._start)
        self._stage()
        if not succeeds(
            self._folder, "diff-index", "--cached", "--quiet", "--ignore-submodules=none", "HEAD", "--"
        ):
            if not remarks and (merged := self._other_work_in(left_at)):
                with open(own / "MERGE_HEAD", "a") as parents:
                    parents.writelines(f"{commit}\n" for commit in merged)
            can_amend = head_of(self._folder) == amends and not (own / "MERGE_HEAD").exists()
            how = ["--amend", "--no-edit", "--allow-empty"] if can_amend else ["--file=-"]
            git(
                self._folder,
                "commit",
                "--quiet",
                "--cleanup=whitespace",
                *how,
                env=self._identity,
                stdin=message,
            )
        return remarks

    def _touched(self) -> list[str]:
        loose = self._authorship.survey()
        touched = [path for path in self._authorship.by_agent(loose) if path not in loose.uncommittable]
        # What it has merged from another branch is not its own.
        own_commits = [
            "--first-parent",
            "--no-merges",
            f"{self._start}..HEAD",
            "--not",
            f"--exclude={self._branch}",
        ]
        logged = git_paths(
            self._folder, "log", "--format=", "--name-only", *own_commits, "--branches", "--remotes"
        )
        touched += [path.lstrip("\n") for path in logged]
        return touched + git_paths(self._folder, "diff-index", "--cached", "--name-only", "HEAD", "--")

    def _other_work_in(self, left_at: str) -> list[str]:
        """When the agent's commits are folded into ours, the work that it merged must still show as a parent."""
        if not (folded := git(self._folder, "rev-list", left_at, "^HEAD", "--").split()):
            return []
        branches = ["--exclude=*-aside-*", f"--exclude={self._branch}", "--branches=intrusive/*"]
        merged = set(folded).intersection(git(self._folder, "rev-list", *branches, "^HEAD", "--").split())
        return git(self._folder, "merge-base", "--independent", *merged).split() if merged else []

    def _return_to_branch(self, message: str) -> list[str]:
        if not succeeds(self._folder, "show-ref", "--verify", self._ref):
            git(self._folder, "update-ref", self._ref, self._start)
        has_commits = git(self._folder, "rev-parse", self._ref) != self._start
        if not has_commits or is_ancestor(self._folder, self._ref, "HEAD"):
            git(self._folder, "symbolic-ref", "HEAD", self._ref)
            return []
        # It committed on its branch and then went elsewhere. Both lines of work are kept.
        self._stage()
        tree, left_at = git(self._folder, "write-tree"), head_of(self._folder)
        if tree != git(self._folder, "rev-parse", "HEAD^{tree}"):
            left_at = git(self._folder, "commit-tree", "-p", left_at, tree, env=self._identity, stdin=message)
        remarks = []
        if not is_ancestor(self._folder, left_at, self._ref):
            aside = f"{self._branch}-aside-{left_at[:7]}"
            git(self._folder, "update-ref", f"refs/heads/{aside}", left_at)
            remarks.append(
                f"What the agent did after it left its branch is not in the diff. It is on {aside}."
            )
        git(self._folder, "update-ref", "--no-deref", "HEAD", left_at)
        git(self._folder, "checkout", "--quiet", "--no-overwrite-ignore", self._branch, "--")
        return remarks

    def _is_unfit_history(self) -> bool:
        """Then the agent's own commits are folded into ours. They stay in the reflog, which is kept."""
        if head_of(self._folder) == self._start:
            return False
        span = f"{self._start}..HEAD"
        added = git_paths(
            self._folder, "log", "--format=", "--name-only", "--no-renames", "--diff-filter=A", span
        )
        committed = (
            git_paths(self._folder, "diff-tree", "-r", "--name-only", self._start, "HEAD")
            if self.strays
            else []
        )
        messages = git(self._folder, "log", "--format=%B", span)
        changes = git(self._folder, "log", "--format=", "--raw", "--ignore-submodules=none", span)
        return (
            not is_ancestor(self._folder, self._start, "HEAD")
            or any(self._authorship.is_foreign(path.lstrip("\n")) for path in added)
            or not self.strays.isdisjoint(committed)
            or f" {POINTER_MODE} " in changes
            or without_escapes(messages) != messages
        )

    def _stage(self) -> None:
        submodules.drop_dead_pointers(self._folder, self._users_checkout, self._start)
        added = git_paths(
            self._folder, "diff-index", "--cached", "--name-only", "--diff-filter=A", "HEAD", "--"
        )
        if foreign := path_list(filter(self._authorship.is_foreign, added)):
            git(self._folder, "update-index", "--force-remove", "-z", "--stdin", stdin=foreign)
        if self.strays:
            listing = ["--pathspec-from-file=-", "--pathspec-file-nul"]
            names = path_list(f":(literal){path}" for path in self.strays)
            git(self._folder, "reset", "--quiet", "HEAD", *listing, stdin=names)
        loose = self._authorship.survey()
        kept_out = loose.uncommittable | self.strays
        paths = [path for path in self._authorship.by_agent(loose) if path not in kept_out]
        gone = [path for path in paths if not loose.versions[path] or _is_behind_a_link(self._folder, path)]
        if gone:
            git(self._folder, "update-index", "--force-remove", "-z", "--stdin", stdin=path_list(gone))
        written = sorted(set(paths) - set(gone))
        if secret := filtered_by("git-crypt", self._folder, written):
            self.refusals.append(
                f"A session has no key of git-crypt's, so it cannot commit {', '.join(secret)}."
            )
        self._add([path for path in written if path not in secret])

    def _add(self, paths: list[str]) -> None:
        """A file that git refuses stays loose, which keeps the folder, and does not hold up the rest."""
        if not paths or len(self.refusals) >= MAX_REFUSALS:
            return
        try:
            git(self._folder, "update-index", "--add", "--replace", "-z", "--stdin", stdin=path_list(paths))
        except GitError as error:
            if len(paths) == 1:
                self.refusals.append(f"Git refused to take {paths[0]}: {error}")
            else:
                self._add(paths[: len(paths) // 2])
                self._add(paths[len(paths) // 2 :])


def _is_behind_a_link(folder: str, path: str) -> bool:
    parent = os.path.dirname(os.path.join(folder, path))
    return os.path.realpath(parent) != os.path.normpath(
        os.path.join(os.path.realpath(folder), os.path.dirname(path))
    )
