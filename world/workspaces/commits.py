"""Questions about commits, and new ones, that need no checkout."""

import os
import tempfile
from collections.abc import Mapping
from functools import lru_cache

from world.git import GitError, git, git_paths, identity, is_ancestor, shared_git_folder

_NOBODY = identity("A trial")


def branch_of(project: str) -> str:
    """The one that is checked out, which is where accepted work goes."""
    if not os.path.isdir(project):
        raise GitError(f"{project} is gone. Put it back, or leave a symbolic link to its new place.")
    if not (ref := git(project, "symbolic-ref", "--quiet", "HEAD", or_exit=1)):
        raise GitError(f"{project} is not on a branch. Switch to the one that should get the work.")
    return ref.removeprefix("refs/heads/")


def fast_forward(project: str, commit: str) -> None:
    """Unlike a real merge, this accepts unrelated staged edits, and is all or nothing."""
    options = [
        "--ff-only",
        "--no-squash",
        "--no-autostash",
        "--no-overwrite-ignore",
        "--no-verify-signatures",
    ]
    git(project, "merge", *options, commit)


@lru_cache(256)
def conflicts(project: str, head: str, base: str, tip: str) -> list[str]:
    """The files in which the work would conflict with `head`. It needs git 2.38."""
    if head == base:
        return []
    with tempfile.TemporaryDirectory() as objects:
        # What the trial writes goes there, and not into the user's repository.
        os.mkdir(f"{objects}/info")
        with open(f"{objects}/info/alternates", "wb") as file:
            file.write(os.fsencode(f"{shared_git_folder(project)}/objects\n"))
        aside = _NOBODY | {"GIT_OBJECT_DIRECTORY": objects}
        if not is_ancestor(project, base, head):
            head = git(project, "commit-tree", "-p", base, "-m", "Trial", f"{head}^{{tree}}", env=aside)
        top = git(project, "rev-parse", "--show-toplevel")
        options = ["--write-tree", "--name-only", "--no-messages", "-z"]
        answer = git(top, "merge-tree", *options, head, tip, env=aside, or_exit=1)
    if not answer:
        raise GitError(f"the commit {tip} is no longer in {project}")
    return answer.split("\0")[1:-1]


def files_in(project: str, commit: str) -> dict[str, str]:
    """By path from the top of the repository, each file's mode and content id."""
    entries = (entry.split("\t", 1) for entry in git_paths(project, "ls-tree", "-r", "--full-tree", commit))
    return {path: facts for facts, path in entries}


def text_of(project: str, entry: str) -> str:
    return git(project, "cat-file", "blob", entry.split()[2]) + "\n"


def entry_for(project: str, text: str) -> str:
    return f"100644 blob {git(project, 'hash-object', '-w', '--stdin', stdin=text)}"


def with_files(project: str, commit: str, files: Mapping[str, str | None]) -> str:
    """A commit on top of that one, on no branch. Each file is an entry as in `files_in`, or None to remove it."""
    top, absent = git(project, "rev-parse", "--show-toplevel"), f"0 blob {'0' * len(commit)}"
    listing = "".join(f"{entry or absent}\t{path}\0" for path, entry in files.items())
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        git(top, "read-tree", commit, env=index)
        git(top, "update-index", "-z", "--index-info", env=index, stdin=listing)
        tree = git(top, "write-tree", env=index)
    return git(top, "commit-tree", "-p", commit, "-m", "Trial", tree, env=_NOBODY)
