"""What was already there when an agent's session began. Whatever came later is the agent's own to undo."""

import json
import os
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from safety.disk.git import (
    MOST_PATHSPECS,
    KnownChanges,
    NoAnswerError,
    answer_or_empty,
    index_bytes,
    literal_pathspecs,
    status,
)
from safety.disk.places import is_within, repository_of, with_folders
from storage.files import write_atomically
from storage.home import Home

KEEP_SECONDS = 14 * 86400
_CLOCK_SLACK_SECONDS = 1
# About 3,000 files, which `git status` gets through in 10 ms.
_QUICK_INDEX_BYTES = 250_000


def _dirty_in(repository: str, known: list[str] | None) -> list[str]:
    """Of the known paths, git is asked only about the folders: an ignored one counts whole, and others file by file."""
    folders = [path for path in known or () if os.path.isdir(path)]
    if known is None or len(folders) > MOST_PATHSPECS:
        known, folders = [], [repository]
    specs = literal_pathspecs(repository, folders)
    options = "--untracked-files=all", "--ignored=matching"
    changes = status(repository, repository, specs, *options) if specs else []
    return [*set(known).difference(folders), *(change.path.rstrip("/") for change in changes)]


class Baseline:
    def __init__(self, home: Home, host_session: str, project: str) -> None:
        self._home, self._project = home, project
        name = "".join(letter for letter in host_session if letter.isascii() and letter.isalnum())[:64]
        checksum = zlib.crc32(f"{host_session} {project}".encode(errors="replace"))
        self._path = home.path("guard", "baselines", f"{name}-{checksum:08x}")

    def take_if_missing(self, known_changes: KnownChanges, only_reads: Callable[[], bool]) -> None:
        """It must come before the session's first change. If git would be slow, a call that only reads leaves it."""
        if os.path.exists(self._path):
            return
        snapshot: dict[str, Any] = {"at": time.time(), "dirty": None, "branches": {}}
        if repository := repository_of(self._project):
            known = known_changes(repository)
            if known is None and index_bytes(repository) > _QUICK_INDEX_BYTES and only_reads():
                return
            with suppress(NoAnswerError):
                snapshot["dirty"] = _dirty_in(repository, known)
                refs = answer_or_empty(
                    repository, "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/tags"
                )
                snapshot["branches"] = dict(line.split(" ") for line in refs.splitlines())
        self._forget_old(self._home.folder("guard", "baselines"))
        write_atomically(self._path, json.dumps(snapshot), durable=False)

    @staticmethod
    def _forget_old(folder: str) -> None:
        for entry in os.scandir(folder):
            with suppress(FileNotFoundError):
                if time.time() - entry.stat().st_mtime > KEEP_SECONDS:
                    os.unlink(entry.path)

    def note_new_folder(self, path: str) -> None:
        with open(f"{self._path}.made", "a", encoding="utf-8") as file:
            file.write(json.dumps(path) + "\n")

    @cached_property
    def _snapshot(self) -> dict[str, Any]:
        with suppress(OSError, ValueError), open(self._path, encoding="utf-8") as file:
            return dict(json.load(file))
        return {"at": float("inf"), "dirty": None, "branches": {}}

    @cached_property
    def _dirty(self) -> set[str]:
        return set(self._snapshot["dirty"] or ())

    @cached_property
    def _new_folders(self) -> list[str]:
        with suppress(OSError, ValueError), open(f"{self._path}.made", encoding="utf-8") as file:
            return [json.loads(line) for line in file]
        return []

    def made_folder(self, path: str) -> bool:
        return any(is_within(path, folder) for folder in self._new_folders)

    def owns(self, path: str) -> bool:
        # A file that is older than the session was moved here, whatever its new path suggests.
        with suppress(OSError):
            if os.lstat(path).st_mtime < self._snapshot["at"] - _CLOCK_SLACK_SECONDS:
                return False
        if self.made_folder(path):
            return True
        if self._snapshot["dirty"] is None or not is_within(path, self._project):
            return False
        return self._dirty.isdisjoint(with_folders(path))

    def refs(self, repository: str) -> dict[str, str]:
        """The branches and tags at the start, if this is the repository that was looked at."""
        return dict(self._snapshot["branches"]) if repository == self._project else {}
