"""The working buffer: the human's backlog, and the agent's loose ends."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from storage.db.database import Connection
from storage.db.table import Table

Priority = Literal["high", "medium", "low"]


@dataclass
class AgendaItem:
    id: int
    text: str
    author: Literal["human", "agent"]
    created_at: datetime
    status: Literal["proposed", "open", "parked", "done", "declined"]
    priority: Priority = "medium"
    project: str | None = None
    expires_at: datetime | None = None
    # The item that it comes after, and builds on.
    after: int | None = None
    # Sessions up to this one were before the human's last word on it, and no longer count towards parking it.
    forgiven_through: int = 0
    # The cap for each of its sessions, in place of the budget's.
    usd: float | None = None
    # Granted to its sessions, whatever the agent's trust.
    permissions: list[str] = field(default_factory=list)
    # Its order within its priority. Until it is moved, its id stands in.
    position: int | None = None

    @property
    def thought(self) -> str:
        """What it is called where a thought would be named."""
        return f"agenda-{self.id}"


AGENDA = Table("agenda", AgendaItem)


def live_items(db: Connection, now: datetime) -> list[AgendaItem]:
    """The human's first, then by priority and position."""
    clause = """WHERE status IN ('proposed', 'open', 'parked') AND (expires_at IS NULL OR expires_at > ?)
                ORDER BY author != 'human', list_position(['high', 'medium', 'low'], priority),
                         coalesce(position, id)"""
    return AGENDA.select(db, clause, now)
