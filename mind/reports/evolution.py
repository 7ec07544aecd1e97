"""What evolution has learned and changed, as plain data."""

from mind.evolution.cycle import Cycle, current_evidence
from mind.evolution.findings import find
from mind.life import Life
from mind.reports.views import View, record_view
from storage.tables import adaptations
from storage.tables.adaptations import Adaptation


def adaptation_view(life: Life, adaptation: Adaptation) -> View:
    return record_view(life, adaptation, without=("weights",))


def cycle_view(life: Life, cycle: Cycle) -> View:
    return {
        "mode": life.config.evolution.mode,
        "adaptation": cycle.adaptation and adaptation_view(life, cycle.adaptation),
        "findings": [*map(vars, cycle.findings)],
    }


def evolution_view(life: Life) -> View:
    with life.database.lease() as db:
        current, waiting = adaptations.in_force(db), adaptations.proposed(db)
    weights = [
        {"area": area, "name": name, **entry}
        for area, entries in (current.weights if current else {}).items()
        for name, entry in sorted(entries.items(), key=lambda pair: -pair[1]["weight"])
    ]
    return {
        "mode": life.config.evolution.mode,
        "weights": weights,
        "proposal": waiting and waiting.review,
        "findings": [*map(vars, find(current_evidence(life), life.catalog, life.today()))],
    }


def history_view(life: Life, limit: int | None) -> list[View]:
    """Oldest first."""
    with life.database.lease() as db:
        return [adaptation_view(life, adaptation) for adaptation in reversed(adaptations.latest(db, limit))]
