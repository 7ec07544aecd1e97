"""DuckDB is borrowed, never held: one writer locks out every other process, readers included."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection as Connection
from filelock import Timeout

from storage.errors import DatabaseError
from storage.home import Home
from storage.locks import fair_lock

__all__ = ["Connection", "Database", "building", "connect", "migrate", "prepare"]

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
LEASE_WAIT_SECONDS = 60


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
        try:
            with fair_lock(self.home, "database", LEASE_WAIT_SECONDS):
                if not os.path.exists(self.home.database):
                    with building(self.home) as draft, connect(draft) as connection:
                        prepare(connection)
                with connect(self.home.database) as connection:
                    self._migrate(connection)
                    self._open.connection = connection
                    yield connection
        except Timeout:
            raise DatabaseError(f"{self.home.database} stayed busy for {LEASE_WAIT_SECONDS} s") from None
        except (duckdb.OperationalError, duckdb.FatalException) as error:
            raise DatabaseError(f"{self.home.database} cannot be used: {error}") from None
        finally:
            self._open.connection = None

    def _migrate(self, connection: Connection) -> None:
        try:
            [(version,)] = connection.execute("SELECT coalesce(max(version), 0) FROM migrations").fetchall()
        except duckdb.CatalogException:
            raise DatabaseError(f"{self.home.database} is not an Intrusive Thoughts database") from None
        if version > len(MIGRATIONS):
            connection.execute("PRAGMA disable_checkpoint_on_shutdown")
            raise DatabaseError(
                f"{self.home.database} is from a newer release (format {version}; this one reads up to "
                f"{len(MIGRATIONS)}). Upgrade Intrusive Thoughts. The file was left as it is."
            )
        migrate(connection, version)


def prepare(connection: Connection) -> None:
    connection.execute("CREATE TABLE migrations (version INTEGER PRIMARY KEY, name TEXT NOT NULL)")


def migrate(connection: Connection, from_version: int) -> None:
    for number, script in enumerate(MIGRATIONS[from_version:], start=from_version + 1):
        connection.begin()
        connection.execute(script.read_text(encoding="utf-8"))
        connection.execute("INSERT INTO migrations VALUES (?, ?)", [number, script.stem])
        connection.commit()


@contextmanager
def building(home: Home) -> Iterator[str]:
    """Aside, because a kill while DuckDB writes its header leaves a file that it cannot open."""
    draft = Path(f"{home.database}.new")
    for leftover in (draft, Path(f"{draft}.wal")):
        leftover.unlink(missing_ok=True)
    yield str(draft)
    draft.chmod(0o600)
    draft.replace(home.database)


def connect(path: str) -> Connection:
    connection = duckdb.connect(path, config={"autoinstall_known_extensions": False, "threads": 2})
    # It would be drawn on stdout, in the middle of our JSON.
    return connection.execute("SET enable_progress_bar = false")
