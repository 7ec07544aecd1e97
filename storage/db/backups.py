"""The nightly copies of the database, and putting one in its place."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import mkdtemp

import duckdb

from storage.db import damage
from storage.db.database import (
    BACKUPS_KEPT,
    MIGRATIONS,
    Connection,
    Database,
    attach,
    building,
    connect,
    migrate,
    prepare,
    version_of,
)
from storage.errors import DatabaseError, DatabaseLostError
from storage.home import Home

_NIGHTLY = "nightly-%Y-%m-%dT%H%M%SZ.duckdb"


def back_up(database: Database, now: datetime) -> Path:
    """Copies the database row by row, to find damage. Older backups go only once this one has been read back."""
    folder = Path(database.home.folder("backups"))
    draft, backup = folder / "nightly.new", folder / now.astimezone(UTC).strftime(_NIGHTLY)
    _remove(draft)
    try:
        with database.kept_open() as db:
            damage.read_everything(db)
            try:
                attach(db, str(draft), "backup")
                db.execute("COPY FROM DATABASE intrusive TO backup; DETACH backup")
            except duckdb.Error as error:  # The original has just been read, so the fault is the copy's.
                raise DatabaseError(f"The backup to {folder} failed: {error}") from None
        if fault := fault_in(draft):
            raise DatabaseError(f"The backup could not be read back, so the older ones stay. {fault}")
        draft.chmod(0o600)
        draft.replace(backup)
    finally:
        _remove(draft)
    # One a day, so that running it by hand does not push out the days before.
    older = [path for path in newest_first(database.home) if path.match("nightly-*") and path != backup]
    by_day = {taken_at(path).date(): path for path in [*reversed(older), backup]}
    others = [path for path in older if path in by_day.values()]
    for path in set(older) - set(others[: BACKUPS_KEPT - 1]):
        path.unlink()
    return backup


def _remove(database: Path) -> None:
    for path in (database, Path(f"{database}.wal")):
        path.unlink(missing_ok=True)


def newest_first(home: Home) -> list[Path]:
    """All backups, including those made before a migration."""
    return sorted(Path(home.path("backups")).glob("*.duckdb"), key=taken_at, reverse=True)


def taken_at(backup: Path) -> datetime:
    try:
        return datetime.strptime(backup.name, _NIGHTLY).replace(tzinfo=UTC)
    except ValueError:
        return datetime.fromtimestamp(backup.lstat().st_mtime, UTC)


def fault_in(path: Path) -> str:
    """What is wrong with a database file, or empty if it is sound. It reads every row, and changes nothing."""
    try:
        with connect(":memory:") as db:
            attach(db, str(path), "examined", read_only=True)
            db.execute("USE examined")
            if version_of(db) > len(MIGRATIONS):
                raise DatabaseError(f"{path} is from a newer release. Upgrade Intrusive Thoughts.")
            damage.read_everything(db)
    except (duckdb.Error, UnicodeDecodeError) as error:
        if isinstance(fault := damage.explained(str(path), error), DatabaseLostError):
            return fault.cause
        raise fault from None
    return ""


def is_lost(home: Home, had_database: bool) -> bool:
    """Whether the database is damaged, or missing though there was one. Hold the database lock."""
    if not os.path.exists(home.database):
        return had_database
    return bool(damage.verdict(home) or fault_in(Path(home.database)))


@contextmanager
def going_back(home: Home, backup: Path | None, aside: list[Path]) -> Iterator[Connection]:
    """Yields a database from the backup, or a new one, and swaps it in. Hold the lock. Old files go in `aside`."""
    with building(home) as draft:
        if backup:
            shutil.copyfile(backup, draft)
        with connect(draft) as db:
            if not backup:
                prepare(db)
            migrate(db, version_of(db))
            yield db
            db.execute("CHECKPOINT")
        if remains := [
            Path(path) for path in (home.database, f"{home.database}.wal") if os.path.lexists(path)
        ]:
            folder = Path(mkdtemp(prefix="damaged-", dir=home.folder("backups")))
            aside += [path.rename(folder / path.name) for path in remains]
