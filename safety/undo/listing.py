"""Finds what git could not give back: modified, untracked and ignored files, less what can be rebuilt."""

import heapq
import math
import os
import re
from collections.abc import Iterable, Sequence
from itertools import chain, count, islice
from typing import NamedTuple

from safety.disk.git import Change, NoAnswerError, answer_or_empty, status
from safety.disk.places import BUILD_FOLDERS, BUILD_FOLDERS_IF_IGNORED, is_cache, repository_of, with_folders
from storage.undo.records import REBUILDABLE, Copy

MAX_PATHS = 20_000
# How many names are read in all, to choose those from.
_MOST_NAMES_READ = 200_000
# A longer list may not be saved in one call, so its order matters.
_LONG_LIST = 1000
# Past this, a list of paths is replaced by that of their folders.
MOST_PATHS_NOTED = 200
_MODIFIED, _UNTRACKED, _IGNORED = range(3)
# `out` holds the results of experiments as often as those of a compiler.
_REBUILT_IF_IGNORED = (BUILD_FOLDERS | BUILD_FOLDERS_IF_IGNORED) - {"out"}
_PACKAGES = r"(.*)/(?:lib(?:64)?/[^/]+|Lib)/site-packages"
_STATUS_OPTIONS = "--untracked-files=normal", "--ignored=matching", "--ignore-submodules=none"


class Listing(NamedTuple):
    # Those that matter most come first.
    paths: list[str]
    # By path: what is not looked into, or not all of it, with the reason.
    left_out: dict[str, Copy]
    # Committed files and folders that are gone.
    missing: set[str]
    # Why the list is not whole.
    problem: str = ""
    # Only from a watcher: the paths that have changed since the list was made.
    changed: Sequence[str] = ()
    # When that was, on the wall clock. None unless every change since is heard.
    watched_since: float | None = None


def list_project(root: str) -> Listing:
    walk = _Walk(trusts_git=True)
    walk.enter(root, _UNTRACKED, 1)
    return walk.finish()


def list_folder(folder: str, *, takes_history: bool) -> Listing:
    """A repository that goes with the folder can give nothing back, so `takes_history` lists all of it."""
    walk, repository = _Walk(trusts_git=not takes_history), repository_of(os.path.dirname(folder))
    if repository and "/.git/" not in f"{folder}/" and not os.path.exists(f"{folder}/.git"):
        walk.ask_git(repository, folder)
    else:
        walk.queue([folder], _UNTRACKED, 1)
    return walk.finish()


