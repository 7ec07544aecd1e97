"""Fast-forwards the user's checkout, all or nothing.

Git writes file by file, and leaves them if it is ended. So it runs where no signal to us reaches it, and a journal
lets the next command take back what a killed git wrote.
"""

import fcntl
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from storage.files import write_atomically
from storage.home import Home
from world.git import git, git_command, git_environment, git_paths, head_of, path_list, refusal
from world.workspaces.loose_files import version_of

LOCKING_SECONDS = 60
_JOURNAL = "accepting.json"
_OPTIONS = "--quiet --ff-only --no-squash --no-autostash --no-overwrite-ignore --no-verify-signatures"


def fast_forward(home: Home, project: str, commit: str) -> None:
    """Unlike a real merge, it accepts unrelated staged edits."""
    top = git(project, "rev-parse", "--show-toplevel")
    with _locked(home) as held, tempfile.TemporaryFile() as output:
        _take_back(home)
        before = head_of(top)
        paths = git_paths(top, "diff-tree", "-r", "--name-only", before, commit)
        journal = {"top": top, "before": before, "after": commit}
        versions = {path: version_of(f"{top}/{path}") for path in paths}
        write_atomically(home.path(_JOURNAL), json.dumps(journal | {"versions": versions}))
        # Git holds the lock too, so nothing is taken back while it outlives us.
        exit_code = subprocess.Popen(
            git_command(top, "merge", *_OPTIONS.split(), commit),
            env=git_environment(),
            stdin=held,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ).wait()
        _take_back(home, was_killed=exit_code < 0)
        if head_of(top) != commit:
            output.seek(0)
            raise refusal("merge", output.read() or f"it ended with {exit_code}".encode())


def recover(home: Home) -> None:
    """After a kill."""
    if os.path.exists(home.path(_JOURNAL)):
        with _locked(home):
            _take_back(home)


@contextmanager
def _locked(home: Home) -> Iterator[IO[bytes]]:
    with open(home.runtime_file("advancing.lock"), "a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def _take_back(home: Home, *, was_killed: bool = True) -> None:
    """Restores the files that git wrote, unless it got as far as moving the branch."""
    if not (file := Path(home.path(_JOURNAL))).exists():
        return
    journal = json.loads(file.read_bytes())
    top, before = journal["top"], journal["before"]
    if os.path.isdir(top) and head_of(top) == before:
        touched = [path for path, was in journal["versions"].items() if version_of(f"{top}/{path}") != was]
        lock = Path(top, git(top, "rev-parse", "--git-path", "index.lock"))
        with suppress(FileNotFoundError):
            # An earlier or a much later lock is another git's.
            if was_killed and 0 <= lock.stat().st_mtime - file.stat().st_mtime < LOCKING_SECONDS:
                lock.unlink()
        if written := _written_by_git(top, journal["after"], touched):
            _restore(top, before, written)
    file.unlink()


def _written_by_git(top: str, commit: str, touched: list[str]) -> list[str]:
    """Those that are as in the commit, or gone, or still empty. The user has edited the others since."""
    if not touched:
        return []
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        git(top, "read-tree", commit, env=index)
        git(top, "update-index", "-q", "--ignore-submodules", "--refresh", env=index)
        same = set(git(top, "ls-files", "-z", env=index).split("\0"))
        same -= set(git(top, "diff-files", "-z", "--name-only", env=index).split("\0"))
    return [
        path
        for path in touched
        if path in same or not version_of(file := f"{top}/{path}") or not os.lstat(file).st_size
    ]


def _restore(top: str, commit: str, paths: list[str]) -> None:
    # Git removes only a file that it tracks.
    present = [path for path in paths if version_of(f"{top}/{path}")]
    git(top, "update-index", "--add", "--replace", "-z", "--stdin", stdin=path_list(present))
    known = {*present, *git_paths(top, "ls-tree", "-r", "--name-only", commit)}
    if names := path_list(f":(literal){path}" for path in paths if path in known):
        listing = ["--pathspec-from-file=-", "--pathspec-file-nul"]
        git(top, "restore", f"--source={commit}", "--staged", "--worktree", *listing, stdin=names)
