"""Guard decisions on their way to DuckDB, and calls on their way to novelty. A tool call only ever appends here."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from storage.home import Home

DECISIONS = "decisions"
DAMAGED = "damaged.log"
_SEALED = ".sealed"


@contextmanager
def _locked_folder(home: Home, operation: int) -> Iterator[None]:
    folder = home.path("guard", "spool")
    descriptor = os.open(folder if os.path.isdir(folder) else home.folder("guard", "spool"), os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)


def open_path(home: Home, name: str) -> str:
    return home.path("guard", "spool", f"{name}.jsonl")


def append(home: Home, record: dict[str, object], name: str = DECISIONS) -> None:
    # The first newline keeps this record apart from a line that a crash or a full disk left torn.
    line = f"\n{json.dumps(record)}\n".encode()
    with _locked_folder(home, fcntl.LOCK_SH):
        descriptor = os.open(open_path(home, name), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            if os.write(descriptor, line) != len(line):
                raise OSError("the decision was written only in part")
        finally:
            os.close(descriptor)


def seal(home: Home, name: str = DECISIONS) -> list[str]:
    """Sets the records so far aside, and returns every file that waits to be loaded. No writer has one open."""
    folder = home.path("guard", "spool")
    for _ in range(100 if os.path.exists(open_path(home, name)) else 0):
        try:
            with _locked_folder(home, fcntl.LOCK_EX | fcntl.LOCK_NB):
                os.rename(open_path(home, name), f"{folder}/{name}-{time.time_ns()}-{os.getpid()}{_SEALED}")
            break
        except FileNotFoundError:
            break
        except BlockingIOError:
            time.sleep(0.01)
    return sealed_files(home, name)


def sealed_files(home: Home, name: str) -> list[str]:
    folder = home.path("guard", "spool")
    files = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [f"{folder}/{file}" for file in files if file.startswith(name) and file.endswith(_SEALED)]


def last_damage(home: Home) -> float | None:
    """When a line that could not be read was last set aside."""
    path = home.path("guard", "spool", DAMAGED)
    return os.path.getmtime(path) if os.path.exists(path) else None
