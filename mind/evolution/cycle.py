"""One cycle of evolution: weigh the evidence, work out the weights, and apply or propose what has changed."""

import math
from dataclasses import dataclass, field
from datetime import timedelta
from statistics import fmean

import polars as pl

from mind.day import leads, mood
from mind.day.influence import EVIDENCE_WINDOW, HOUR_BANDS
from mind.day.thoughts import drawable
from mind.evolution import control, evidence, weights
from mind.evolution.findings import Finding, find
from mind.evolution.reasons import Estimate
from mind.life import Life
from storage.db.database import Connection
from storage.locks import lock
from storage.settings.agent import Slot
from storage.tables import adaptations
from storage.tables.adaptations import Adaptation, Area, Change, Learned, Weights, key_of, weights_for
from storage.tables.heartbeats import EVOLUTION, FLOW_FINISHES, FlowFinish
from storage.tables.results import results_since

# A smaller step than this, as a ratio, is not worth a line in the record or the human's attention.
SMALLEST_CHANGE = 1.15
DUE_AFTER = timedelta(hours=26)
_SLOTS: tuple[Slot, ...] = ("day", "night")
# By area and project.
Wanted = dict[tuple[Area, str | None], dict[str, Estimate]]


@dataclass(frozen=True)
class Cycle:
    adaptation: Adaptation | None = None
    findings: list[Finding] = field(default_factory=list)


def current_evidence(life: Life) -> pl.DataFrame:
    with life.database.lease() as db:
        results = results_since(db, life.today() - EVIDENCE_WINDOW)
    return evidence.weighed(results, life.today(), life.config.schedule.timezone)


def evolve(life: Life) -> Cycle:
    if life.config.evolution.mode == "off":
        return Cycle()
    weighed = current_evidence(life)
    projects: list[str | None] = [*life.config.work.projects] or [None]
    wanted: Wanted = {
        (slot, project): _thought_weights(life, weighed, slot, project)
        for slot in _SLOTS
        for project in projects
    }
    wanted["mood", None] = weights.context_weights(weighed, "woke_as", list(life.catalog.moods), "moods")
    wanted["hour", None] = weights.context_weights(
        weighed.filter(slot="day"), "hour", list(HOUR_BANDS), "hours"
    )
    with lock(life.home, "review"), life.database.lease() as db:
        adaptation = control.submit(life, db, *_changed(life, db, wanted))
        FLOW_FINISHES.save(db, FlowFinish(EVOLUTION, life.now()))
    return Cycle(adaptation, find(weighed, life.catalog, life.today()))


def _thought_weights(
    life: Life, weighed: pl.DataFrame, slot: Slot, project: str | None
) -> dict[str, Estimate]:
    with life.database.lease() as db:
        pool = drawable(life, db, mood.todays(life, db), slot, project)
        lacking = leads.lacking(life, db, slot, project)
    seen = evidence.for_project(weighed.filter(slot=slot), project)
    kinds = {name: thought.kind for name, thought in life.catalog.thoughts.items()}
    learned = weights.thought_weights(seen, pool, kinds)
    if lacking:
        # Favourites that wait for a lead would hold all the shares, and leave the rest level at the floor.
        learned |= weights.thought_weights(seen, [name for name in pool if name not in lacking], kinds)
    return learned


def is_overdue(life: Life) -> bool:
    """Whether the nightly run was missed, as on a machine that is off at night."""
    with life.database.lease() as db:
        last_run = FLOW_FINISHES.get(db, EVOLUTION)
    return life.config.evolution.mode != "off" and (
        last_run is None or abs(life.now() - last_run.finished_at) > DUE_AFTER
    )


def _changed(life: Life, db: Connection, wanted: Wanted) -> tuple[list[Change], Weights]:
    """The changes that are worth making, and every weight as it would be after them."""
    current, held = adaptations.in_force(db), control.held(life, db)
    result: Weights = {}
    changes = []
    for (area, project), entries in wanted.items():
        kept = dict(weights_for(current.weights, area, project)) if current else {}
        result[key_of(area, project)] = kept
        gone = [name for name in kept if area in _SLOTS and not life.catalog.is_enabled(name)]
        for name, estimate in (entries | dict.fromkeys(gone, Estimate(1, "it is not enabled"))).items():
            if {(area, project, name), (area, None, name)} & held:
                continue
            last = kept.get(name, Learned(weight=1.0, evidence=""))
            before, after = last["weight"], estimate.weight
            if abs(math.log(after / before)) >= math.log(SMALLEST_CHANGE):
                why = estimate.facts if name in gone else estimate.why_it_moved(last)
                change = Change(area=area, name=name, before=before, after=after, evidence=why)
                if project:
                    change["project"] = project
                changes.append(change)
                kept[name] = estimate.learned()
            elif name in kept:
                kept[name] = last | {"evidence": estimate.why_it_is(before)}
    for slot in (slot for slot in _SLOTS if slot not in result):
        result[slot] = _mean_of([result[key_of(slot, project)] for project in life.config.work.projects])
    return sorted(changes, key=lambda change: -abs(change["after"] - change["before"])), result


def _mean_of(projects: list[dict[str, Learned]]) -> dict[str, Learned]:
    """Each thought's mean weight, which a newly added project starts from."""
    return {
        name: Learned(
            weight=round(fmean(learned[name]["weight"] if name in learned else 1 for learned in projects), 3),
            evidence="its mean weight in the other projects",
        )
        for name in sorted({name for learned in projects for name in learned})
    }
