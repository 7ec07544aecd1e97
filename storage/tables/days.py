"""Each day's mood, and the plan that its ritual made."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from storage.db.database import Connection
from storage.db.table import Table, query
from storage.settings.agent import Slot


@dataclass
class Day:
    day: date
    mood: str
    reason: str
    flavour: str
    roll: float
    odds: list[dict[str, Any]]
    ritual_at: datetime | None = None
    signs: dict[str, Any] = field(default_factory=dict)
    drifted_to: str | None = None
    planned_with: str = ""

    @property
    def current_mood(self) -> str:
        return self.drifted_to or self.mood


@dataclass(frozen=True)
class Planned:
    planned_at: datetime
    day: date
    slot: Slot


DAYS = Table("days", Day)
PLAN = Table("plan", Planned)
_UNUSED = "NOT EXISTS (SELECT 1 FROM sessions WHERE sessions.planned_at = plan.planned_at)"


def days_before(db: Connection, day: date, limit: int) -> list[Day]:
    """Newest first."""
    return DAYS.select(db, "WHERE day < ? ORDER BY day DESC LIMIT ?", day, limit)


def moods_before(db: Connection, day: date, limit: int) -> list[str]:
    """Newest first."""
    return [
        mood
        for (mood,) in query(db, "SELECT mood FROM days WHERE day < ? ORDER BY day DESC LIMIT ?", day, limit)
    ]


def days_between(db: Connection, first: date, last: date) -> list[Day]:
    return DAYS.select(db, "WHERE day BETWEEN ? AND ? ORDER BY day", first, last)


def first_ritual(db: Connection) -> datetime | None:
    first: datetime | None = query(db, "SELECT min(ritual_at) FROM days")[0][0]
    return first


def plan_of(db: Connection, day: date) -> list[Planned]:
    return PLAN.select(db, "WHERE day = ? ORDER BY planned_at", day)


def pending_plan(db: Connection) -> list[Planned]:
    """The planned times that have no session yet."""
    return PLAN.select(db, f"WHERE {_UNUSED} ORDER BY planned_at")


def drop_plan_after(db: Connection, moment: datetime) -> None:
    query(db, f"DELETE FROM plan WHERE planned_at > ? AND {_UNUSED}", moment)
