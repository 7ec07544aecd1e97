"""Questions about commits, and new ones, that need no checkout."""

import os
import tempfile
from collections.abc import Mapping
from functools import lru_cache

from world.git import AGENT_EMAIL, GitError, git, git_paths, identity, is_ancestor, shared_git_folder

PATHS_TO_FOLLOW, COMMITS_TO_TRY = 200, 20
_NOBODY = identity("A trial")


@lru_cache(256)
def conflicts(project: str, head: str, base: str, tip: str) -> list[str]:
    """The files in which the work would conflict with `head`."""
    return [] if head == base else _merged(project, head, base, tip)[1]


def holds(project: str, head: str, base: str, tip: str) -> bool:
    """Whether the work went into that history, be it merged, rebased or squashed, and whatever came after."""
    if head == base:
        return False
    if is_ancestor(project, tip, head):
        return True
    paths = git_paths(project, "diff-tree", "-r", "--name-only", base, tip)[:PATHS_TO_FOLLOW]
    since = ["--first-parent", "--reverse", "--format=%H %T", head, f"^{base}"]
    touching = git(project, "log", *since, "--", *(f":(top,literal){path}" for path in paths)).splitlines()
    # Where it has landed, merging it again changes nothing.
    suspects = map(str.split, dict.fromkeys([*touching[:COMMITS_TO_TRY], *touching[-1:]]))
    return any(_merged(project, commit, base, tip) == (tree, []) for commit, tree in suspects)


def _merged(project: str, head: str, base: str, tip: str) -> tuple[str, list[str]]:
    """The tree, and the files in conflict. It needs git 2.38."""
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
    tree, *paths = answer.split("\0")[:-1]
    return tree, paths


def recent_subjects(project: str, commit: str) -> list[str]:
    """Of the team's own commits."""
    rows = git(project, "log", "--no-merges", "-40", "--format=%ae %s", commit, "--").split("\n")
    return [
        subject[:100] for author, _, subject in (row.partition(" ") for row in rows) if author != AGENT_EMAIL
    ][:8]


def files_in(project: str, commit: str) -> dict[str, str]:
    """By path from the top of the repository, each file's mode and content id."""
    entries = (entry.split("\t", 1) for entry in git_paths(project, "ls-tree", "-r", "--full-tree", commit))
    return {path: facts for facts, path in entries}


def text_of(project: str, entry: str) -> str:
    return git(project, "cat-file", "blob", entry.split()[2]) + "\n"


def texts_of(project: str, entries: list[str]) -> list[str]:
    """As `text_of`, for many at once."""
    asked = "".join(f"{entry.split()[2]}\n" for entry in entries)
    printed, texts, at = os.fsencode(git(project, "cat-file", "--batch", stdin=asked)), [], 0
    for _ in entries:
        start = printed.index(b"\n", at) + 1
        at = start + int(printed[at:start].split()[2]) + 1
        texts.append(os.fsdecode(printed[start : at - 1]))
    return texts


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
