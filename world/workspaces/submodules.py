"""Submodules in a workspace. They are filled from the user's own checkout, so nothing is fetched."""

import os

from world.git import git, git_paths, head_of, succeeds
from world.workspaces.loose_files import POINTER_MODE, remove


def pointers(folder: str, commit: str | None = None) -> dict[str, str]:
    """By path, the commit that each one points at: in the index, or else in the given commit."""
    listing = ("ls-tree", "-r", commit) if commit else ("ls-files", "--stage")
    entries = (
        entry.split("\t", 1) for entry in git_paths(folder, *listing) if entry.startswith(POINTER_MODE)
    )
    return {path: facts.split()[2 if commit else 1] for facts, path in entries}


def _has(checkout: str, commit: str) -> bool:
    return os.path.exists(f"{checkout}/.git") and succeeds(checkout, "cat-file", "-e", f"{commit}^{{commit}}")


def fill(folder: str, users_checkout: str, *, is_scratch: bool = False) -> None:
    """One that the user has not set up stays empty, as it is for them.

    In a scratch checkout one that must move is cloned again, since a check may have put a program in its settings.
    """
    for path, commit in pointers(folder).items() if os.path.exists(f"{folder}/.gitmodules") else ():
        ours, theirs = os.path.join(folder, path), os.path.join(users_checkout, path)
        if os.path.isdir(ours) and not os.path.islink(ours) and _has(theirs, commit):
            if is_scratch and os.path.lexists(f"{ours}/.git") and head_of(ours) != commit:
                remove(ours)
                os.mkdir(ours)
            if not os.listdir(ours):
                git(folder, "clone", "--quiet", "--shared", "--no-checkout", "--", theirs, ours)
            elif not os.path.exists(f"{ours}/.git") or head_of(ours) == commit:
                continue
            git(ours, "checkout", "--quiet", "--detach", commit)
            fill(ours, theirs)


def drop_dead_pointers(folder: str, users_checkout: str, start: str) -> None:
    """Takes back, in the index, each pointer to a commit that only this folder has."""
    if not (staged := pointers(folder)):
        return
    before = pointers(folder, start)
    listing = git(folder, "config", "--null", "--file=.gitmodules", "--get-regexp", r"\.path$", or_exit=1)
    declared = {entry.partition("\n")[2] for entry in listing.split("\0")}
    for path, commit in staged.items() - before.items():
        ours = os.path.join(folder, path)
        is_published = _has(os.path.join(users_checkout, path), commit) or (
            _has(ours, commit) and git(ours, "for-each-ref", "--contains", commit, "refs/remotes")
        )
        if path in before and not is_published:
            git(folder, "update-index", "--cacheinfo", POINTER_MODE, before[path], path)
        elif not (is_published and path in declared):
            git(folder, "update-index", "--force-remove", "--", path)
