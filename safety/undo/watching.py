"""Spares the resident a `git status` before every call, by hearing from the kernel which files have changed.

inotify reports a change before the call that made it returns, so reading its queue gives a list that is up to date.
It is Linux's own. Elsewhere, and whenever there is doubt, git is asked.
"""

import math
import os
import sys
import threading
import time
from contextlib import suppress

from safety.disk.git import git_folder
from safety.undo.listing import MOST_PATHS_NOTED, Listing, changed_at, list_project
from storage.files import version_of
from storage.undo.records import REBUILDABLE, Copy

# A change made from another machine, or through a hard link, raises no event.
_TRUSTED_SECONDS = 60
# A list this old is made again between calls, where nobody waits for it.
_RENEWED_SECONDS = 20
_CLOCK_SLACK_SECONDS = 2
# This many unsaved files are checked at every call, for a change that raised no event.
_MOST_PATHS_CHECKED = 100
_MOST_PROJECTS = 8
# Watches are a limited resource that the user's editor needs too.
_MOST_FOLDERS = 20_000


class Watchers:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_project: dict[str, _Watcher] = {}

    def listing(self, root: str) -> Listing:
        if sys.platform != "linux":
            return list_project(root)
        with self._lock:
            # Put last, as the one that was used most lately.
            watcher = self._by_project.pop(root) if root in self._by_project else _Watcher(root)
            self._by_project[root] = watcher
        return watcher.listing()

    def heard(self, root: str) -> Listing | None:
        """The listing, if it is known without asking git."""
        watcher = self._by_project.get(root)
        return watcher.heard() if watcher else None

    def catch_up(self) -> None:
        """The slow part, for after the answer."""
        with self._lock:
            dropped = [self._by_project.pop(root) for root in list(self._by_project)[:-_MOST_PROJECTS]]
            in_use = list(self._by_project.values())[-1:]
        for watcher in dropped:
            watcher.close()
        for watcher in in_use:
            watcher.renew()


class _Watcher:
    def __init__(self, root: str) -> None:
        from inotify_simple import INotify

        self._root, self._lock, self._renewing = root, threading.Lock(), threading.Lock()
        self._inotify: INotify | None = None
        self._folders: dict[int, str] = {}
        self._listing: Listing | None = None
        # Whether each path is there, for those that have changed since the listing.
        self._changed: dict[str, bool] = {}
        self._listed_at, self._git_version = 0.0, object()
        # Whether every folder is watched, and whether it was when the listing was made.
        self._covers_all = self._is_current = False
        with suppress(OSError):
            self._inotify = INotify(nonblocking=True)

    def listing(self) -> Listing:
        with self._lock:
            if not self._is_good_for(_TRUSTED_SECONDS):
                self._list()
            return self._with_changes()

    def heard(self) -> Listing | None:
        with self._lock:
            return self._with_changes() if self._is_good_for(_TRUSTED_SECONDS) else None

    def _with_changes(self) -> Listing:
        """Its `missing` has some that git never had, which does no harm."""
        assert self._listing
        gone = {path for path, is_there in self._changed.items() if not is_there}
        since = (self._listing.watched_since or math.inf) - _CLOCK_SLACK_SECONDS
        unheard = [path for path in self._listing.paths[:_MOST_PATHS_CHECKED] if changed_at(path) > since]
        return self._listing._replace(
            missing=(self._listing.missing - self._changed.keys()) | gone,
            changed=[*reversed(self._changed), *unheard],
        )

    def _is_good_for(self, seconds: float) -> bool:
        self._hear()
        is_fresh = time.monotonic() - self._listed_at < seconds
        is_short = len(self._changed) <= MOST_PATHS_NOTED
        return self._is_current and is_fresh and is_short and self._git_version == self._git_state()

    def _list(self) -> None:
        self._git_version, self._listed_at = self._git_state(), time.monotonic()
        started_at, listing = time.time(), list_project(self._root)
        if self._covers_all:
            listing = listing._replace(watched_since=started_at)
        self._listing, self._changed = listing, {}
        self._is_current = self._covers_all

    def _git_state(self) -> object:
        """A reset or a commit changes what git could give back, and touches no working file."""
        folder = git_folder(self._root)
        return [version_of(f"{folder}/{name}") for name in ("index", "HEAD", "logs/HEAD")]

    def _hear(self) -> None:
        from inotify_simple import flags

        for event in self._inotify.read(timeout=0) if self._inotify else ():
            path = f"{self._folders.get(event.wd)}/{event.name}"
            if event.mask & flags.Q_OVERFLOW:
                self._covers_all = self._is_current = False
            elif event.wd not in self._folders:  # It has been moved away, or is now left out.
                continue
            elif event.mask & flags.MOVE_SELF:
                self._covers_all = self._is_current = False
            elif event.mask & flags.IGNORED:
                self._covers_all &= self._folders.pop(event.wd) != self._root
                self._is_current &= self._covers_all
            elif event.name == ".git":
                self._is_current = False
            elif event.mask & flags.ISDIR and event.mask & (flags.CREATE | flags.MOVED_TO):
                self._covers_all = self._is_current = False
                self._changed[path] = True
            elif self._listing and path not in self._listing.left_out:
                self._changed[path] = not event.mask & (flags.DELETE | flags.MOVED_FROM)
                self._is_current &= event.name != ".gitignore"

    def renew(self) -> None:
        with self._lock:
            if not (self._inotify and self._listing) or self._is_good_for(_RENEWED_SECONDS):
                return
            if not self._is_good_for(_TRUSTED_SECONDS):
                self._watch_and_list()
                return
            old, started_at = self._listing, time.monotonic()
        # The list is only old, so calls go on using it while we look for changes that raised no event.
        if self._renewing.acquire(blocking=False):
            try:
                since = time.time() - (started_at - self._listed_at) - _CLOCK_SLACK_SECONDS
                unheard = [path for path in list_project(self._root).paths if changed_at(path) > since]
                with self._lock:
                    if self._listing is old:
                        self._changed = dict.fromkeys(unheard, True) | self._changed
                        self._listed_at = started_at
            finally:
                self._renewing.release()

    def _watch_and_list(self) -> None:
        """In that order, so that no change falls between the two."""
        if not self._covers_all:
            if self._changed:  # A new folder may be a cache, which needs no watching.
                self._list()
            try:
                self._folders = self._watch_all(self._listing.left_out if self._listing else {})
            except OSError:
                self._stop()
                return
            self._covers_all = True
        self._list()

    def _watch_all(self, left_out: dict[str, Copy]) -> dict[int, str]:
        from inotify_simple import flags

        changes = flags.CREATE | flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB | flags.DELETE
        moves = flags.MOVED_FROM | flags.MOVED_TO | flags.MOVE_SELF
        folders: dict[int, str] = {}
        pending = [self._root]
        skipped = {path for path, copy in left_out.items() if copy.problem == REBUILDABLE}
        while pending and self._inotify:
            if len(folders) > _MOST_FOLDERS:
                raise OSError("too many folders to watch")
            with suppress(FileNotFoundError, NotADirectoryError):
                folder = pending.pop()
                folders[self._inotify.add_watch(folder, changes | moves | flags.ONLYDIR)] = folder
                with os.scandir(folder) as entries:
                    inner = [e.path for e in entries if e.is_dir(follow_symlinks=False) and e.name != ".git"]
                pending += (path for path in inner if path not in skipped)
        return folders

    def _stop(self) -> None:
        if self._inotify:
            self._inotify.close()
        self._inotify, self._covers_all, self._is_current = None, False, False

    def close(self) -> None:
        with self._lock:
            self._stop()
