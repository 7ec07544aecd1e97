"""Reads a file as it is now, without following a link or waiting on a pipe. A live SQLite database is read whole."""

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

from storage.undo.objects import PIECE_BYTES
from storage.undo.records import Copy, Kind

SQLITE_SIDECARS = ("-wal", "-journal", "-shm")
_SQLITE_HEADER = b"SQLite format 3\0"
_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFLNK: "link", stat.S_IFDIR: "folder"}
# Two changes within one tick of the file system's clock leave the same time. Some count in whole seconds.
_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000
TICK_SECONDS = _TICK_NS / 1e9
_LOCK_WAIT_SECONDS = 0.05


def look_at(path: str) -> Copy:
    """All but a file's content. A pipe, socket or device counts as absent."""
    try:
        found = os.lstat(path)
        kind = _KINDS.get(stat.S_IFMT(found.st_mode))
        target = os.readlink(path) if kind == "link" else ""
    except (FileNotFoundError, NotADirectoryError):
        kind = None
    except OSError as error:
        return Copy(path, "file", problem=f"it cannot be read ({error.strerror})")
    if kind is None:
        return Copy(path, "absent")
    mode, inode = stat.S_IMODE(found.st_mode), f"{found.st_dev}:{found.st_ino}"
    if kind == "folder":
        return Copy(path, kind, f"{inode} {mode}", mode)
    stamp, changed_ns = f"{inode} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}", found.st_ctime_ns
    # A commit to a live database changes only its log.
    if os.access(f"{path}-wal", os.F_OK):
        with suppress(OSError):
            log = os.stat(f"{path}-wal")
            if log.st_size:
                stamp, changed_ns = (
                    f"{stamp} {log.st_size} {log.st_mtime_ns}",
                    max(changed_ns, log.st_mtime_ns),
                )
    tick = _TICK_NS if changed_ns % 1_000_000_000 else _COARSE_TICK_NS
    is_settled = time.time_ns() - changed_ns > tick
    return Copy(path, kind, stamp, mode, found.st_mtime_ns, found.st_size, target, "", is_settled)


def pieces_of(path: str, between: Callable[[], None] = lambda: None) -> Iterator[bytes]:
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
        while piece := file.read(PIECE_BYTES):
            yield piece
            between()


def is_database(path: str) -> bool:
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    return False


def main_file(path: str) -> str:
    """A database's log is part of the database."""
    return base if path.endswith(SQLITE_SIDECARS) and is_database(base := path.rpartition("-")[0]) else path


def has_open_log(path: str) -> bool:
    """Whether this is a database whose own file is not the whole of it."""
    return any(look_at(path + ending).size for ending in ("-wal", "-journal")) and is_database(path)


def back_up_database(path: str, target: str, between: Callable[[], None]) -> None:
    """Copies one committed state. `between` is called while a writer's lock is waited for, and may raise."""
    import sqlite3
    from urllib.parse import quote

    address = f"file:{quote(os.fsencode(path))}?mode=ro"
    try:
        with (
            closing(sqlite3.connect(address, _LOCK_WAIT_SECONDS, uri=True)) as source,
            closing(sqlite3.connect(target)) as copy,
        ):
            copy.execute("PRAGMA synchronous = OFF")
            source.backup(
                copy, progress=lambda busy, *_: between() if busy != sqlite3.SQLITE_DONE else None, sleep=0.01
            )
    except sqlite3.Error as error:
        raise OSError(0, f"SQLite says: {error}") from None
