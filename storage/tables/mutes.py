"""Thoughts that the human never wants again."""

from dataclasses import dataclass
from datetime import datetime

from storage.db.database import Connection
from storage.db.table import Table, query


@dataclass(frozen=True)
class Mute:
    # The item whose rejection made it.
    review: int
    thought: str
    # None is everywhere.
    project: str | None
    at: datetime
    reason: str

    @property
    def where(self) -> str:
        return f"in {self.project}" if self.project else "everywhere"


MUTES = Table("mutes", Mute)


def every(db: Connection) -> list[Mute]:
    return MUTES.select(db, "ORDER BY review")


def in_project(db: Connection, project: str | None) -> dict[str, Mute]:
    """By thought."""
    found = MUTES.select(db, "WHERE project IS NULL OR project = ? ORDER BY review", project)
    return {mute.thought: mute for mute in found}


def remove(db: Connection, mute: Mute) -> None:
    query(db, "DELETE FROM mutes WHERE review = ?", mute.review)
