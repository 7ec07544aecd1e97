"""Guard decisions on their way to DuckDB. A tool call only ever appends here."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from storage.home import Home

_OPEN_FILE = "decisions.jsonl"
_SEALED = ".sealed"


@contextmanager
def _locked_folder(home: Home, operation: int) -> Iterator[str]:
    folder = home.path("guard", "spool")
    descriptor = os.open(folder if os.path.isdir(folder) else home.folder("guard", "spool"), os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation)
        yield folder
    finally:
        os.close(descriptor)


def append(home: Home, record: dict[str, object]) -> None:
    # The first newline keeps this record apart from a line that a crash or a full disk left torn.
    line = f"\n{json.dumps(record)}\n".encode()
    with _locked_folder(home, fcntl.LOCK_SH) as folder:
        descriptor = os.open(f"{folder}/{_OPEN_FILE}", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            if os.write(descriptor, line) != len(line):
                raise OSError("the decision was written only in part")
        finally:
            os.close(descriptor)


def seal(home: Home) -> list[str]:
    """Sets the records so far aside, and returns every file that waits to be loaded. No writer has one open."""
    folder = home.path("guard", "spool")
    for _ in range(100 if os.path.exists(f"{folder}/{_OPEN_FILE}") else 0):
        try:
            with _locked_folder(home, fcntl.LOCK_EX | fcntl.LOCK_NB):
                os.rename(f"{folder}/{_OPEN_FILE}", f"{folder}/{time.time_ns()}-{os.getpid()}{_SEALED}")
            break
        except FileNotFoundError:
            break
        except BlockingIOError:
            time.sleep(0.01)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [f"{folder}/{name}" for name in sorted(names) if name.endswith(_SEALED)]
