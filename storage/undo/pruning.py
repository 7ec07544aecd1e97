"""Removes copies from the undo store: by age, by size, and when the user asks."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from storage.home import UNDO_FOLDER, Home
from storage.undo.objects import HELD, WRITTEN_IN_PLACE, held_name
from storage.undo.settings import MEGABYTE, Limits
from storage.undo.store import BELOW, Store, has_store, open_store

if TYPE_CHECKING:
    from storage.undo.kept import KeptConnection

EVICTED = "its copy was removed to keep the store under undo.max_mb"
FORGOTTEN = "`undo forget` removed its copy, along with a file that had the same content"
_DAY_SECONDS, _HOUR_SECONDS = 86_400, 3_600
# Spare copies are evicted down to this share, so that not every call has to prune.
_SHARE_KEPT = 0.9
# A file's earlier versions are spare only once they fill this share. A small one may be all that is left of a text.
_SHARE_FOR_VERSIONS = 0.001
# The order of eviction.
_STILL_ON_DISK, _EARLIER_VERSION, _LAST_VERSION, _NEEDED_NOW = range(4)


class Forgotten(NamedTuple):
    paths: list[str]
    copies: int
    # Files elsewhere that had the same content, and so lost that copy too.
    same_content: list[str]


def prune_if_due(
    home: Home, limits: Limits, *, has_grown: bool = True, kept: "KeptConnection | None" = None
) -> None:
    """While another process has the store open, the work is left for the next call."""
    if limits.problem or not has_store(home):
        return
    marker, now = home.path(UNDO_FOLDER, "pruned"), time.time()
    is_due = not os.path.exists(marker) or abs(now - os.path.getmtime(marker)) > _HOUR_SECONDS
    if not (is_due or has_grown):
        return
    with open_store(home, kept) as store:
        _weigh_held_files(store)
        if (is_due or store.bytes_used() > limits.max_mb * MEGABYTE) and store.take_alone():
            prune(store, limits, now)
            os.close(os.open(marker, os.O_WRONLY | os.O_CREAT, 0o600))
            os.utime(marker)


def prune(store: Store, limits: Limits, now: float) -> None:
    store.db.latest.clear()
    with store.transaction():
        store.db.execute("DELETE FROM points WHERE at < ?", (now - limits.keep_days * _DAY_SECONDS,))
        store.db.execute(
            "DELETE FROM copies WHERE NOT EXISTS (SELECT 1 FROM points WHERE id BETWEEN first AND "
            "coalesce(last, (SELECT latest FROM projects WHERE projects.path = project)))"
        )
        store.db.execute("DELETE FROM projects WHERE path NOT IN (SELECT project FROM copies)")
        store.db.execute("DELETE FROM contents WHERE digest NOT IN (SELECT content FROM copies)")
        if store.bytes_used() > limits.max_mb * MEGABYTE:
            _evict(store, limits.max_mb * MEGABYTE, now)
    _delete_unlisted_objects(store)


def forget(store: Store, paths: Iterable[str]) -> Forgotten:
    """Drops every copy of these files or folders, under any name. Waits until nobody is saving."""
    store.take_alone(wait=True)
    store.db.execute("PRAGMA secure_delete = ON")
    versions: set[tuple[bytes, bytes]] = set()
    with store.transaction():
        for name in ([os.fsencode(path.rstrip("/"))] for path in paths):
            versions.update(
                store.db.execute(f"SELECT path, content FROM copies WHERE {BELOW} AND content != x''", name)
            )
            # All empty files share one content, which is no secret.
            contents = f"SELECT content FROM copies WHERE {BELOW} AND size > 0"
            store.db.execute(f"DELETE FROM contents WHERE digest IN ({contents})", name)
            store.db.execute(f"DELETE FROM copies WHERE {BELOW}", name)
        others = _mark_removed(store, FORGOTTEN)
    _delete_unlisted_objects(store)
    store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return Forgotten(sorted({os.fsdecode(path) for path, _ in versions}), len(versions), others)


def _weigh_held_files(store: Store) -> None:
    """A held file takes room only once the original is gone. One that was written in place is worth nothing."""
    held = "SELECT digest, bytes FROM contents WHERE digest > ?1 AND digest < CAST(?1 || '~' AS BLOB)"
    sizes = dict(store.db.execute(held, [HELD.encode()]))
    if not sizes:
        return
    sources = (
        f"SELECT DISTINCT content, path, size FROM copies WHERE content IN (SELECT digest FROM ({held}))"
    )
    weights: dict[bytes, int] = {}
    for name, path, size in store.db.execute(sources, [HELD.encode()]).fetchall():
        weight = 0 if held_name(os.fsdecode(path)) == name.decode() else size
        weights[name] = min(weight, weights.get(name, size))
    for name, weight in weights.items():
        if not store.objects.is_intact(name.decode()):
            with store.transaction():
                store.db.execute("DELETE FROM contents WHERE digest = ?", (name,))
                _mark_removed(store, WRITTEN_IN_PLACE)
            with suppress(FileNotFoundError):
                os.unlink(store.objects.path(name.decode()))
        elif weight != sizes.get(name):
            store.db.execute("UPDATE contents SET bytes = ? WHERE digest = ?", (weight, name))


def _evict(store: Store, most_bytes: int, now: float) -> None:
    used = store.bytes_used()
    for (rank, _), digest, size in sorted(_eviction_order(store, most_bytes, now)):
        if used <= most_bytes * (_SHARE_KEPT if rank <= _EARLIER_VERSION else 1):
            break
        store.db.execute("DELETE FROM contents WHERE digest = ?", (digest,))
        used -= size
    _mark_removed(store, EVICTED)


def _eviction_order(store: Store, most_bytes: int, now: float) -> list[tuple[tuple[int, int], bytes, int]]:
    """Each content with its place and its size. Within a rank, the file whose versions take most room goes first."""
    newest = store.db.execute("SELECT max(id) FROM points").fetchone()[0]
    # The call of a recent point may not have run yet.
    recent = store.db.execute("SELECT min(id) FROM points WHERE at > ?", (now - _HOUR_SECONDS,)).fetchone()[0]
    versions = store.db.execute(
        "SELECT path, digest, bytes, max(until) AS until, size, mtime_ns FROM held JOIN contents ON digest = content "
        "WHERE bytes > 0 GROUP BY path, digest ORDER BY until DESC"
    )
    taken: dict[bytes, int] = defaultdict(int)
    places: dict[bytes, tuple[tuple[int, int], bytes, int]] = {}
    for path, digest, size, until, *stamp in versions.fetchall():
        has_newer = path in taken
        taken[path] += size
        if until == newest:
            rank = _NEEDED_NOW
        elif until < (recent or newest) and _size_and_time(path) == stamp:
            rank = _STILL_ON_DISK
        elif has_newer and taken[path] > most_bytes * _SHARE_FOR_VERSIONS:
            rank = _EARLIER_VERSION
        else:
            rank = _LAST_VERSION
        age = newest - until + 1 if rank == _LAST_VERSION else 1
        place = (rank, -taken[path] * age), digest, size
        places[digest] = max(place, places.get(digest, place))
    return list(places.values())


def _size_and_time(path: bytes) -> list[int]:
    with suppress(OSError):
        found = os.lstat(path)
        return [found.st_size, found.st_mtime_ns]
    return []


def _mark_removed(store: Store, why: str) -> list[str]:
    """Says why at each copy whose content has gone, and returns their paths."""
    gone = "kind = 'file' AND problem = '' AND content NOT IN (SELECT digest FROM contents)"
    paths = store.db.execute(f"SELECT DISTINCT path FROM copies WHERE {gone} ORDER BY path").fetchall()
    store.db.execute(f"UPDATE copies SET problem = ? WHERE {gone}", (why,))
    store.db.latest.clear()
    return [os.fsdecode(path) for (path,) in paths]


def _delete_unlisted_objects(store: Store) -> None:
    """After the commit, so that a kill leaves a file too many and never one too few."""
    store.objects.keep_only(name.decode() for (name,) in store.db.execute("SELECT digest FROM contents"))
