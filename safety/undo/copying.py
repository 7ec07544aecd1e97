"""Puts files into the store within limits of size and time, and says why one is left out."""

import errno
import math
import os
import time
from collections.abc import Callable, Iterable, Mapping

from safety.undo.files import (
    TICK_SECONDS,
    back_up_database,
    has_open_log,
    is_database,
    look_at,
    main_file,
    pieces_of,
)
from safety.undo.listing import Listing
from storage.undo.objects import HELD
from storage.undo.records import Copy
from storage.undo.settings import MEGABYTE, Limits
from storage.undo.store import Store, Sweep

OUT_OF_TIME = "there was no time left to save it"
NO_ROOM = "it does not fit in undo.max_mb"
DISK_FULL = "the disk is full"
# A file this large is not copied again while every call changes it.
_BUSY_FILE_BYTES = 100 * MEGABYTE


class _OutOfTimeError(Exception):
    pass


def present(paths: Iterable[str]) -> list[Copy]:
    """Files of a megabyte or more go last, smallest first, which saves the most files in the time that there is."""
    found = map(look_at, dict.fromkeys(map(main_file, paths)))
    return sorted((copy for copy in found if copy.kind != "absent"), key=lambda copy: copy.size // MEGABYTE)


def with_room(copies: Iterable[Copy], limits: Limits, taken: int = 0) -> list[Copy]:
    """One point may take half of the store, so that it cannot push out all the others.

    Where other files have `taken` that, a little is left for the newest.
    """
    room = max(limits.max_mb * MEGABYTE // 2 - taken, limits.max_mb * MEGABYTE // 50)
    largest, fitted = limits.max_file_mb * MEGABYTE, []
    for copy in copies:
        if copy.size > largest:
            fitted.append(
                copy._replace(problem=f"it is larger than undo.max_file_mb, {limits.max_file_mb} MB")
            )
        elif copy.size > room:
            fitted.append(copy._replace(problem=NO_ROOM))
        else:
            fitted.append(copy)
            room -= copy.size
    return fitted


class Copier:
    def __init__(
        self,
        store: Store,
        still_working: Callable[[], None] = lambda: None,
        deadline: float = math.inf,
        most_bytes_held: int = 0,
        share_of_disk: float = 0.1,
    ) -> None:
        """`deadline` is on the monotonic clock. `share_of_disk` is how much of the free space one file may take."""
        self._share_of_disk = share_of_disk
        self._store, self._still_working = store, still_working
        self._deadline, self._cpu_deadline, self._most_bytes_held = deadline, math.inf, most_bytes_held
        self._done: dict[tuple[str, str], Copy] = {}
        # The new objects, with their sizes on disk.
        self.contents: dict[str, int] = {}
        # Whether a file was left for a later call to copy.
        self.has_put_off = False

    def limit_cpu(self, seconds: float) -> None:
        """Processor time, so that a busy machine saves as much as an idle one."""
        self._cpu_deadline = time.thread_time() + seconds

    def save(self, copies: Iterable[Copy], earlier: Mapping[str, Copy] = {}) -> list[Copy]:
        """`earlier` are copies, by path, that can stand again if their files have not changed."""
        return [self._saved(copy, earlier.get(copy.path)) if copy.kind == "file" else copy for copy in copies]

    def sweep(self, project: str, listing: Listing, limits: Limits) -> Sweep:
        """Saves a project's files, or only the changed ones if a watcher has heard all since the last sweep."""
        last, changed = self._store.latest_sweep(project), None
        if listing.watched_since and listing.watched_since == last.watched_since:
            changed = {*listing.changed, *map(main_file, listing.changed)}
            copies, paths = dict(last.copies), listing.changed
            for path in changed:
                copies.pop(path, None)
        else:
            copies, paths = dict(listing.left_out), [*listing.changed, *listing.paths]
        taken = sum(copy.size for copy in copies.values() if not copy.problem)
        saved = self.save(with_room(present(paths), limits, taken), last.copies)
        copies.update((copy.path, copy) for copy in saved)
        return Sweep(copies, None if self.has_put_off else listing.watched_since, changed)

    def _saved(self, copy: Copy, earlier: Copy | None) -> Copy:
        if copy.problem:
            return self._held(copy) or copy
        if earlier and earlier.stamp == copy.stamp and _is_reusable(earlier):
            return earlier
        is_busy = earlier and earlier.mtime_ns != copy.mtime_ns and copy.size > _BUSY_FILE_BYTES
        if is_busy and (held := self._held(copy)):
            self.has_put_off = True
            return held
        saved = self._copied(copy)
        return (self._held(copy) or saved) if saved.problem else saved

    def _copied(self, copy: Copy) -> Copy:
        key = copy.path, copy.stamp
        if same := self._done.get(key) or self._store.known_copy(*key):
            return same
        try:
            self._check_time()
            self._done[key] = saved = copy._replace(content=self._put(copy))
        except _OutOfTimeError:
            self.has_put_off = True
            return copy._replace(problem=OUT_OF_TIME)
        except FileNotFoundError:
            return copy._replace(problem="it went while it was being saved")
        except OSError as error:
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            return copy._replace(
                problem=DISK_FULL if is_full else f"it could not be copied ({error.strerror})"
            )
        return saved

    def _held(self, copy: Copy) -> Copy | None:
        """A link in place of a copy. Not on a disk so full that the file may be deleted for its room."""
        objects = self._store.objects
        if not MEGABYTE < copy.size <= self._most_bytes_held or copy.size > objects.free_bytes():
            return None
        if has_open_log(copy.path):
            return None
        if not copy.is_settled:  # A write in place must leave a time of its own.
            time.sleep(TICK_SECONDS)
        try:
            name = objects.hold(copy.path)
        except OSError:
            return None
        self.contents[name] = 0
        # Linking has changed its stamp.
        return look_at(copy.path)._replace(kind="file", content=name, is_settled=True)

    def _put(self, copy: Copy) -> str:
        if copy.size > MEGABYTE and copy.size > self._store.objects.free_bytes() * self._share_of_disk:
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
        if time.monotonic() > self._deadline or time.thread_time() > self._cpu_deadline:
            raise _OutOfTimeError


def _is_reusable(copy: Copy) -> bool:
    """A file that was only held is copied once it can be."""
    return copy.is_settled and not copy.problem and not copy.content.startswith(HELD)
