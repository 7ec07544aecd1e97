"""Tells a lost database from a new one, and a damaged one from one that is only out of reach."""

import os
import re
from contextlib import suppress
from pathlib import Path

import duckdb

from storage.errors import DatabaseError, DatabaseLostError
from storage.files import write_atomically
from storage.home import Home

MARKER = "has-database"
# Any of these shows that a missing database was lost.
_TRACES = (MARKER, "*.duckdb.wal", "backups/*.duckdb", "work/*")
_VERDICT = "database.verdict"
# DuckDB gives these the same types as damage, so only its words tell them apart.
_OUT_OF_REACH = re.compile(
    "Could not set lock|No space left|quota exceeded|File too large|Too many open files|Read-only file system"
    "|Out of Memory"
)
_CORRUPT = re.compile("Corrupt database file|Could not read enough bytes")


def had_database(home: Home) -> bool:
    return any(any(Path(home.root).glob(trace)) for trace in _TRACES)


def note_database(home: Home) -> None:
    Path(home.path(MARKER)).touch(0o600)


def is_about_the_file(error: duckdb.Error) -> bool:
    """Whether the fault is in the file, and not in a query. A wrong checksum comes as the bare base class."""
    kinds = (duckdb.OperationalError, duckdb.FatalException, duckdb.InternalError)
    return type(error) is duckdb.Error or isinstance(error, kinds)


def explained(path: str, error: Exception) -> DatabaseError:
    said = str(error).partition("\n\n")[0]  # A stack trace may follow.
    is_refusal = isinstance(error, duckdb.TransactionException) and not _CORRUPT.search(said)
    kind = DatabaseError if is_refusal or _OUT_OF_REACH.search(said) else DatabaseLostError
    return kind(f"{path} cannot be used: {' '.join(said.split())}")


def read_everything(connection: duckdb.DuckDBPyConnection) -> None:
    """Reads every row, since DuckDB checks a block only when it reads it. An index is read only by a write."""
    sql = "SELECT table_name FROM duckdb_tables() WHERE database_name = current_database()"
    for (table,) in connection.execute(sql).fetchall():
        connection.execute(f'SELECT max(hash(COLUMNS(*))) FROM "{table}"').fetchall()


def note_sound(home: Home) -> None:
    _note(home, "")


def note_if_corrupt(home: Home, error: DatabaseError) -> None:
    """One bad block must stop every command, and not only those that happen to read it."""
    if isinstance(error, DatabaseLostError) and _CORRUPT.search(error.cause):
        _note(home, error.cause)


def verdict(home: Home) -> str | None:
    """What is wrong with the file, or empty if nothing is. None if it has changed since anyone looked."""
    with suppress(FileNotFoundError):
        note = Path(home.path("run", _VERDICT)).read_text(encoding="utf-8", errors="replace")
        state, _, cause = note.partition("\n")
        return cause if state == _state(home) else None
    return None


def _note(home: Home, cause: str) -> None:
    # On a full disk the note is done without, which costs only another look.
    with suppress(OSError):
        write_atomically(home.runtime_file(_VERDICT), f"{_state(home)}\n{cause}", durable=False)


def _state(home: Home) -> str:
    files = [os.stat(path) for path in (home.database, f"{home.database}.wal") if os.path.exists(path)]
    return str([(file.st_ino, file.st_size, file.st_ctime_ns) for file in files])
