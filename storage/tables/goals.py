"""Agenda items that are judged by a number, and each attempt at one."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from storage.db.database import Connection
from storage.db.table import Table


@dataclass
class Goal:
    # That of its agenda item.
    id: int
    measure: str
    higher: bool = False
    until: float | None = None
    # What its numbers are in. None until the first has been read.
    unit: str | None = None

    def is_met_by(self, number: float) -> bool:
        return self.until is not None and (number >= self.until if self.higher else number <= self.until)


@dataclass
class GoalAttempt:
    """Written before the agent starts. A `revised` one was the human's instruction or a refresh, and always stays."""

    session: int
    goal: int
    at: datetime
    # The commit that it started from, and the one that it left.
    start: str
    tip: str = ""
    result: Literal["running", "kept", "set-aside", "revised"] = "running"
    before: float | None = None
    after: float | None = None
    title: str = ""
    # How sure the numbers are, or why it was set aside.
    detail: str = ""


GOALS = Table("goals", Goal)
ATTEMPTS = Table("goal_attempts", GoalAttempt)


def attempts_at(db: Connection, goal: int) -> list[GoalAttempt]:
    """Those that are over, oldest first."""
    return ATTEMPTS.select(db, "WHERE goal = ? AND result != 'running' ORDER BY session", goal)
