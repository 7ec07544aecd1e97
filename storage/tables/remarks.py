"""The conversation about a piece of work."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from storage.db.database import Connection
from storage.db.table import Table, query
from storage.tables.sessions import Session

# Only an instruction is to be followed. A note is a teammate's that asks for nothing, a comment a stranger's, a
# question the agent's, and `ci` the log of a pull request's failed checks.
RemarkKind = Literal["instruction", "note", "comment", "question", "ci"]
_VERBS: dict[RemarkKind, str] = {
    "instruction": "asked for",
    "note": "remarked, and asked for no change",
    "comment": "commented, with no write access",
    "question": "asked",
    "ci": "failed",
}
_WAITS = "kind IN ('instruction', 'ci') AND session IS NULL"


@dataclass
class Remark:
    id: int
    work: int
    at: datetime
    kind: RemarkKind
    author: str
    text: str
    # Its id on the forge, so that it is read once.
    source: str | None = None
    # For an instruction or a failed CI, the session that took it up.
    session: int | None = None

    @property
    def verb(self) -> str:
        """What its author did, for a reader."""
        return _VERBS[self.kind]


REMARKS = Table("remarks", Remark)


def on_work(db: Connection, work: int) -> list[Remark]:
    return REMARKS.select(db, "WHERE work = ? ORDER BY id", work)


def given_to(db: Connection, session: Session) -> list[Remark]:
    """Its instructions and failed CI runs, with those that it gave back because it did not carry them out."""
    clause = """WHERE kind IN ('instruction', 'ci') AND work = $1
                AND (session = $2 OR ($3 AND "at" <= $4 AND coalesce(session > $2, true))) ORDER BY id"""
    return REMARKS.select(
        db, clause, session.work, session.id, session.purpose == "revision", session.created_at
    )


def sent_back(db: Connection) -> list[int]:
    """The waiting work with an instruction or a failed CI that no session has taken up, oldest first."""
    sql = f"""SELECT work FROM remarks WHERE {_WAITS}
             AND work IN (SELECT id FROM reviews WHERE status = 'pending') GROUP BY work ORDER BY min(id)"""
    return [work for (work,) in query(db, sql)]


def hand_to(db: Connection, work: int, session: int) -> None:
    sql = f"UPDATE remarks SET session = ? WHERE work = ? AND {_WAITS}"
    query(db, sql, session, work)


def take_back_from(db: Connection, session: int, *, ci_too: bool) -> None:
    query(db, "UPDATE remarks SET session = NULL WHERE session = ? AND (? OR kind != 'ci')", session, ci_too)


def delete(db: Connection, said: list[Remark]) -> None:
    for remark in said:
        query(db, "DELETE FROM remarks WHERE id = ?", remark.id)
