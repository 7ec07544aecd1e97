"""DuckDB is borrowed, never held: one writer locks out every other process, readers included."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection as Connection
from filelock import Timeout

from storage.db import damage
from storage.errors import DatabaseError, DatabaseLostError
from storage.home import Home
from storage.locks import fair_lock

__all__ = ["Connection"]  # Re-exported, so that only storage imports DuckDB.

MIGRATIONS = sorted((Path(__file__).parents[1] / "migrations").glob("*.sql"))
# A lease gives up only when no process at all has had its turn for this long.
STALL_SECONDS = 60
BACKUPS_KEPT = 3
# By process, since a forked child does not inherit an engine's threads.
_idle_engines: dict[int, Connection] = {}


class Database:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._open = threading.local()

    @contextmanager
    def lease(self) -> Iterator[Connection]:
        """One transaction under the file lock. Never keep it over an agent run, a request or a render."""
        with self.kept_open() as connection:
            connection.begin()
            try:
                yield connection
            except BaseException:
                with suppress(duckdb.Error):
                    connection.rollback()
                raise
            connection.commit()

    @contextmanager
    def kept_open(self) -> Iterator[Connection]:
        """Lets a run of short leases share one opening of the file, which costs more than they do."""
        if shared := getattr(self._open, "connection", None):
            yield shared
            return
        with self.locked(), self._connect_up_to_date() as connection:
            self._open.connection = connection
            try:
                yield connection
            finally:
                self._open.connection = None

    def verify(self) -> None:
        """Finds damage that no query has met yet. Costs nothing while the file stays as it was."""
        if damage.verdict(self.home) != "":
            with self.kept_open() as connection:
                damage.read_everything(connection)
                damage.note_sound(self.home)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The lock without a connection, for copying or replacing the file."""
        try:
            with fair_lock(self.home, "database", STALL_SECONDS):
                try:
                    yield
                except duckdb.Error as error:
                    if not damage.is_about_the_file(error):
                        raise
                    fault = damage.explained(self.home.database, error)
                    damage.note_if_corrupt(self.home, fault)
                    raise fault from None
        except Timeout:
            raise DatabaseError(f"{self.home.database} stayed busy for {STALL_SECONDS} s") from None

    @contextmanager
    def _connect_up_to_date(self) -> Iterator[Connection]:
        if not os.path.exists(self.home.database):
            if damage.had_database(self.home):
                raise DatabaseLostError(
                    f"{self.home.database} is missing, though this home has had a database"
                )
            with building(self.home) as draft, connect(draft) as connection:
                prepare(connection)
                migrate(connection, 0)
        if cause := damage.verdict(self.home):
            raise DatabaseLostError(cause)
        with ExitStack() as opened:
            try:
                connection = opened.enter_context(_attached(self.home.database))
            except (duckdb.Error, UnicodeDecodeError) as error:  # DuckDB's message may quote the garbage.
                raise damage.explained(self.home.database, error) from None
            version = self._version(connection)
            if version == len(MIGRATIONS):
                yield connection
                return
            damage.read_everything(connection)  # Or a damaged copy could push out a good one.
        backup = self._back_up(version)
        damage.note_database(self.home)
        with connect(self.home.database) as connection:
            try:
                migrate(connection, version)
            except duckdb.Error as error:
                raise DatabaseError(
                    f"{self.home.database} could not be brought up to format {len(MIGRATIONS)}: {error}\n"
                    f"The step that failed was undone, and a copy from before is in {backup}"
                ) from None
            yield connection

    def _version(self, connection: Connection) -> int:
        try:
            version = version_of(connection)
        except duckdb.CatalogException:
            raise DatabaseLostError(f"{self.home.database} is not an Intrusive Thoughts database") from None
        if version > len(MIGRATIONS):
            connection.execute("PRAGMA disable_checkpoint_on_shutdown")
            raise DatabaseError(
                f"{self.home.database} is from a newer release (format {version}; this one reads up to "
                f"{len(MIGRATIONS)}). Upgrade Intrusive Thoughts. The file was left as it is."
            )
        return version

    def _back_up(self, version: int) -> Path:
        """The copy is named by its format, so that a migration that keeps failing pushes out no older copy."""
        backup = Path(self.home.path("backups", f"format-{version:03}.duckdb"))
        try:
            self.home.folder("backups")
            copy_whole(self.home.database, backup)
        except OSError as error:
            raise DatabaseError(
                f"{self.home.database} needs a migration, which was not started because the backup to "
                f"{backup} failed: {error.strerror}"
            ) from None
        for old in sorted(set(backup.parent.glob("format-*.duckdb")) - {backup})[: 1 - BACKUPS_KEPT]:
            old.unlink()
        return backup


@contextmanager
def _attached(path: str) -> Iterator[Connection]:
    """Starting DuckDB takes three times as long as opening a file, so an engine that met no fault is used again."""
    engine = _idle_engines.pop(os.getpid(), None) or connect(":memory:")
    with ExitStack() as unless_reused:
        unless_reused.enter_context(engine)
        with engine.cursor() as connection:
            attach(connection, path, "intrusive")
            yield connection.execute("USE intrusive; SET enable_progress_bar = false")
        # As when it is closed: if the disk has no room for a checkpoint, what was committed stays in the log.
        with suppress(duckdb.Error):
            engine.execute("DETACH intrusive")
            if _idle_engines.setdefault(os.getpid(), engine) is engine:
                unless_reused.pop_all()


def version_of(connection: Connection) -> int:
    return int(connection.execute("SELECT coalesce(max(version), 0) FROM migrations").fetchall()[0][0])


def prepare(connection: Connection) -> None:
    connection.execute("CREATE TABLE migrations (version INTEGER PRIMARY KEY, name TEXT NOT NULL)")


def migrate(connection: Connection, from_version: int, to_version: int | None = None) -> None:
    for number, script in enumerate(MIGRATIONS[from_version:to_version], start=from_version + 1):
        connection.begin()
        connection.execute(script.read_text(encoding="utf-8"))
        connection.execute("INSERT INTO migrations VALUES (?, ?)", [number, script.stem])
        connection.commit()


@contextmanager
def building(home: Home) -> Iterator[str]:
    """Yields a path for a new database, and then moves it into place. A kill while
    DuckDB writes its header would leave a file that it cannot open."""
    draft = Path(f"{home.database}.new")
    for leftover in (draft, Path(f"{draft}.wal")):
        leftover.unlink(missing_ok=True)
    yield str(draft)
    draft.chmod(0o600)
    draft.replace(home.database)
    damage.note_database(home)


def copy_whole(database: str, target: Path) -> None:
    """Hold the lock, with no connection open. The target appears only once it is complete."""
    with connect(database) as connection:
        # Rows that a killed process committed may be only in the write-ahead log.
        connection.execute("CHECKPOINT")
    draft = Path(f"{target}.new")
    try:
        shutil.copy(database, draft)
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def attach(connection: Connection, path: str, name: str, *, read_only: bool = False) -> None:
    escaped = path.replace("'", "''")  # ATTACH takes no parameters.
    connection.execute(f"ATTACH '{escaped}' AS {name} (READ_ONLY {read_only})")


def connect(path: str) -> Connection:
    connection = duckdb.connect(path, config={"autoinstall_known_extensions": False, "threads": 2})
    # It would be drawn on stdout, in the middle of our JSON.
    return connection.execute("SET enable_progress_bar = false")
