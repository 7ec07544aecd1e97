"""One cycle of evolution: weigh the evidence, work out the weights, and apply or propose what has changed."""

import math
from dataclasses import dataclass, field
from datetime import timedelta

import polars as pl

from mind.day import mood
from mind.day.influence import EVIDENCE_WINDOW, HOUR_BANDS
from mind.day.thoughts import drawable
from mind.evolution import control, evidence, weights
from mind.evolution.findings import Finding, find
from mind.life import Life
from storage.db.database import Connection
from storage.locks import lock
from storage.tables import adaptations
from storage.tables.adaptations import Adaptation, Change, Learned, Weights
from storage.tables.heartbeats import EVOLUTION, FLOW_MARKS, FlowMark
from storage.tables.results import results_since

# A smaller step than this, as a ratio, is not worth a line in the record or the human's attention.
SMALLEST_CHANGE = 1.15
DUE_AFTER = timedelta(hours=26)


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
    with life.database.lease() as db:
        day = mood.todays(life, db)
        day_pool, night_pool = (drawable(life, db, day, slot) for slot in ("day", "night"))
    pop_ins = weighed.filter(slot="day")
    wanted: Weights = {
        "day": weights.thought_weights(pop_ins, day_pool),
        "night": weights.thought_weights(weighed.filter(slot="night"), night_pool),
        "mood": weights.shades(weighed, "woke_as", list(life.catalog.moods)),
        "hour": weights.shades(pop_ins, "hour", list(HOUR_BANDS)),
    }
    with lock(life.home, "review"), life.database.lease() as db:
        adaptation = control.submit(life, db, *_changed(life, db, wanted))
        FLOW_MARKS.save(db, FlowMark(EVOLUTION, life.now()))
    return Cycle(adaptation, find(weighed, life.catalog, life.today()))


def is_overdue(life: Life) -> bool:
    """As on a machine that is off every night."""
    with life.database.lease() as db:
        mark = FLOW_MARKS.get(db, EVOLUTION)
    return life.config.evolution.mode != "off" and (
        mark is None or abs(life.now() - mark.finished_at) > DUE_AFTER
    )


def _changed(life: Life, db: Connection, wanted: Weights) -> tuple[list[Change], Weights]:
    """The changes that are worth making, and every weight as it would be after them."""
    current, held = adaptations.in_force(db), control.held(life, db)
    result: Weights = {area: dict(current.weights.get(area, {})) if current else {} for area in wanted}
    changes = []
    for area, entries in wanted.items():
        is_thought = area in ("day", "night")
        gone = [name for name in result[area] if is_thought and not life.catalog.is_enabled(name)]
        for name, entry in (
            entries | dict.fromkeys(gone, Learned(weight=1, evidence="it is not enabled"))
        ).items():
            before, after = result[area].get(name, {"weight": 1.0})["weight"], round(entry["weight"], 3)
            if (area, name) in held:
                continue
            if abs(math.log(after / before)) >= math.log(SMALLEST_CHANGE):
                changes.append(
                    Change(area=area, name=name, before=before, after=after, evidence=entry["evidence"])
                )
                result[area][name] = Learned(weight=after, evidence=entry["evidence"])
            elif name in result[area]:
                result[area][name] = Learned(weight=before, evidence=entry["evidence"])
    return sorted(changes, key=lambda change: -abs(change["after"] - change["before"])), result
