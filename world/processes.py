"""Runs programs so that their whole process tree can be ended, and ends by itself if we die.

Each program runs under a keeper (`world.keeper`) that holds one end of a pipe, the lifeline. The pipe closes
when we ask or when we are killed, and the keeper then ends the tree. Every process in the tree also carries a
tag in its environment, which finds it even when the keeper is gone too.
"""

import hashlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Literal

import psutil

from storage.home import Home

GRACE_SECONDS = 5
MAX_OUTPUT_BYTES = 2_000_000
_MAX_WRITTEN_BYTES = 100 * MAX_OUTPUT_BYTES
FOLLOW_SECONDS = 1
Stream = IO[bytes] | int
Ending = Literal["exited", "timed-out", "stopped", "flooded", "capped"]
# Is given the lines that are new, and whether the program still runs. Returns whether to end it.
Follower = Callable[[str, bool], bool]


def python_module(module: str, *arguments: str) -> list[str]:
    """Isolated, so that a `tasks.py` in the working folder or on PYTHONPATH is never imported."""
    return [sys.executable, "-I", "-m", module, *arguments]


def tree_tag(home: Home, name: str) -> str:
    """The name of a variable, not its value, so that a tree within a tree carries both tags."""
    return f"INTRUSIVE_TREE_{hashlib.sha256(os.fsencode(f'{home.root}:{name}')).hexdigest()[:16]}"


def end_tree(tag: str, also: Callable[[], Iterable[psutil.Process]] = tuple) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    asked: set[psutil.Process] = set()
    while members := {process for process in (*_tagged(tag), *also()) if _is_alive(process)}:
        overdue = time.monotonic() - deadline
        if overdue > GRACE_SECONDS:
            return  # What is left belongs to another user, or is stuck in the kernel.
        for process in members if overdue > 0 else members - asked:
            with suppress(psutil.Error):
                process.kill() if overdue > 0 else process.terminate()
        asked |= members
        time.sleep(0.05)


def _tagged(tag: str) -> list[psutil.Process]:
    return [process for process in psutil.process_iter(["environ"]) if tag in (process.info["environ"] or ())]


def in_session(leader: int) -> list[psutil.Process]:
    """Every process group that a keeper's program started. macOS hides the tag of a system program such as sh."""
    found = []
    for process in psutil.process_iter():
        with suppress(OSError):
            found += [process] if os.getsid(process.pid) == leader else []
    return found


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.pid != os.getpid() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Tree:
    """A program and everything that it starts."""

    def __init__(
        self,
        argv: Sequence[str],
        *,
        tag: str,
        cwd: str,
        env: Mapping[str, str],
        stdout: Stream,
        stderr: Stream = subprocess.STDOUT,
        stdin: Stream = subprocess.DEVNULL,
    ) -> None:
        self._tag = tag
        their_end, our_end = os.pipe()
        self._lifeline = os.fdopen(our_end, "wb")
        try:
            self._keeper = subprocess.Popen(
                python_module("world.keeper", str(their_end), tag, *argv),
                cwd=cwd,
                env=env,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=[their_end],
                start_new_session=True,
            )
        finally:
            os.close(their_end)

    def exit_code(self) -> int | None:
        return self._keeper.poll()

    def wait(self, seconds: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._keeper.wait(seconds)

    def end(self) -> int:
        self._lifeline.close()
        self.wait(3 * GRACE_SECONDS)
        self._keeper.kill()
        exit_code, leader = self._keeper.wait(), self._keeper.pid
        # The keeper's number is given out again only once its session is empty.
        end_tree(self._tag, also=lambda: [] if psutil.pid_exists(leader) else in_session(leader))
        return exit_code


@dataclass(frozen=True)
class Finished:
    ending: Ending
    exit_code: int
    stdout: str
    stderr: str
    seconds: float
    # The start of stdout was dropped.
    is_cut: bool = False

    @property
    def succeeded(self) -> bool:
        return (self.ending, self.exit_code) == ("exited", 0)


class _Feed:
    """Hands a growing file to a follower in whole lines, so that it sees what is too long to keep."""

    def __init__(self, file: IO[bytes], follower: Follower) -> None:
        self._file, self._follower = file, follower
        self._read, self._begun, self._due = 0, b"", time.monotonic() + FOLLOW_SECONDS

    def asks_to_end(self) -> bool:
        if time.monotonic() < self._due:
            return False
        self._due = time.monotonic() + FOLLOW_SECONDS
        return self._pass_on(is_running=True)

    def finish(self) -> None:
        self._pass_on(is_running=False)
        if self._begun:
            self._follower(f"{self._begun.decode(errors='replace')}\n", False)

    def _pass_on(self, *, is_running: bool) -> bool:
        """Even with nothing new, as a follower may have other sources."""
        size = _size(self._file)
        while True:
            # The program writes at the file's own position, which must not move.
            chunk = os.pread(self._file.fileno(), MAX_OUTPUT_BYTES, self._read)
            self._read += len(chunk)
            lines, newline, self._begun = (self._begun + chunk).rpartition(b"\n")
            should_end = self._follower((lines + newline).decode(errors="replace"), is_running)
            if should_end or not chunk or self._read >= size:
                return should_end


def run_to_end(
    argv: Sequence[str],
    *,
    tag: str,
    cwd: str,
    env: Mapping[str, str],
    timeout_seconds: float,
    stdin: str = "",
    should_stop: Callable[[], bool] = lambda: False,
    follower: Follower | None = None,
) -> Finished:
    """Keeps the end of each output. Files stand in for pipes, which a stray child could hold open."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin.encode())
        given.seek(0)
        started = time.monotonic()
        tree = Tree(argv, tag=tag, cwd=cwd, env=env, stdin=given, stdout=out, stderr=err)
        ending: Ending = "exited"
        feed = _Feed(out, follower) if follower else None
        try:
            while ending == "exited" and tree.exit_code() is None:
                if time.monotonic() - started > timeout_seconds:
                    ending = "timed-out"
                elif should_stop():
                    ending = "stopped"
                elif _size(out) + _size(err) > _MAX_WRITTEN_BYTES:
                    ending = "flooded"
                elif feed and feed.asks_to_end() and tree.exit_code() is None:
                    ending = "capped"
                else:
                    tree.wait(0.05)
        finally:
            exit_code = tree.end()
        seconds = time.monotonic() - started
        if feed:
            feed.finish()
        return Finished(ending, exit_code, _tail(out), _tail(err), seconds, _size(out) > MAX_OUTPUT_BYTES)


def run_at_terminal(argv: Sequence[str], cwd: str, env: Mapping[str, str], _seconds: float) -> Finished:
    """With our own input and output, for as long as the user likes. Ctrl-C is left to the program."""
    started, handler = time.monotonic(), signal.signal(signal.SIGINT, lambda *_: None)
    try:
        code = subprocess.run(argv, cwd=cwd, env=env).returncode
    finally:
        signal.signal(signal.SIGINT, handler)
    return Finished("exited", code if code >= 0 else 128 - code, "", "", time.monotonic() - started)


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, _size(file) - MAX_OUTPUT_BYTES))
    return file.read().decode(errors="replace")


def megabytes_of_tree(pid: int) -> float:
    """Resident memory, so pages that the processes share count once for each."""
    total = 0
    with suppress(psutil.Error):
        for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            with suppress(psutil.Error):
                total += process.memory_info().rss
    return total / 1e6
