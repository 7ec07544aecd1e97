"""What evolution has learned. The newest adaptation that is applied holds every weight in force."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NotRequired, TypedDict

from storage.db.database import Connection
from storage.db.table import Table, query

# The first two are the pools of thoughts.
Area = Literal["day", "night", "mood", "hour"]


class Learned(TypedDict):
    weight: float
    evidence: str
    # For a thought: its own record and its kind's when the weight was set, to tell what moves it next. Zero is neutral.
    own: NotRequired[float]
    kin: NotRequired[float]


class Change(TypedDict):
    area: Area
    name: str
    before: float
    after: float
    evidence: str
    project: NotRequired[str]


# By `key_of`. Beside those of projects, a plain `day` or `night` serves a project that has none yet.
Weights = dict[str, dict[str, Learned]]


def key_of(area: Area, project: str | None) -> str:
    return f"{area}:{project}" if project else area


def weights_for(weights: Weights, area: Area, project: str | None) -> dict[str, Learned]:
    return weights.get(key_of(area, project), weights.get(area, {}))


@dataclass
class Adaptation:
    id: int
    at: datetime
    status: Literal["applied", "proposed", "rejected", "withdrawn", "rolled-back"]
    changes: list[Change]
    weights: Weights = field(repr=False)
    review: int | None = None
    undone_at: datetime | None = None


ADAPTATIONS = Table("adaptations", Adaptation)


def in_force(db: Connection) -> Adaptation | None:
    return ADAPTATIONS.first(db, "WHERE status = 'applied' ORDER BY id DESC")


def proposed(db: Connection) -> Adaptation | None:
    return ADAPTATIONS.first(db, "WHERE status = 'proposed'")


def of_review(db: Connection, review: int) -> Adaptation | None:
    return ADAPTATIONS.first(db, "WHERE review = ?", review)


def applied_from(db: Connection, first_id: int) -> list[Adaptation]:
    return ADAPTATIONS.select(db, "WHERE status = 'applied' AND id >= ? ORDER BY id", first_id)


def last_rolled_back(db: Connection) -> list[Adaptation]:
    """Those of the latest rollback, oldest first. None once a newer adaptation is in force."""
    clause = """WHERE status = 'rolled-back'
                AND undone_at = (SELECT max(undone_at) FROM adaptations WHERE status = 'rolled-back')
                AND id > (SELECT coalesce(max(id), 0) FROM adaptations WHERE status = 'applied') ORDER BY id"""
    return ADAPTATIONS.select(db, clause)


def applied_ids(db: Connection) -> list[int]:
    return [number for (number,) in query(db, "SELECT id FROM adaptations WHERE status = 'applied'")]


def undone_since(db: Connection, moment: datetime) -> list[Adaptation]:
    return ADAPTATIONS.select(db, "WHERE undone_at > ?", moment)


def latest(db: Connection, limit: int | None) -> list[Adaptation]:
    """Newest first."""
    return ADAPTATIONS.select(db, "ORDER BY id DESC LIMIT ?", limit)


def is_outdated(db: Connection, adaptation: Adaptation) -> bool:
    """Whether a later one has been made, or one that it built on has been rolled back."""
    clause = "WHERE id > ? OR (status = 'rolled-back' AND undone_at >= ?)"
    return ADAPTATIONS.first(db, clause, adaptation.id, adaptation.at) is not None
