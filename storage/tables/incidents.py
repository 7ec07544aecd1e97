"""Things that went wrong and stay open until they are seen to work again."""

from dataclasses import dataclass
from datetime import datetime

from storage.db.database import Connection
from storage.db.table import Table


@dataclass
class Incident:
    id: int
    part: str
    opened_at: datetime
    # The present cause, or the last one if it is closed.
    detail: str
    closed_at: datetime | None = None
    # What it began with, if the cause has changed since.
    first_detail: str | None = None


INCIDENTS = Table("incidents", Incident)


def open_incidents(db: Connection) -> list[Incident]:
    return INCIDENTS.select(db, "WHERE closed_at IS NULL ORDER BY id")


def closed_since(db: Connection, detail: str, moment: datetime) -> Incident | None:
    return INCIDENTS.first(db, "WHERE ? IN (detail, first_detail) AND closed_at > ?", detail, moment)


def latest(db: Connection, limit: int | None = None) -> list[Incident]:
    """The open ones first, then the newest."""
    return INCIDENTS.select(db, "ORDER BY closed_at IS NOT NULL, id DESC LIMIT ?", limit)
