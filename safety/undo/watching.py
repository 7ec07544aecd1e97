"""Spares the resident a `git status` before every call, by hearing from the kernel which files have changed.

inotify reports a change before the call that made it returns, so reading its queue gives a list that is up to date.
It is Linux's own. Elsewhere, and whenever there is doubt, git is asked.
"""

import os
import sys
import threading
import time
from contextlib import suppress

from safety.undo.listing import MAX_PATHS, Listing, is_rebuildable
from storage.files import version_of

# A change made from another machine, or through a hard link, raises no event.
_TRUSTED_SECONDS = 60
_MOST_PROJECTS = 8
# Watches are a limited resource that the user's editor needs too.
_MOST_FOLDERS = 20_000


class Watchers:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_project: dict[str, _Watcher] = {}

    def listing(self, root: str) -> Listing:
        if sys.platform != "linux":
            return Listing.of_project(root)
        with self._lock:
            # Put last, as the one that was used most lately.
            watcher = self._by_project.pop(root) if root in self._by_project else _Watcher(root)
            self._by_project[root] = watcher
        return watcher.listing()

    def catch_up(self) -> None:
        """The slow part, for after the answer."""
        with self._lock:
            dropped = [self._by_project.pop(root) for root in list(self._by_project)[:-_MOST_PROJECTS]]
            kept = list(self._by_project.values())
        for watcher in dropped:
            watcher.close()
        for watcher in kept:
            watcher.cover()


class _Watcher:
    def __init__(self, root: str) -> None:
        from inotify_simple import INotify

        self._root, self._lock = root, threading.Lock()
        self._inotify: INotify | None = None
        self._folders: dict[int, str] = {}
        self._listing: Listing | None = None
        self._listed_at, self._git_version = 0.0, object()
        # Whether every folder is watched, and whether it was when the listing was made.
        self._covers_all = self._is_current = False
        with suppress(OSError):
            self._inotify = INotify(nonblocking=True)

    def listing(self) -> Listing:
        with self._lock:
            self._hear()
            is_fresh = time.monotonic() - self._listed_at < _TRUSTED_SECONDS
            if not (
                self._listing and self._is_current and is_fresh and self._git_version == self._git_state()
            ):
                self._list()
            assert self._listing
            return self._listing.snapshot()

    def _list(self) -> None:
        self._git_version, self._listed_at = self._git_state(), time.monotonic()
        self._listing = Listing.of_project(self._root)
        self._is_current = self._covers_all and not self._listing.problem

    def _git_state(self) -> object:
        """A reset or a commit changes what git could give back, and touches no working file."""
        folder = f"{self._root}/.git"
        with suppress(OSError, ValueError), open(folder, encoding="utf-8") as pointer:
            folder = os.path.join(self._root, pointer.readline(5000).removeprefix("gitdir:").strip())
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
            elif event.name == ".git" or is_rebuildable(path) or not self._listing:
                continue
            elif event.mask & flags.ISDIR:
                if event.mask & (flags.CREATE | flags.MOVED_TO):
                    self._covers_all = self._is_current = False
            elif event.mask & (flags.DELETE | flags.MOVED_FROM):
                self._listing.paths.pop(path, None)
            else:
                self._listing.paths[path] = None
                self._is_current &= event.name != ".gitignore" and len(self._listing.paths) < MAX_PATHS

    def cover(self) -> None:
        """Watches first and lists second, so that no change falls between the two."""
        with self._lock:
            if self._covers_all or not (self._inotify and self._listing) or self._listing.problem:
                return
            self._hear()
            try:
                self._folders = self._watch_all(self._listing.rebuildable)
            except OSError:
                self._stop()
                return
            self._covers_all = True
            self._list()

    def _watch_all(self, left_out: set[str]) -> dict[int, str]:
        from inotify_simple import flags

        changes = flags.CREATE | flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB | flags.DELETE
        moves = flags.MOVED_FROM | flags.MOVED_TO | flags.MOVE_SELF
        folders: dict[int, str] = {}
        pending = [self._root]
        while pending and self._inotify:
            if len(folders) > _MOST_FOLDERS:
                raise OSError("too many folders to watch")
            with suppress(FileNotFoundError, NotADirectoryError):
                folder = pending.pop()
                folders[self._inotify.add_watch(folder, changes | moves | flags.ONLYDIR)] = folder
                with os.scandir(folder) as entries:
                    inner = [e.path for e in entries if e.is_dir(follow_symlinks=False) and e.name != ".git"]
                pending += (path for path in inner if path not in left_out)
        return folders

    def _stop(self) -> None:
        if self._inotify:
            self._inotify.close()
        self._inotify, self._covers_all, self._is_current = None, False, False

    def close(self) -> None:
        with self._lock:
            self._stop()
