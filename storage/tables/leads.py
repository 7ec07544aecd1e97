"""What the scout has found in each project, and how its last survey went."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal

from storage.db.database import Connection
from storage.db.table import Table, query
from storage.sightings import LeadKind

# The sources that every project has. The others are tools, and the settings that point to them.
PROJECT, BASE, FILES, CHECK, RERUNS = "project", "work.base", "files", "check", "reruns"
SET_UP, MUTANTS, ISSUES = "work.setup", "mutants", "work.issue_label"
NOT_RUN_YET = "it has not been run on this commit yet"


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
    # Sessions up to this one no longer keep it from being taken.
    forgiven_through: int = 0

    @property
    def is_red_base(self) -> bool:
        """Whether it is a failure of the project's check. One from an outside report may be old, and does not count."""
        return (self.kind, self.source) == ("failing-check", CHECK)

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.path and self.line else self.path

    def as_data(self) -> dict[str, str]:
        facts = {"kind": self.kind, "place": self.place, "text": self.text, "evidence": self.evidence}
        return {name: value for name, value in facts.items() if value}


@dataclass
class Survey:
    project: str
    at: datetime
    commit: str
    # A digest of the project's settings at the time.
    settings: str
    # By source, why it could not be read.
    unread: dict[str, str] = field(default_factory=dict)
    # Files of code and of docs for open-ended thoughts, the most often changed first.
    targets: dict[str, list[str]] = field(default_factory=dict)
    # By kind, how many weaker sightings found no room.
    left_out: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Try:
    """A session on a lead, and the verdict on its work if it left any."""

    lead: int
    session: int
    day: date
    thought: str
    status: str
    work: int | None
    verdict: str | None


LEADS, SURVEYS = Table("leads", Lead), Table("surveys", Survey)


def of_project(db: Connection, project: str) -> list[Lead]:
    """Every lead of the project, including those that are gone."""
    return LEADS.select(db, "WHERE project = ? ORDER BY id", project)


def present_in(db: Connection, project: str) -> list[Lead]:
    """Strongest first."""
    return LEADS.select(db, "WHERE project = ? AND gone_at IS NULL ORDER BY strength DESC, id", project)


def with_open_item(db: Connection) -> list[Lead]:
    """Those that were put on the agenda, while that item is neither done nor declined."""
    return LEADS.select(db, "WHERE agenda_item IN (SELECT id FROM agenda WHERE status IN ('open', 'parked'))")


def of_kind(db: Connection, kind: LeadKind) -> list[Lead]:
    """In every project."""
    return LEADS.select(db, "WHERE kind = ? ORDER BY id", kind)


def of_agenda_item(db: Connection, item: int) -> Lead | None:
    return LEADS.first(db, "WHERE agenda_item = ?", item)


def replace_all(db: Connection, changed: list[Lead]) -> None:
    """Writes them in one statement, since a first survey may find thousands."""
    if changed:
        ids = [lead.id for lead in changed]
        query(db, "DELETE FROM leads WHERE id IN (SELECT unnest(?::JSON::INTEGER[]))", ids)
        LEADS.add_all(db, changed)


def tries_in(db: Connection, project: str) -> dict[int, list[Try]]:
    """By lead, oldest first."""
    sql = """SELECT s.lead, s.id, s.day, s.thought, s.status, r.id, r.status
             FROM sessions s LEFT JOIN reviews r ON r.id = s.work
             WHERE s.project = ? AND s.lead IS NOT NULL AND s.status != 'skipped' ORDER BY s.id"""
    tries: dict[int, list[Try]] = {}
    for row in query(db, sql, project):
        tries.setdefault(row[0], []).append(Try(*row))
    return tries


def last_visits(db: Connection, project: str) -> dict[str, date]:
    """By file, the last day on which a session was pointed at it."""
    sql = """SELECT target, max(day) FROM sessions
             WHERE project = ? AND target IS NOT NULL AND status != 'skipped' GROUP BY target"""
    return dict(query(db, sql, project))
