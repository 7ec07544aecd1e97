"""Questions about commits, and new ones, that need no checkout."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache

from world.git import (
    AGENT_EMAIL,
    GitError,
    git,
    git_paths,
    identity,
    is_ancestor,
    path_list,
    shared_git_folder,
    version,
)

PATHS_TO_FOLLOW, COMMITS_TO_TRY = 200, 20
_NOBODY = identity("A trial")


@lru_cache(256)
def conflicts(project: str, head: str, base: str, tip: str) -> list[str]:
    """The files in which the work would conflict with `head`."""
    if head == base:
        return []
    with objects_aside(project) as aside:
        return _merged_tree(project, head, [base], tip, aside)[1]


def merged(
    project: str, head: str, bases: list[str], tip: str, aside: Mapping[str, str] | None = None
) -> tuple[str, list[str]]:
    """A trial commit with the change from `bases` to `tip` made to `head`, and the files in conflict.

    It is `tip` itself where that has the same files, since the check's result there may be known.
    """
    if [head] == bases:
        return tip, []
    env = _NOBODY | dict(aside or {})
    tree, paths = _merged_tree(project, head, bases, tip, env)
    if tree == tree_of(project, tip):
        return tip, paths
    return git(project, "commit-tree", "-p", head, "-m", "Trial", tree, env=env), paths


def applied(project: str, head: str, old: str, new: str) -> tuple[str, list[str]]:
    """As `merged`, where `new` need not follow from `old`. So it also reverses a change."""
    change = git(project, "commit-tree", "-p", old, "-m", "Trial", f"{new}^{{tree}}", env=_NOBODY)
    return merged(project, head, [old], change)


def tree_of(project: str, commit: str) -> str:
    return git(project, "rev-parse", "--verify", f"{commit}^{{tree}}")


def holds(project: str, head: str, base: str, tip: str) -> bool:
    """Whether the work went into that history, be it merged, rebased or squashed, and whatever came after."""
    return landing(project, head, base, tip) is not None


def landing(project: str, head: str, base: str, tip: str) -> str | None:
    """The commit in that history from which on it holds the work."""
    if head == base:
        return None
    if is_ancestor(project, tip, head):
        return tip
    paths = git_paths(project, "diff-tree", "-r", "--name-only", base, tip)[:PATHS_TO_FOLLOW]
    since = ["--reverse", "--no-commit-header", "--format=%H %T", head, f"^{base}"]
    since += ["--", *(f":(top,literal){path}" for path in paths)]
    touching = git(project, "rev-list", "--first-parent", *since).splitlines()
    # What `accept` made names the agent, and is found also in a busy file, or behind the merge of a pull.
    ours = git(project, "rev-list", "--full-history", "--fixed-strings", f"--grep={AGENT_EMAIL}", *since)
    suspects = [*ours.splitlines()[:COMMITS_TO_TRY], *touching[:COMMITS_TO_TRY], *touching[-1:]]
    with objects_aside(project) as aside:
        for commit, tree in map(str.split, dict.fromkeys(suspects)):
            # Where it has landed, merging it again changes nothing.
            if _merged_tree(project, commit, [base], tip, aside) == (tree, []):
                return commit
    return None


@contextmanager
def objects_aside(project: str) -> Iterator[dict[str, str]]:
    """The variables under which what a trial writes stays out of the user's repository."""
    with tempfile.TemporaryDirectory() as objects:
        os.mkdir(f"{objects}/info")
        with open(f"{objects}/info/alternates", "wb") as file:
            file.write(os.fsencode(f"{shared_git_folder(project)}/objects\n"))
        yield _NOBODY | {"GIT_OBJECT_DIRECTORY": objects}


def _merged_tree(
    project: str, head: str, bases: list[str], tip: str, env: dict[str, str]
) -> tuple[str, list[str]]:
    """The tree, and the files in conflict. History has no say, so the merge does only what the diff shows."""
    top = git(project, "rev-parse", "--show-toplevel")
    parents = [word for base in bases for word in ("-p", base)]
    head = git(top, "commit-tree", *parents, "-m", "Trial", f"{head}^{{tree}}", env=env)
    if version() < (2, 38):
        return _merged_in_a_temp_folder(top, head, bases, tip, env)
    options = ["--write-tree", "--name-only", "--no-messages", "-z"]
    if not (answer := git(top, "merge-tree", *options, head, tip, env=env, or_exit=1)):
        raise GitError(f"the commit {tip} is no longer in {project}")
    tree, *paths = answer.split("\0")[:-1]
    return tree, paths


def _merged_in_a_temp_folder(
    top: str, head: str, bases: list[str], tip: str, env: dict[str, str]
) -> tuple[str, list[str]]:
    """For a git with no `merge-tree --write-tree`. It writes only the files that the merge changes."""
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(files := f"{folder}/files")
        env = env | {"GIT_DIR": git(top, "rev-parse", "--absolute-git-dir"), "GIT_WORK_TREE": files}
        env["GIT_INDEX_FILE"] = f"{folder}/index"
        git(files, "read-tree", head, env=env)
        git(files, "merge-recursive", *bases, "--", head, tip, env=env, or_exit=1)
        unmerged = git(files, "ls-files", "-z", "--unmerged", env=env).split("\0")[:-1]
        if paths := sorted({entry.partition("\t")[2] for entry in unmerged}):
            git(
                files,
                "update-index",
                "--remove",
                "--replace",
                "-z",
                "--stdin",
                env=env,
                stdin=path_list(paths),
            )
        return git(files, "write-tree", env=env), paths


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


def entry_for(project: str, text: str, mode: str = "100644") -> str:
    return f"{mode} blob {git(project, 'hash-object', '-w', '--stdin', stdin=text)}"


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
