"""What the scout has found in each project, and how its last survey went."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from storage.db.database import Connection
from storage.db.table import Table
from storage.sightings import LeadKind


@dataclass
class Lead:
    """A sighting that keeps its id from one survey to the next."""

    id: int
    project: str
    kind: LeadKind
    key: str
    # What was read to find it. It is gone only once that has been read again, and lacks it.
    source: str
    path: str
    line: int | None
    text: str
    evidence: str
    strength: float
    found_at: datetime
    status: Literal["open", "unapproved", "dismissed"] = "open"
    gone_at: datetime | None = None
    agenda_item: int | None = None

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.path and self.line else self.path


@dataclass
class Survey:
    project: str
    at: datetime
    commit: str
    # By source, why it could not be read.
    unread: dict[str, str] = field(default_factory=dict)
    # Files of code and of docs for open-ended thoughts, the most often changed first.
    targets: dict[str, list[str]] = field(default_factory=dict)
    # By kind, how many weaker sightings found no room.
    left_out: dict[str, int] = field(default_factory=dict)


LEADS, SURVEYS = Table("leads", Lead), Table("surveys", Survey)


def of_project(db: Connection, project: str) -> list[Lead]:
    """Those that are gone too."""
    return LEADS.select(db, "WHERE project = ? ORDER BY id", project)


def present_in(db: Connection, project: str) -> list[Lead]:
    """Strongest first."""
    return LEADS.select(db, "WHERE project = ? AND gone_at IS NULL ORDER BY strength DESC, id", project)
