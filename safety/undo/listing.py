"""Finds what git could not give back: modified, untracked and ignored files, less what can be rebuilt."""

import os
from collections import deque

from safety.disk.git import NoAnswerError, status
from safety.disk.places import BUILD_FOLDERS, BUILD_FOLDERS_IF_IGNORED, is_cache, repository_of

MAX_PATHS = 20_000
# `out` holds the results of experiments as often as those of a compiler.
_REBUILT_IF_IGNORED = (BUILD_FOLDERS | BUILD_FOLDERS_IF_IGNORED) - {"out"}
_SIGNS_OF_A_CACHE = {"pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt"}
_STATUS_OPTIONS = "--untracked-files=normal", "--ignored=matching", "--ignore-submodules=none"


class Listing:
    def __init__(self) -> None:
        self.paths: dict[str, None] = {}
        self.rebuildable: set[str] = set()
        # Why the list is not whole.
        self.problem = ""
        # Each with whether git ignores that very path: `data/target` is not build output because `data` is ignored.
        # Shallow ones go first, so one huge folder cannot crowd out the rest.
        self._pending: deque[tuple[str, bool]] = deque()

    @classmethod
    def of_project(cls, root: str) -> "Listing":
        listing = cls()
        listing._enter(root, trusts_git=True)
        listing._walk(trusts_git=True)
        return listing

    @classmethod
    def of_folder(cls, folder: str, *, takes_history: bool) -> "Listing":
        """A repository that goes with the folder can give nothing back, so `takes_history` lists all of it."""
        listing, repository = cls(), repository_of(os.path.dirname(folder))
        if repository and "/.git/" not in f"{folder}/" and not os.path.exists(f"{folder}/.git"):
            listing._ask_git(repository, folder)
        else:
            listing._pending.append((folder, False))
        listing._walk(trusts_git=not takes_history)
        return listing

    def snapshot(self) -> "Listing":
        copy = Listing()
        copy.paths, copy.problem = dict(self.paths), self.problem
        return copy

    def _ask_git(self, repository: str, folder: str) -> None:
        try:
            scope = os.path.relpath(folder, repository)
            changes = status(repository, repository, [f":(literal){scope}"], *_STATUS_OPTIONS)
        except NoAnswerError:
            self._read_folder(folder, left_out=".git")
            return
        for code, path in changes:
            # For a folder inside an untracked or ignored one, git names the outer one.
            entry = max(path.rstrip("/"), folder, key=len)
            if code in ("??", "!!") or os.path.isdir(entry):
                self._pending.append((entry, code == "!!" and entry == path.rstrip("/")))
            else:
                self.paths[entry] = None

    def _walk(self, *, trusts_git: bool) -> None:
        while self._pending:
            if len(self.paths) >= MAX_PATHS:
                self.problem = f"it has more than {MAX_PATHS:,} files that git could not give back"
                return
            path, is_ignored = self._pending.popleft()
            if is_rebuildable(path) or (is_ignored and _is_build_folder(path)):
                self.rebuildable.add(path)
                continue
            self.paths[path] = None
            if os.path.isdir(path) and not os.path.islink(path):
                self._enter(path, trusts_git=trusts_git)

    def _enter(self, folder: str, *, trusts_git: bool) -> None:
        if trusts_git and os.path.exists(f"{folder}/.git"):
            self._ask_git(folder, folder)
        else:
            self._read_folder(folder)

    def _read_folder(self, folder: str, *, left_out: str = "") -> None:
        try:
            names = os.listdir(folder)
        except OSError as error:
            self.problem = f"{folder} cannot be read ({error.strerror})"
            return
        if _SIGNS_OF_A_CACHE.isdisjoint(names):
            self._pending += ((f"{folder}/{name}", False) for name in names if name != left_out)
        else:
            self.rebuildable.add(folder)


def is_rebuildable(path: str) -> bool:
    """By its own name, or its last few, so that a project may itself lie inside a cache."""
    return is_cache(f"/{os.path.basename(path)}") or (is_cache(path) and not is_cache(os.path.dirname(path)))


def _is_build_folder(path: str) -> bool:
    return os.path.basename(path) in _REBUILT_IF_IGNORED and os.path.isdir(path)
