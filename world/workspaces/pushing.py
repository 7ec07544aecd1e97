"""Pushes a piece of work to its own branch on a remote."""

from world.git import AGENT_EMAIL, GitError, git, git_remotely, is_ancestor
from world.workspaces.trunk import Trunk


def tip_on(trunk: Trunk, remote: str, branch: str) -> str | None:
    """Fetched, if the remote has that branch."""
    is_there = git_remotely(trunk.project, "ls-remote", "--", remote, f"refs/heads/{branch}")
    return trunk.fetch_branch(remote, branch) if is_there else None


def takes_along_the_users(project: str, remote: str, base: str, tip: str, published: list[str]) -> bool:
    """Whether a push would send commits from under the work, or from a branch of the user's that it merged."""

    def unsent(*more: str) -> set[str]:
        known = [f"--remotes={remote}", *published, *more]
        return set(git(project, "log", "--format=%H %ae", tip, "--not", *known, "--").splitlines())

    sent = unsent()
    on_their_branches = sent - unsent("--exclude=intrusive/*", "--branches")
    return sent != unsent(base) or any(not line.endswith(f" {AGENT_EMAIL}") for line in on_their_branches)


def push(trunk: Trunk, remote: str, branch: str, tip: str, published: str | None) -> None:
    """It replaces commits only if they are the agent's own, as we pushed them at `published`."""
    project, theirs = trunk.project, tip_on(trunk, remote, branch)
    if theirs and is_ancestor(project, tip, theirs) and (tip == published or theirs != published):
        return
    if theirs and not is_ancestor(project, theirs, tip):
        authors = git(project, "log", "--format=%ae", theirs, "--not", tip, "--").split()
        if theirs != published or set(authors) != {AGENT_EMAIL}:
            advice = (
                f"The work has been rebuilt since, so accept it here, or push {branch} yourself."
                if published and not is_ancestor(project, published, tip)
                else "The next revision takes them in."
            )
            raise GitError(
                f"{remote}/{branch} has commits that someone else pushed, and they are never pushed over. {advice}"
            )
    lease = f"--force-with-lease=refs/heads/{branch}:{theirs or ''}"
    options = ["--quiet", "--no-follow-tags", "--recurse-submodules=no", lease]
    git_remotely(project, "push", *options, "--", remote, f"{tip}:refs/heads/{branch}")
