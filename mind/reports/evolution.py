"""What evolution has learned and changed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

from mind.life import Life
from storage.settings.agent import Slot
from storage.tables import adaptations
from storage.tables.adaptations import Adaptation, Area, weights_for

if TYPE_CHECKING:
    from mind.evolution.cycle import Cycle
    from mind.evolution.findings import Finding


@dataclass(frozen=True)
class CycleView:
    mode: str
    adaptation: Adaptation | None
    findings: list["Finding"]


@dataclass(frozen=True)
class Weight:
    area: Area
    name: str
    weight: float
    evidence: str
    # None for moods and hours, and where there is no project.
    project: str | None


@dataclass(frozen=True)
class Evolution:
    mode: str
    weights: list[Weight]
    # The review item that holds it.
    proposal: int | None
    findings: list["Finding"]


def cycle_view(life: Life, cycle: "Cycle") -> CycleView:
    adaptation = life.localised(cycle.adaptation) if cycle.adaptation else None
    return CycleView(life.config.evolution.mode, adaptation, cycle.findings)


def evolution_view(life: Life) -> Evolution:
    # These load polars, and the scheduler imports this file.
    from mind.evolution.cycle import current_evidence
    from mind.evolution.findings import find

    with life.database.lease() as db:
        current, waiting = adaptations.in_force(db), adaptations.proposed(db)
    projects: list[str | None] = [*life.config.work.projects] or [None]
    weights = [
        Weight(area, name, entry["weight"], entry["evidence"], project)
        for area in get_args(Area)
        for project in (projects if area in get_args(Slot) else [None])
        for name, entry in sorted(
            weights_for(current.weights if current else {}, area, project).items(),
            key=lambda pair: -pair[1]["weight"],
        )
    ]
    findings = find(current_evidence(life), life.catalog, life.today())
    return Evolution(life.config.evolution.mode, weights, waiting.review if waiting else None, findings)


def adaptations_view(life: Life, limit: int | None) -> list[Adaptation]:
    """Oldest first."""
    with life.database.lease() as db:
        return [*map(life.localised, reversed(adaptations.latest(db, limit)))]