class _Walk:
    """Takes modified files first and ignored ones last, and among equals those with the least `crowding`.

    That is the product of the sizes of the folders on the way to a path, so a huge tree cannot push out a small one.
    """

    def __init__(self, *, trusts_git: bool) -> None:
        self._trusts_git = trusts_git
        self._paths: list[str] = []
        self._left_out: dict[str, Copy] = {}
        self._missing: list[str] = []
        # Folders that were not listed whole.
        self._cut: set[str] = set()
        self._problem, self._names_read, self._order = "", 0, count()
        self._pending: list[tuple[int, int, int, list[str]]] = []

    def queue(self, paths: list[str], tier: int, crowding: int) -> None:
        heapq.heappush(self._pending, (tier, crowding, next(self._order), paths))

    def ask_git(self, repository: str, folder: str) -> None:
        try:
            scope = os.path.relpath(folder, repository)
            changes = status(repository, repository, [f":(literal){scope}"], *_STATUS_OPTIONS)
        except NoAnswerError:
            self._read(folder, _UNTRACKED, 1, skipped=".git")
            return
        changes = list(dict.fromkeys(changes + _overlooked(repository, scope)))
        untracked = {path.rstrip("/") for code, path in changes if code == "??"}
        for code, path in changes:
            if code == "!!" and not untracked.isdisjoint(with_folders(path)):
                continue  # The walk of the untracked folder around it decides.
            # For a folder inside an untracked or ignored one, git names the outer one.
            entry = max(path.rstrip("/"), folder, key=len)
            # `data/target` is not build output because `data` is ignored.
            if code == "!!" and entry == path.rstrip("/") and _is_build_folder(entry):
                self._left_out[entry] = rebuildable(entry)
            elif code in ("??", "!!") or os.path.isdir(entry):
                self.queue([entry], _IGNORED if code == "!!" else _UNTRACKED, 1)
            elif os.path.lexists(entry):
                self._paths.append(entry)
            else:
                self._missing.append(entry)

    def enter(self, folder: str, tier: int, crowding: int) -> None:
        if self._trusts_git and os.path.exists(f"{folder}/.git"):
            self.ask_git(folder, folder)
        else:
            self._read(folder, tier, crowding)

    def _read(self, folder: str, tier: int, crowding: int, *, skipped: str = "") -> None:
        # Even past the limit, a small folder near the top is read.
        most = max(_MOST_NAMES_READ - self._names_read, _LONG_LIST // crowding)
        try:
            with os.scandir(folder) as entries:
                paths = [entry.path for entry in islice(entries, most + 1) if entry.name != skipped]
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            self._problem = f"{folder} cannot be read ({error.strerror})"
            self._left_out[folder] = Copy(folder, "folder", problem=f"it cannot be read ({error.strerror})")
            return
        if len(paths) >= most:
            self._cut.add(folder)
        self._names_read += len(paths)
        self.queue(paths[:most], tier, crowding * len(paths))

    def finish(self) -> Listing:
        while self._pending:
            tier, crowding, _, paths = heapq.heappop(self._pending)
            for path in paths:
                if tier == _IGNORED and len(self._paths) > 2 * MAX_PATHS:
                    self._cut.add(os.path.dirname(path))
                    break
                self._visit(path, tier, crowding)
        paths = _newest_in_turn(self._paths) if len(self._paths) > _LONG_LIST else self._paths
        if cut := self._cut.union(map(os.path.dirname, paths[MAX_PATHS:])):
            self._problem = (
                f"it has more than {MAX_PATHS:,} files that git could not give back, or did not answer for"
            )
            why = f"only some of its files were, as undo looks at {MAX_PATHS:,} for one call"
            self._left_out |= {folder: Copy(folder, "folder", problem=why) for folder in _at_most(cut)}
        listed = [path for path in paths[:MAX_PATHS] if path not in self._left_out]
        return Listing(listed, self._left_out, outermost_missing(self._missing), self._problem)

    def _visit(self, path: str, tier: int, crowding: int) -> None:
        if is_rebuildable(path):
            self._left_out[path] = rebuildable(path)
            return
        self._paths.append(path)
        if os.path.isdir(path) and not os.path.islink(path):
            self.enter(path, tier, crowding)


def _overlooked(repository: str, scope: str) -> list[Change]:
    """What `git status` is silent about: files marked assume-unchanged or skip-worktree, and clean submodules."""
    listed = answer_or_empty(repository, "ls-files", "-v", "-z", "--", f":(literal){scope}")
    names = re.findall(r"\0[a-zS] ([^\0]+)", f"\0{listed}")
    if os.path.exists(f"{repository}/.gitmodules"):
        staged = answer_or_empty(repository, "ls-files", "--stage", "-z", "--", f":(literal){scope}")
        names += re.findall(r"\x00160000 [^\t]+\t([^\0]+)", f"\0{staged}")
    return [Change(" M", path) for name in names if os.path.lexists(path := f"{repository}/{name}")]


def _newest_in_turn(paths: list[str]) -> list[str]:
    """Every other place goes to the newest file. Without git's answer, nothing else tells an edit from the rest."""
    newest = sorted(paths, key=changed_at, reverse=True)
    return list(dict.fromkeys(chain.from_iterable(zip(paths, newest, strict=True))))


def changed_at(path: str) -> float:
    """Infinite if the path is gone."""
    try:
        return max((found := os.lstat(path)).st_mtime, found.st_ctime)
    except OSError:
        return math.inf


def _at_most(paths: set[str]) -> set[str]:
    """Replaces the deepest paths by their folders until few are left."""
    while len(paths) > MOST_PATHS_NOTED:
        depth = max(path.count("/") for path in paths)
        paths = {os.path.dirname(path) if path.count("/") == depth else path for path in paths}
    return paths


def outermost_missing(paths: Iterable[str]) -> set[str]:
    """A folder that is gone stands for all that was in it."""
    found = set()
    for path in paths:
        while not os.path.lexists(folder := os.path.dirname(path)):
            path = folder
        found.add(path)
    return _at_most(found)


def is_rebuildable(path: str) -> bool:
    """By its own name, or its last few, so that a project may itself lie inside a cache.

    A marker such as `pyvenv.cfg` or `CMakeCache.txt` says nothing of the files beside it, which may be sources.
    """
    if path.endswith("/site-packages") and (environment := re.fullmatch(_PACKAGES, path)):
        return os.path.exists(f"{environment[1]}/pyvenv.cfg")
    return is_cache(f"/{os.path.basename(path)}") or (is_cache(path) and not is_cache(os.path.dirname(path)))


def rebuildable(path: str) -> Copy:
    return Copy(path, "folder" if os.path.isdir(path) else "file", problem=REBUILDABLE)


def _is_build_folder(path: str) -> bool:
    return os.path.basename(path) in _REBUILT_IF_IGNORED and os.path.isdir(path)
