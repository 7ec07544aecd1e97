"""Pushes a piece of work to its own branch on a remote."""

from world.git import AGENT_EMAIL, GitError, git, git_remotely, is_ancestor
from world.workspaces.trunk import Trunk


def tip_on(trunk: Trunk, remote: str, branch: str) -> str | None:
    """Fetched, if the remote has that branch."""
    is_there = git_remotely(trunk.project, "ls-remote", "--", remote, f"refs/heads/{branch}")
    return trunk.fetch_branch(remote, branch) if is_there else None


def push(trunk: Trunk, remote: str, branch: str, tip: str, published: str | None) -> None:
    """It replaces commits only if they are the agent's own, as we pushed them at `published`."""
    project, theirs = trunk.project, tip_on(trunk, remote, branch)
    if theirs and not is_ancestor(project, theirs, tip):
        authors = git(project, "log", "--format=%ae", theirs, "--not", tip, "--").split()
        if theirs != published or set(authors) != {AGENT_EMAIL}:
            raise GitError(
                f"{remote}/{branch} has commits that someone else pushed, and they are never pushed over. "
                "The next revision takes them in."
            )
    if theirs != tip:
        lease = f"--force-with-lease=refs/heads/{branch}:{theirs or ''}"
        options = ["--quiet", "--no-follow-tags", "--recurse-submodules=no", lease]
        git_remotely(project, "push", *options, "--", remote, f"{tip}:refs/heads/{branch}")
