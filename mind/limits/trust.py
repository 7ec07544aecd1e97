"""Earned trust, which decides between acting and asking. Only evidence and the human move it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from mind.life import Life
from storage.db.database import Connection
from storage.guard.mandates import Gate
from storage.tables.trust import TRUST_EVENTS, TrustEvent, latest_events

# Work in the agent's own folder is always allowed. Its trust is half of every other category's standing.
WORK = "work"
STARTING_LEVELS = {
    WORK: 0.5,
    "browse_web": 0.7,
    "message_human": 0.6,
    "install_software": 0.4,
    "post_online": 0.3,
    "push_code": 0.3,
    "deploy": 0.2,
}
THRESHOLDS = {
    "browse_web": 0.3,
    "message_human": 0.25,
    "install_software": 0.6,
    "post_online": 0.65,
    "push_code": 0.7,
    "deploy": 0.75,
}
AUTONOMY_SHIFTS = {"conservative": 0.1, "balanced": 0.0, "full": -0.1}
IDLE_AFTER = timedelta(days=3)
DRIFT_PER_DAY = 0.01

# A gain closes this share of the gap to 1, and a loss takes this share of the level.
ACCEPTED, ACCEPTED_AND_VERIFIED, CHECK_PASSED, REQUEST_GRANTED = 0.05, 0.08, 0.01, 0.08
REJECTED, BLOCKED = -0.1, -0.05


@dataclass(frozen=True)
class Standing:
    category: str
    level: float
    effective: float
    threshold: float
    gate: Gate


def drifted(event: TrustEvent, now: datetime) -> float:
    start = STARTING_LEVELS[event.category]
    step = DRIFT_PER_DAY * max(0, (now - event.at - IDLE_AFTER).days)
    return max(start, event.after - step) if event.after > start else min(start, event.after + step)


def levels(db: Connection, now: datetime) -> dict[str, float]:
    return STARTING_LEVELS | {event.category: drifted(event, now) for event in latest_events(db, 1)}


def move(life: Life, db: Connection, categories: Iterable[str], share: float, cause: str) -> None:
    _change(life, db, categories, lambda level: level + share * (1 - level if share > 0 else level), cause)


def undo(life: Life, db: Connection, categories: Iterable[str], share: float, cause: str) -> None:
    """The reverse of `move`."""

    def rule(level: float) -> float:
        return max(0, (level - share) / (1 - share)) if share > 0 else min(1, level / (1 + share))

    _change(life, db, categories, rule, cause)


def _change(
    life: Life, db: Connection, categories: Iterable[str], rule: Callable[[float], float], cause: str
) -> None:
    current = levels(db, life.now())
    for category in sorted(set(categories) & current.keys()):
        before = current[category]
        TRUST_EVENTS.insert(
            db, TrustEvent(TRUST_EVENTS.next_id(db), life.now(), category, before, rule(before), cause)
        )


def standings(life: Life, db: Connection, mood_id: str) -> list[Standing]:
    current, autonomy = levels(db, life.now()), life.config.autonomy
    result = [Standing(WORK, current[WORK], current[WORK], 0, "act")]
    for category, threshold in THRESHOLDS.items():
        effective = (current[category] + current[WORK]) / 2 - life.catalog.mood(mood_id).risk
        threshold += AUTONOMY_SHIFTS[autonomy.level]
        gate: Gate = "act" if round(effective - threshold, 6) >= 0 else "ask"
        gate = gate if category in autonomy.permissions else "off"
        result.append(Standing(category, current[category], effective, threshold, gate))
    return result


def gates(life: Life, db: Connection, mood_id: str) -> dict[str, Gate]:
    return {standing.category: standing.gate for standing in standings(life, db, mood_id)[1:]}


def in_force(gates: dict[str, Gate]) -> set[str]:
    return {name for name, gate in gates.items() if gate == "act"}
