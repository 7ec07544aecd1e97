"""Results move the mood during the day."""

from mind.day import mood
from mind.life import Life
from storage.db.database import Connection
from storage.tables import sessions
from storage.tables.days import DAYS
from storage.tables.sessions import Status

RESULTS_BEFORE_DRIFT = 3

_FEELINGS: dict[Status, tuple[int, int]] = {
    "nothing": (-1, 0),
    "failed": (-1, -1),
    "timed-out": (1, -1),
    "blocked": (1, -1),
}


def feeling_after(status: Status, changed_something: bool) -> tuple[int, int]:
    """The energy and vibe that an observed outcome stands for."""
    if status == "done":
        return (1, 1) if changed_something else (0, 1)
    return _FEELINGS.get(status, (0, 0))


def drift_of(feelings: list[tuple[int, int]]) -> str | None:
    if len(feelings) < RESULTS_BEFORE_DRIFT:
        return None
    energy, vibe = map(sum, zip(*feelings, strict=True))
    if energy >= 2 and vibe >= 2:
        return "hyperfocus"
    if energy <= -2 and vibe <= -2:
        return "cozy"
    if energy >= 2 and vibe <= -1:
        return "restless"
    return "social" if vibe >= 2 else None


def update_drift(life: Life, db: Connection) -> None:
    day = mood.todays(life, db)
    target = drift_of(sessions.feelings_on(db, day.day))
    if target is None or target == day.mood or not life.catalog.mood(target).enabled:
        target = None
    if target != day.drifted_to:
        day.drifted_to = target
        DAYS.save(db, day)
