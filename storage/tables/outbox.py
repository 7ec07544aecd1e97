"""Messages to the human, kept until they are sent."""

from dataclasses import dataclass
from datetime import datetime

from storage.db.database import Connection
from storage.db.table import Table, query


@dataclass
class Message:
    """`topic` names what it is about, such as `brief 2026-06-10`, so that it is queued only once."""

    id: int
    topic: str
    channel: str
    text: str
    created_at: datetime
    not_before: datetime
    attempts: int = 0
    error: str = ""
    sent_at: datetime | None = None
    refused_by: str = ""


OUTBOX = Table("outbox", Message)


def unsent(db: Connection) -> list[Message]:
    return OUTBOX.select(db, "WHERE sent_at IS NULL ORDER BY id")


def was_queued(db: Connection, topic: str) -> bool:
    return OUTBOX.first(db, "WHERE topic = ?", topic) is not None


def drop_unsent(db: Connection, topic: str) -> None:
    query(db, "DELETE FROM outbox WHERE topic = ? AND sent_at IS NULL", topic)


def drop_message(db: Connection, message: int) -> None:
    query(db, "DELETE FROM outbox WHERE id = ?", message)
