"""Reads every table as JSON Lines. The schema says what there is, so a new table needs no code here."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from storage.db.database import Connection, Database, copy_whole
from storage.home import Home

SNAPSHOT_PREFIX = "snapshot-"
_BATCH = 5000


@contextmanager
def snapshot(database: Database) -> Iterator[Database]:
    """Yields a private copy of the database. The real one is locked only while its file is copied."""
    with TemporaryDirectory(prefix=SNAPSHOT_PREFIX, dir=database.home.folder("run")) as folder:
        copy = Home(folder)
        with database.lease():
            pass  # Creates or migrates it, if need be.
        with database.locked():
            copy_whole(database.home.database, Path(copy.database))
        yield Database(copy)


def table_names(db: Connection, catalog: str | None = None) -> list[str]:
    sql = """SELECT table_name FROM duckdb_tables()
             WHERE database_name = coalesce(?, current_database()) AND table_name != 'migrations' ORDER BY 1"""
    return [name for (name,) in db.execute(sql, [catalog]).fetchall()]


def json_rows(db: Connection, table: str) -> Iterator[list[str]]:
    """A table's rows as JSON, in batches so that memory stays flat."""
    db.execute("SET memory_limit = '200MB'")
    rows = db.execute(f'SELECT to_json(whole_row) FROM "{table}" whole_row')
    while batch := rows.fetchmany(_BATCH):
        yield [row for (row,) in batch]


def sequences(db: Connection) -> dict[str, int]:
    """The last number that each sequence has given out."""
    sql = "SELECT sequence_name, greatest(last_value, start_value - 1) FROM duckdb_sequences()"
    return dict(db.execute(sql).fetchall())
