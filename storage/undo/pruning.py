"""Keeps the undo store within its age and its size."""

import os
import time

from storage.home import UNDO_FOLDER, Home
from storage.undo.settings import MEGABYTE, Limits
from storage.undo.store import Store, has_store, open_store

EVICTED = "its copy was removed to keep the store under undo.max_mb"
_DAY_SECONDS, _EVERY_SECONDS = 86_400, 3_600
# Some room is made at once, so that not every call has to prune.
_SHARE_KEPT = 0.9


def prune_if_due(home: Home, limits: Limits, *, has_grown: bool = True) -> None:
    """While another process has the store open, the work is left for the next call."""
    if not has_store(home):
        return
    marker, now = home.path(UNDO_FOLDER, "pruned"), time.time()
    is_due = not os.path.exists(marker) or abs(now - os.path.getmtime(marker)) > _EVERY_SECONDS
    if not (is_due or has_grown):
        return
    with open_store(home) as store:
        if (is_due or store.bytes_used() > limits.max_mb * MEGABYTE) and store.take_alone():
            prune(store, limits, now)
            os.close(os.open(marker, os.O_WRONLY | os.O_CREAT, 0o600))
            os.utime(marker)


def prune(store: Store, limits: Limits, now: float) -> None:
    with store.transaction():
        store.db.execute("DELETE FROM points WHERE at < ?", (now - limits.keep_days * _DAY_SECONDS,))
        store.db.execute(
            "DELETE FROM copies WHERE NOT EXISTS (SELECT 1 FROM points WHERE id BETWEEN first AND "
            "coalesce(last, (SELECT latest FROM projects WHERE projects.path = project)))"
        )
        store.db.execute("DELETE FROM projects WHERE path NOT IN (SELECT project FROM copies)")
        store.db.execute("DELETE FROM contents WHERE digest NOT IN (SELECT content FROM copies)")
        if store.bytes_used() > limits.max_mb * MEGABYTE:
            _evict(store, store.bytes_used() - int(limits.max_mb * MEGABYTE * _SHARE_KEPT))
    # After the commit, so that a kill leaves a file too many and never one too few.
    store.objects.keep_only(
        {digest.decode() for (digest,) in store.db.execute("SELECT digest FROM contents")}
    )


def _evict(store: Store, excess: int) -> None:
    """Large and old go first, so that one big file that keeps changing cannot push out every small one."""
    by_burden = store.db.execute(
        "SELECT digest, bytes FROM contents JOIN (SELECT content, max(until) AS until FROM held GROUP BY content) "
        "ON content = digest ORDER BY bytes * ((SELECT max(id) FROM points) - until) DESC, bytes DESC"
    )
    for digest, size in by_burden.fetchall():
        if excess > 0:
            store.db.execute("DELETE FROM contents WHERE digest = ?", (digest,))
            excess -= size
    store.db.execute(
        "UPDATE copies SET problem = ? WHERE kind = 'file' AND problem = '' "
        "AND content NOT IN (SELECT digest FROM contents)",
        (EVICTED,),
    )
