"""Puts files into the store within limits of size and time, and says why one is left out."""

import errno
import math
import os
import time
from collections.abc import Callable, Iterable, Mapping

from safety.undo.files import back_up_database, has_open_log, is_database, look_at, main_file, pieces_of
from storage.undo.records import Copy
from storage.undo.settings import MEGABYTE, Limits
from storage.undo.store import Store

OUT_OF_TIME = "there was no time left to save it"
NO_ROOM = "it does not fit in undo.max_mb"
DISK_FULL = "the disk is full"
# Undo must never be what fills the disk.
_SHARE_OF_FREE_SPACE = 0.1


class _OutOfTimeError(Exception):
    pass


def size_problem(copy: Copy, limits: Limits) -> str:
    is_too_large = copy.size > limits.max_file_mb * MEGABYTE
    return f"it is larger than undo.max_file_mb, {limits.max_file_mb} MB" if is_too_large else ""


def present(paths: Iterable[str]) -> list[Copy]:
    """Smallest first, which saves the most files in the time that there is."""
    found = map(look_at, dict.fromkeys(map(main_file, paths)))
    return sorted((copy for copy in found if copy.kind != "absent"), key=lambda copy: copy.size)


def with_room(copies: Iterable[Copy], limits: Limits) -> list[Copy]:
    """One point may take half of the store, so that it cannot push out all the others."""
    room, fitted = limits.max_mb * MEGABYTE // 2, []
    for copy in copies:
        problem = copy.problem or size_problem(copy, limits) or (NO_ROOM if copy.size > room else "")
        room -= 0 if problem else copy.size
        fitted.append(copy._replace(problem=problem) if problem else copy)
    return fitted


class Copier:
    def __init__(self, store: Store, still_working: Callable[[], None] = lambda: None) -> None:
        self._store, self._still_working = store, still_working
        self._deadline = math.inf
        self._done: dict[tuple[str, str], Copy] = {}
        # The new objects, with their sizes on disk.
        self.contents: dict[str, int] = {}

    def save(
        self, copies: Iterable[Copy], seconds: float = math.inf, earlier: Iterable[Copy] = ()
    ) -> list[Copy]:
        """`earlier` are copies that can stand again if their files have not changed."""
        self._deadline = time.monotonic() + seconds
        known = {(copy.path, copy.stamp): copy for copy in earlier if copy.is_settled and not copy.problem}
        return [copy if copy.kind != "file" or copy.problem else self._saved(copy, known) for copy in copies]

    def _saved(self, copy: Copy, known: Mapping[tuple[str, str], Copy]) -> Copy:
        key = copy.path, copy.stamp
        if same := known.get(key) or self._done.get(key) or self._store.known_copy(*key):
            return same
        try:
            self._check_time()
            self._done[key] = saved = copy._replace(content=self._put(copy))
        except _OutOfTimeError:
            return copy._replace(problem=OUT_OF_TIME)
        except FileNotFoundError:
            return copy._replace(problem="it went while it was being saved")
        except OSError as error:
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            return copy._replace(
                problem=DISK_FULL if is_full else f"it could not be copied ({error.strerror})"
            )
        return saved

    def _put(self, copy: Copy) -> str:
        if copy.size > MEGABYTE and copy.size > self._store.objects.free_bytes() * _SHARE_OF_FREE_SPACE:
            raise OSError(errno.ENOSPC, DISK_FULL)
        if not has_open_log(copy.path):
            digest = self._put_file(copy.path, copy.size)
            # A database that was written to meanwhile is torn.
            is_unchanged = look_at(copy.path).stamp == copy.stamp and not has_open_log(copy.path)
            if is_unchanged or not is_database(copy.path):
                return digest
        draft = self._store.objects.new_draft()
        try:
            back_up_database(copy.path, draft, self._check_time)
            return self._put_file(draft, os.path.getsize(draft))
        finally:
            os.unlink(draft)

    def _put_file(self, path: str, size: int) -> str:
        digest, written = self._store.objects.put(pieces_of(path, self._check_time), size)
        self.contents[digest] = written
        return digest

    def _check_time(self) -> None:
        self._still_working()
        if time.monotonic() > self._deadline:
            raise _OutOfTimeError
