"""Builds a database from exported tables. Names come from our own schema, and values are only ever parameters."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import Field, fields
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin

import duckdb

from storage.db.database import Connection, attach, connect, migrate, prepare, version_of
from storage.db.dump import sequences, table_names
from storage.db.table import query
from storage.errors import BadFileError
from storage.evidence import Evidence
from storage.files import read_lines
from storage.tables.adaptations import Adaptation
from storage.tables.agenda import AgendaItem
from storage.tables.days import Planned
from storage.tables.decisions import Decision
from storage.tables.leads import Lead
from storage.tables.memories import Memory
from storage.tables.remarks import Remark
from storage.tables.reviews import Review
from storage.tables.sessions import Session
from storage.tables.steps import Step
from storage.tables.work import Work

# DuckDB's names for the database being built, which follows from its file's, and for the home's.
DRAFT, PRESENT = "intrusive", "present"
_BATCH = 20_000
# These fill by themselves when a new home is merely looked at.
_INCIDENTAL = {"days", "plan", "heartbeats", "flow_finishes", "incidents", "outbox"}
_RECORDS = {
    "adaptations": Adaptation,
    "agenda": AgendaItem,
    "decisions": Decision,
    "leads": Lead,
    "memories": Memory,
    "plan": Planned,
    "remarks": Remark,
    "reviews": Review,
    "sessions": Session,
    "steps": Step,
    "work": Work,
}
_FOLDER_NAME = "regexp_extract(folder, '[^/]*$')"
Line = tuple[int, dict[str, Any]]


@contextmanager
def empty_database(path: str, version: int) -> Iterator[Connection]:
    with connect(path) as db:
        # Each checkpoint writes the growing index again.
        db.execute("SET TimeZone = 'UTC'; SET checkpoint_threshold = '100MB'")
        prepare(db)
        migrate(db, 0, version)
        yield db


def load_table(db: Connection, table: str, path: Path) -> int:
    """Returns the number of rows. The first bad line is an error."""
    sql = """SELECT column_name, data_type FROM duckdb_columns()
             WHERE database_name = current_database() AND table_name = ? ORDER BY column_index"""
    types = dict(db.execute(sql, [table]).fetchall())
    # Read with a zone, so that a time which was given one is not taken for UTC.
    shape = json.dumps(
        [{name: "TIMESTAMPTZ" if kind == "TIMESTAMP" else kind for name, kind in types.items()}]
    )
    lines, count = _lines(path, types), 0
    while batch := list(islice(lines, _BATCH)):
        _insert(db, table, shape, batch, path)
        count += len(batch)
    return count


def _lines(path: Path, types: dict[str, str]) -> Iterator[Line]:
    nested = [name for name, kind in types.items() if kind == "JSON"]
    for number, line in enumerate(read_lines(path), start=1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
            if row.keys() != types.keys():
                row = {key.strip().lower(): value for key, value in row.items()}
        except (ValueError, AttributeError, RecursionError):
            raise BadFileError(
                f"{path}, line {number}: damaged or cut off; expected one JSON object"
            ) from None
        if row.keys() != types.keys():
            key = min(row.keys() ^ types.keys())
            raise BadFileError(
                f"{path}, line {number}: {key}: {'missing' if key in types else 'unknown'} key"
            )
        for name in nested:
            if not isinstance(row[name], list | dict | None):
                raise BadFileError(f"{path}, line {number}: {name}: expected a list or an object")
        yield number, row


def _insert(db: Connection, table: str, shape: str, batch: list[Line], path: Path) -> None:
    sql = f'INSERT INTO "{table}" SELECT one.* FROM (SELECT unnest(from_json_strict(?, ?)) AS one)'
    try:
        db.execute(sql, [json.dumps([row for _, row in batch]), shape])
    except (duckdb.DataError, duckdb.IntegrityError, duckdb.InvalidInputException) as error:
        if len(batch) == 1:
            raise BadFileError(f"{path}, line {batch[0][0]}: {str(error).splitlines()[0]:.200}") from None
        # Halving finds the line.
        for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
            _insert(db, table, shape, half, path)


def continue_sequences(db: Connection, last_given: dict[str, int]) -> None:
    sql = "SELECT table_name, column_name FROM duckdb_columns() WHERE contains(column_default, ?)"
    for name in sequences(db):
        users = db.execute(sql, [f"nextval('{name}')"]).fetchall()
        highest = [query(db, f'SELECT max("{column}") FROM "{table}"')[0][0] or 0 for table, column in users]
        if last := max([last_given.get(name, 0), *highest]):
            db.execute(f"SELECT setval('{name}', ?)", [last]).fetchall()


def check_keywords(db: Connection, tables: Path) -> None:
    """The schema takes any text for a slot or a status, but the rules know only a few."""
    for table, record in _RECORDS.items():
        for field in fields(record):
            _check_keyword(db, tables, table, field, f'"{field.name}"')
    known = {field.name: field for field in fields(Evidence)}
    for (key,) in query(db, "SELECT DISTINCT unnest(json_keys(evidence)) FROM sessions"):
        if key not in known:
            raise BadFileError(f"{tables / 'sessions'}.jsonl: evidence: {key!r:.40}: unknown key")
        _check_keyword(db, tables, "sessions", known[key], f"evidence ->> '{key}'")


def _check_keyword(db: Connection, tables: Path, table: str, field: Field[Any], column: str) -> None:
    kinds = get_args(field.type) if get_origin(field.type) is Union else (field.type,)
    allowed = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
    for (word,) in query(db, f"SELECT DISTINCT {column} FROM {table}") if allowed else ():
        if word not in (None, *allowed):
            raise BadFileError(
                f"{tables / table}.jsonl: {field.name}: expected one of {', '.join(allowed)}, but found {word!r:.40}"
            )


def settle_workspaces(db: Connection, work_folder: str, tables: Path) -> None:
    """Points every workspace into this home, and refuses what git would misread. Both get deleted in time."""
    sessions, work = tables / "sessions.jsonl", tables / "work.jsonl"
    for (row,) in query(db, f"SELECT id FROM sessions WHERE NOT regexp_matches({_FOLDER_NAME}, '^[0-9]+-')"):
        raise BadFileError(f"{sessions}, id {row}: folder: expected a session's workspace")
    sql = f"UPDATE sessions SET folder = ? || {_FOLDER_NAME} WHERE folder IS NOT NULL"
    query(db, sql, os.path.join(work_folder, ""))
    for row, branch, commits in query(db, "SELECT id, branch, concat(base, tip) FROM sessions"):
        if (branch and not branch.startswith("intrusive/")) or not re.fullmatch("[0-9a-f]*", commits):
            raise BadFileError(f"{sessions}, id {row}: expected a branch under intrusive/, and commit ids")
    for row, commits in query(db, "SELECT id, concat(revised_from, published) FROM work"):
        if not re.fullmatch("[0-9a-f]*", commits):
            raise BadFileError(f"{work}, id {row}: expected commit ids")
    for (row,) in query(db, "SELECT id FROM work EXCEPT SELECT id FROM full_work"):
        raise BadFileError(f"{work}, id {row}: its session or its review is missing")


def drop_missed_plan(db: Connection, now: datetime) -> int:
    sql = """DELETE FROM plan WHERE planned_at <= ?
             AND NOT EXISTS (SELECT 1 FROM sessions WHERE sessions.planned_at = plan.planned_at)"""
    return int(query(db, sql, now)[0][0])


def projects_awaiting_review(db: Connection) -> list[str]:
    sql = """SELECT DISTINCT project FROM full_work JOIN reviews USING (id)
             WHERE status = 'pending' AND project IS NOT NULL ORDER BY 1"""
    return [project for (project,) in query(db, sql)]


@contextmanager
def beside(db: Connection, home_database: str) -> Iterator[None]:
    """Makes a home's database readable as PRESENT, without changing it."""
    attach(db, home_database, PRESENT, read_only=True)
    try:
        yield
    finally:
        db.execute(f"DETACH {PRESENT}")


def records_in(db: Connection, catalog: str) -> dict[str, int]:
    """The tables that show use, with their numbers of rows."""
    tables = [name for name in table_names(db, catalog) if name not in _INCIDENTAL]
    counts = {name: query(db, f'SELECT count(*) FROM {catalog}."{name}"')[0][0] for name in tables}
    return {name: count for name, count in counts.items() if count}


def is_all_present(db: Connection) -> bool:
    if query(db, f"SELECT max(version) FROM {PRESENT}.migrations") != [(version_of(db),)]:
        return False
    # As JSON, because an export changes the spacing inside JSON columns.
    rows = 'SELECT md5_number(to_json(whole_row)) FROM {}."{}" whole_row'
    return not any(
        query(db, f"{rows.format(DRAFT, name)} EXCEPT {rows.format(PRESENT, name)} LIMIT 1")
        for name in records_in(db, DRAFT)
    )
