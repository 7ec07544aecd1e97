"""Committed files that a call deleted. The store has no copy of them, so they are found and read through git."""

import os
import time
from collections import defaultdict
from contextlib import suppress

from safety.disk.git import NoAnswerError, ask_git
from safety.disk.places import is_within, repository_of, with_folders
from storage.undo.records import Copy
from storage.undo.store import Store

IN_GIT = "git:"
_LINK, _SUBMODULE = "120000", "160000"


def deleted_from(repository: str | None) -> dict[str, Copy]:
    """The files of its latest commit that are not on disk."""
    if not repository:
        return {}
    found = {}
    with suppress(NoAnswerError):
        fields = ask_git(repository, "diff-index", "--raw", "-z", "--diff-filter=D", "HEAD", "--").split("\0")
        for line, name in zip(fields[::2], fields[1::2], strict=False):
            mode, _, blob = line.removeprefix(":").split()[:3]
            if os.path.lexists(path := f"{repository}/{name}") or mode == _SUBMODULE:
                continue
            if mode == _LINK:
                found[path] = Copy(path, "link", content=ask_git(repository, "cat-file", "blob", blob))
            else:
                found[path] = Copy(path, "file", "", int(mode[3:], 8), time.time_ns(), content=IN_GIT + blob)
    return found


def read_committed(copy: Copy) -> bytes:
    """As a checkout would write it."""
    repository = repository_of(os.path.dirname(copy.path)) or "/"
    name, blob = os.path.relpath(copy.path, repository), copy.content.removeprefix(IN_GIT)
    return os.fsencode(ask_git(repository, "cat-file", "--filters", f"--path={name}", blob))


def deleted_by_calls(store: Store) -> dict[int, list[Copy]]:
    """By point. Each goes to the last call before which it was there, unless that call is known to have left it."""
    by_point: dict[int, list[Copy]] = defaultdict(list)
    by_repository: dict[str | None, dict[str, Copy]] = {}
    examined = set()
    for point in store.newest_first():
        for folder in (*point.projects, *point.folders):
            if (folder, point.missing) in examined:
                continue
            examined.add((folder, point.missing))
            if (repository := repository_of(folder)) not in by_repository:
                by_repository[repository] = deleted_from(repository)
            deleted, missing = by_repository[repository], set(point.missing)
            for path in [path for path in deleted if is_within(path, folder)]:
                if missing.isdisjoint(places := with_folders(path)):
                    copy = deleted.pop(path)
                    if point.aftermath is None or any(point.aftermath.get(place) == "" for place in places):
                        by_point[point.id].append(copy)
    return by_point
