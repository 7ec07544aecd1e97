"""Goals: agenda items that go on, an attempt in each session, until a number reaches its target or stops improving."""

import math
from dataclasses import replace

from mind.life import Life
from mind.work import agenda
from storage.db.database import Connection
from storage.db.table import query
from storage.errors import IntrusiveError
from storage.secrets.masking import mask_secrets
from storage.tables import sessions
from storage.tables.agenda import AGENDA
from storage.tables.goals import GOALS, Goal
from storage.tables.work import WORK, Work


def measured_by(measure: str, *, higher: bool = False, until: float | None = None) -> Goal:
    """For `agenda.add`, which gives it its id."""
    if not 0 < len(measure.strip()) <= agenda.MAX_TEXT_CHARACTERS or "\0" in measure:
        raise IntrusiveError(f"A measure is a command of at most {agenda.MAX_TEXT_CHARACTERS:,} characters.")
    if mask_secrets(measure) != measure:
        raise IntrusiveError(
            "The measure seems to hold a credential. The agent is shown it, so leave that out."
        )
    if until is not None and not math.isfinite(until):
        raise IntrusiveError("A goal's target must be a finite number.")
    return Goal(0, measure.strip(), higher, until)


def correct(life: Life, item_id: int, measure: str | None, higher: bool | None, until: float | None) -> None:
    """Changes what is given. Only until there is work, whose numbers would no longer mean what they did."""
    with life.database.lease() as db:
        item, goal = agenda.editable(life, db, item_id), GOALS.get(db, item_id)
        if goal is None:
            raise IntrusiveError(f"Item {item_id} is not a goal. Add one with --measure.")
        if any(
            session.work or session.status == "running" for session in sessions.on_agenda_item(db, item_id)
        ):
            raise IntrusiveError(f"Work on item {item_id} was measured as it stands, so add a new goal.")
        corrected = measured_by(
            goal.measure if measure is None else measure,
            higher=goal.higher if higher is None else higher,
            until=goal.until if until is None else until,
        )
        if corrected.measure == goal.measure:
            corrected.unit = goal.unit
        else:
            query(db, 'UPDATE goal_attempts SET "before" = NULL, "after" = NULL WHERE goal = ?', item_id)
        GOALS.save(db, replace(corrected, id=item_id))
        agenda.start_afresh(life, db, item)
        AGENDA.save(db, item)


def number(value: float, unit: str | None = None) -> str:
    digits = f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.5g}"
    return f"{digits} {unit}" if unit else digits


def aim(goal: Goal) -> str:
    """As in "the number should ..."."""
    direction = "rise" if goal.higher else "fall"
    return direction if goal.until is None else f"{direction} to {number(goal.until, goal.unit)}"


def left_to_do(goal: Goal, now: float) -> str | None:
    return None if goal.is_met_by(now) else f"The number is {number(now, goal.unit)}, and should {aim(goal)}."


def stop_if_stuck(life: Life, db: Connection, item_id: int, waiting: Work | None) -> None:
    """After a run of attempts with no gain, what was kept is complete. With nothing kept, the human is asked."""
    item = AGENDA.get(db, item_id)
    if not (waiting and waiting.changes):
        agenda.park_if_stuck(life, db, item_id)
    elif item and agenda.is_stuck(db, item):
        complete(db, waiting)


def complete(db: Connection, work: Work) -> None:
    """No attempt follows, and accepting the work closes the item."""
    if stored := WORK.get(db, work.id):
        WORK.save(db, replace(stored, unfinished=None))
