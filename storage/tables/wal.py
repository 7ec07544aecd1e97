"""The write-ahead log of plans, actions, observations and outcomes. Tool calls come from the guard's log."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from storage.db.database import Connection
from storage.db.table import Table, query
from storage.secrets.masking import masked_start
from storage.text import cut

Kind = Literal["plan", "action", "observation", "outcome"]
MAX_ENTRY_CHARACTERS = 2000
_WITH_CALLS = """(SELECT "at", session, kind, text, id FROM wal UNION ALL
                  SELECT "at", session, 'action', tool || ': ' || subject || if(enforced, ' (refused)', ''), 0
                  FROM decisions WHERE session IS NOT NULL AND tool != 'prompt')"""


@dataclass(frozen=True)
class Entry:
    id: int = field(repr=False)  # A tool call has none.
    at: datetime
    session: int | None
    kind: Kind
    text: str


WAL = Table("wal", Entry)


def write(db: Connection, at: datetime, session: int | None, kind: Kind, text: str) -> Entry:
    return WAL.insert(db, Entry(WAL.next_id(db), at, session, kind, masked_start(text, MAX_ENTRY_CHARACTERS)))


def write_plan(db: Connection, at: datetime, session: int, text: str) -> None:
    """For text that was masked when it was stored. Compiling the patterns again would slow every `day`."""
    WAL.insert(db, Entry(WAL.next_id(db), at, session, "plan", cut(text, MAX_ENTRY_CHARACTERS)))


def search(db: Connection, words: str, session: int | None, limit: int) -> list[Entry]:
    """The latest entries that hold every word, oldest first."""
    conditions = "".join(" AND contains(lower(text), ?)" for _ in words.split())
    sql = f"""SELECT id, "at", session, kind, text FROM {_WITH_CALLS}
              WHERE (session = ? OR ? IS NULL){conditions} ORDER BY "at" DESC, id DESC LIMIT ?"""
    return [Entry(*row) for row in reversed(query(db, sql, session, session, *words.lower().split(), limit))]
