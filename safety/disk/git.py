"""Questions to git. None of them changes anything."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from safety.parse.marks import UNKNOWN

GIT_TIMEOUT_SECONDS = 3.0
# Git tries each against every entry of its index, so more would cost what they save.
MOST_PATHSPECS = 50

# Gives the outermost paths that may differ from a repository's last commit, or None if only git could tell.
KnownChanges = Callable[[str], list[str] | None]


class NoAnswerError(Exception):
    """What would be lost cannot be found out."""


class Change(NamedTuple):
    """A line of `git status`. `code` is its two letters, and a folder's `path` ends in a slash."""

    code: str
    path: str


def ask_git(folder: str, *args: str) -> str:
    import subprocess

    if UNKNOWN in folder + "".join(args):
        raise NoAnswerError("the command's target cannot be resolved")
    env = {
        name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "CONFIG" in name
    }
    env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
    command = ["git", "-C", folder, "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", *args]
    try:
        done = subprocess.run(
            command, capture_output=True, stdin=subprocess.DEVNULL, env=env, timeout=GIT_TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise NoAnswerError("git did not answer in time") from None
    except OSError:
        raise NoAnswerError("git could not be run") from None
    if done.returncode != 0:
        raise NoAnswerError("git could not answer there")
    return os.fsdecode(done.stdout)


def answer_or_empty(folder: str, *args: str) -> str:
    try:
        return ask_git(folder, *args).strip()
    except NoAnswerError:
        return ""


def status(repository: str, folder: str, pathspecs: Sequence[str], *options: str) -> list[Change]:
    """Pathspecs are relative to `folder`. The paths that come back are absolute."""
    lines = ask_git(folder, "status", "--porcelain", "-z", "--no-renames", *options, "--", *pathspecs)
    return [Change(line[:2], f"{repository}/{line[3:]}") for line in lines.split("\0") if line]


def literal_pathspecs(repository: str, paths: Iterable[str]) -> list[str]:
    return [f":(literal){os.path.relpath(path, repository)}" for path in paths]


def git_folder(repository: str) -> str:
    """In a linked worktree, `.git` is a file that names it."""
    folder = f"{repository}/.git"
    with suppress(OSError, ValueError), open(folder, encoding="utf-8") as pointer:
        return os.path.join(repository, pointer.readline(5000).removeprefix("gitdir:").strip())
    return folder


def index_bytes(repository: str) -> int:
    with suppress(OSError):
        return os.path.getsize(f"{git_folder(repository)}/index")
    return 0
