"""The conversation about a piece of work."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from storage.db.database import Connection
from storage.db.table import Table, query
from storage.tables.sessions import Session


@dataclass
class Remark:
    id: int
    work: int
    at: datetime
    # Only an instruction is to be followed. A comment is a stranger's, and a question the agent's.
    kind: Literal["instruction", "comment", "question"]
    author: str
    text: str
    # Its id on the forge, so that it is read once.
    source: str | None = None
    # For an instruction, the session that took it up.
    session: int | None = None


REMARKS = Table("remarks", Remark)


def on_work(db: Connection, work: int) -> list[Remark]:
    return REMARKS.select(db, "WHERE work = ? ORDER BY id", work)


def given_to(db: Connection, session: Session) -> list[Remark]:
    """Its instructions, with those that it gave back because it did not carry them out."""
    clause = """WHERE kind = 'instruction' AND work = $1
                AND (session = $2 OR ($3 AND "at" <= $4 AND coalesce(session > $2, true))) ORDER BY id"""
    return REMARKS.select(
        db, clause, session.work, session.id, session.purpose == "revision", session.created_at
    )


def sent_back(db: Connection) -> list[int]:
    """The waiting work with an instruction that no session has taken up, oldest first."""
    sql = """SELECT work FROM remarks WHERE kind = 'instruction' AND session IS NULL
             AND work IN (SELECT id FROM reviews WHERE status = 'pending') GROUP BY work ORDER BY min(id)"""
    return [work for (work,) in query(db, sql)]


def hand_to(db: Connection, work: int, session: int) -> None:
    sql = "UPDATE remarks SET session = ? WHERE work = ? AND kind = 'instruction' AND session IS NULL"
    query(db, sql, session, work)


def take_back_from(db: Connection, session: int) -> None:
    query(db, "UPDATE remarks SET session = NULL WHERE session = ?", session)
