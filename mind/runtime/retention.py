"""Clears away old guard decisions, restore points and logs, so that a home stays small."""

import os
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from mind.day.influence import EVIDENCE_WINDOW
from mind.life import Life
from storage import check_results
from storage.db import pruning
from storage.db.dump import SNAPSHOT_PREFIX
from storage.guard import spool
from storage.tables.decisions import load_spool
from storage.undo.pruning import prune_if_due
from storage.undo.settings import Limits
from storage.undo.store import StoreError
from world.sandbox import caches
from world.workspaces.bench import bench_folder
from world.workspaces.loose_files import remove

_LEFTOVERS = (
    "logs/*",
    f"{check_results.FOLDER}/*",
    "guard/sessions/*",
    "guard/baselines/*",
    "guard/*.tmp",
    f"guard/spool/{spool.DAMAGED}",
    f"run/{SNAPSHOT_PREFIX}*",
    f"{caches.FOLDER}/*",
)


def clear_away(life: Life) -> dict[str, int]:
    """Returns how many rows and files went."""
    settings, decisions, logs = life.config.retention, 0, 0
    load_spool(life.database)
    if settings.decision_days:
        before = life.now() - timedelta(days=settings.decision_days)
        with life.database.lease() as db:
            decisions = pruning.drop_decisions(db, before, life.today() - EVIDENCE_WINDOW)
    if settings.log_days:
        before = life.now() - timedelta(days=settings.log_days)
        with life.database.lease() as db:
            logs = pruning.drop_logs(db, before)
        paths = [path for pattern in _LEFTOVERS for path in Path(life.home.root).glob(pattern)]
        benches = Path(bench_folder(life.home, "*")).parent
        paths += benches.parent.glob(benches.name)
        logs += sum(_clear_if_stale(path, before) for path in paths)
    # Copies hold secrets, so they go in time even if no call comes to prune them.
    with suppress(StoreError):  # The health check reports it.
        prune_if_due(life.home, Limits(**life.config.undo.model_dump()))
    if pruning.is_mostly_waste(life.database):
        pruning.rewrite(life.database)
    return {"cleared": decisions + logs}


def _clear_if_stale(path: Path, before: datetime) -> bool:
    with suppress(FileNotFoundError):
        if path.is_symlink() or path.stat().st_mtime >= before.timestamp():
            return False
        if path.is_dir():
            remove(str(path))
        elif path.match("logs/*.log"):
            # A quiet part may still have it open, and would go on writing to a deleted file.
            os.truncate(path, 0)
        else:
            path.unlink()
        return True
    return False
