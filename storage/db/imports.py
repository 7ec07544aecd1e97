"""What a home holds before an import, and the bulk writing of what the import adds."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Any

import duckdb

from storage.db import damage
from storage.db.database import Connection, Database, attach, connect
from storage.db.table import Table, query
from storage.home import Home
from storage.tables.sessions import SESSIONS, Session


@dataclass(frozen=True)
class Holdings:
    digests: set[str] = field(default_factory=set)
    days: set[date] = field(default_factory=set)
    awards: set[str] = field(default_factory=set)
    has_trust: bool = False
    has_plan: bool = False
    last_session_at: datetime | None = None


def holdings_of(home: Home) -> Holdings:
    """What the home already holds. It creates and migrates nothing, so a dry run can call it."""
    if not os.path.exists(home.database):
        return Holdings()
    could_be_in_use = os.path.exists(home.path("run", "database.lock"))
    with Database(home).locked() if could_be_in_use else nullcontext(), connect(":memory:") as db:
        try:
            attach(db, home.database, "home", read_only=True)
        except duckdb.Error as error:
            raise damage.explained(home.database, error) from None
        db.execute("USE home")
        return Holdings(
            digests=_values(db, "SELECT digest FROM imported"),
            days=_values(db, "SELECT day FROM days"),
            awards=_values(db, "SELECT id FROM awards"),
            has_trust=bool(_values(db, "SELECT 1 FROM trust_events LIMIT 1")),
            has_plan=bool(_values(db, "SELECT 1 FROM plan LIMIT 1")),
            last_session_at=_last_session_at(db),
        )


def _values(db: Connection, sql: str) -> set[Any]:
    try:
        return {value for (value,) in query(db, sql)}
    except duckdb.CatalogException:  # A format from before this table.
        return set()


def _last_session_at(db: Connection) -> datetime | None:
    return next(iter(_values(db, "SELECT created_at FROM sessions ORDER BY id DESC LIMIT 1")), None)


def record_imported(db: Connection, digests: list[str]) -> None:
    query(db, "INSERT INTO imported SELECT unnest(from_json(?, '[\"VARCHAR\"]'))", digests)


def add_numbered(db: Connection, table: Table[Any], records: Sequence[Any]) -> None:
    first = table.next_id(db)
    table.add_all(db, [replace(record, id=number) for number, record in enumerate(records, first)])


def add_sessions(db: Connection, sessions: Sequence[Session]) -> None:
    """Adds imported sessions. Ids follow time, so those older than the home's latest are numbered down from -1."""
    last_at = _last_session_at(db)
    [(lowest,)] = query(db, "SELECT least(min(id), 0) FROM sessions")
    in_order = sorted(sessions, key=lambda session: session.created_at)
    earlier = [session for session in in_order if last_at and session.created_at < last_at]
    add_numbered(db, SESSIONS, in_order[len(earlier) :])
    SESSIONS.add_all(db, [replace(s, id=number) for number, s in enumerate(earlier, lowest - len(earlier))])
