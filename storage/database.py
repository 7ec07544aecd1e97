"""DuckDB is borrowed, never held: one writer locks out every other process, readers included."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection as Connection
from filelock import Timeout

from storage.errors import DatabaseError
from storage.home import Home
from storage.locks import lock

__all__ = ["Connection", "Database"]

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
LEASE_WAIT_SECONDS = 60
_FIRST_TABLE = "CREATE TABLE migrations (version INTEGER PRIMARY KEY, name TEXT NOT NULL)"


class Database:
    def __init__(self, home: Home) -> None:
        self.home = home

    @contextmanager
    def lease(self) -> Iterator[Connection]:
        """One transaction under the file lock. Never keep it over an agent run, a request or a render."""
        try:
            with lock(self.home, "database", LEASE_WAIT_SECONDS):
                if not os.path.exists(self.home.database):
                    with _building(self.home) as draft, _connect(draft) as connection:
                        connection.execute(_FIRST_TABLE)
                with _connect(self.home.database) as connection:
                    self._migrate(connection)
                    connection.begin()
                    yield connection
                    connection.commit()
        except Timeout:
            raise DatabaseError(f"{self.home.database} stayed busy for {LEASE_WAIT_SECONDS} s") from None
        except (duckdb.OperationalError, duckdb.FatalException) as error:
            raise DatabaseError(f"{self.home.database} cannot be used: {error}") from None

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
        for number, script in enumerate(MIGRATIONS[version:], start=version + 1):
            connection.begin()
            connection.execute(script.read_text(encoding="utf-8"))
            connection.execute("INSERT INTO migrations VALUES (?, ?)", [number, script.stem])
            connection.commit()


class InMemoryDatabase(Database):
    """For a simulation, whose scratch home no other process uses."""

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._connection = _connect(":memory:")
        self._connection.execute(f"SET threads = 1; {_FIRST_TABLE}")
        self._migrate(self._connection)

    @contextmanager
    def lease(self) -> Iterator[Connection]:
        self._connection.begin()
        try:
            yield self._connection
        except BaseException:
            self._connection.rollback()
            raise
        self._connection.commit()

    def write_to_home(self) -> None:
        with _building(self.home) as draft:
            path = draft.replace("'", "''")
            self._connection.execute(
                f"ATTACH '{path}' AS home; COPY FROM DATABASE memory TO home; DETACH home"
            )


@contextmanager
def _building(home: Home) -> Iterator[str]:
    """Aside, because a kill while DuckDB writes its header leaves a file that it cannot open."""
    draft = Path(f"{home.database}.new")
    for leftover in (draft, Path(f"{draft}.wal")):
        leftover.unlink(missing_ok=True)
    yield str(draft)
    draft.chmod(0o600)
    draft.replace(home.database)


def _connect(path: str) -> Connection:
    return duckdb.connect(path, config={"autoinstall_known_extensions": False, "threads": 2})
