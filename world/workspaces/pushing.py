"""Pushes commits to a work's branch on a remote, with the files that git LFS keeps for them."""

from world.git import AGENT_EMAIL, git, git_remotely
from world.workspaces.trunk import Trunk

LFS_SECONDS = 1800


def tip_on(trunk: Trunk, remote: str, branch: str) -> str | None:
    """Fetched, if the remote has that branch."""
    is_there = git_remotely(trunk.project, "ls-remote", "--", remote, f"refs/heads/{branch}")
    return trunk.fetch_branch(remote, branch) if is_there else None


def takes_along_the_users(project: str, remote: str, base: str, tip: str, published: list[str]) -> bool:
    """Whether the work stands on commits that the remote lacks, or has merged a branch of the user's that it lacks."""

    def unsent(*more: str) -> set[str]:
        known = [f"--remotes={remote}", *published, *more]
        return set(git(project, "log", "--format=%H %ae", tip, "--not", *known, "--").splitlines())

    sent = unsent()
    on_their_branches = sent - unsent("--exclude=intrusive/*", "--branches")
    return sent != unsent(base) or any(not line.endswith(f" {AGENT_EMAIL}") for line in on_their_branches)


def push(project: str, remote: str, branch: str, commit: str, replaces: str | None, *, has_lfs: bool) -> None:
    """It fails unless the branch is still at `replaces`, or with None still missing."""
    if has_lfs:
        # The pre-push hook would do this, and hooks are off.
        git_remotely(project, "lfs", "push", "--", remote, commit, seconds=LFS_SECONDS)
    lease = f"--force-with-lease=refs/heads/{branch}:{replaces or ''}"
    options = ["--quiet", "--no-follow-tags", "--recurse-submodules=no", lease]
    git_remotely(project, "push", *options, "--", remote, f"{commit}:refs/heads/{branch}")
