"""Brings the records up to date with the clock: what was missed, what expired, and what died."""

from contextlib import suppress
from datetime import timedelta

from filelock import Timeout

from mind.day.schedule import ensure_plan
from mind.life import Life
from mind.session import manual
from mind.session.records import new_session, skip
from mind.wording import describe_span
from storage.db.database import Connection
from storage.locks import lock
from storage.tables import sessions
from storage.tables.days import DAYS, Planned, pending_plan, plan_of
from storage.tables.decisions import load_spool
from storage.tables.sessions import Session

CATCH_UP_WITHIN = timedelta(hours=18)
OVERDUE = "overdue"


def lateness(life: Life, planned: Planned) -> timedelta | None:
    """How late it is, once that is more than the settings allow."""
    late = life.now() - planned.planned_at
    return late if late > timedelta(minutes=life.config.schedule.late_minutes) else None


def is_catch_up(life: Life, db: Connection, planned: Planned) -> bool:
    """Whether this is the last session of a night that was missed entirely."""
    if not life.config.schedule.catch_up or life.now() - planned.planned_at > CATCH_UP_WITHIN:
        return False
    night = [entry for entry in plan_of(db, planned.day) if entry.slot == "night"]
    ran = (
        s.slot == "night" and s.planned_at and s.status != "skipped" for s in sessions.of_day(db, planned.day)
    )
    return night[-1:] == [planned] and not any(ran)


def skip_if_overdue(life: Life, db: Connection, planned: Planned) -> Session | None:
    late = lateness(life, planned)
    if late is None or is_catch_up(life, db, planned):
        return None
    reason = f"{OVERDUE} by {describe_span(late)}: the machine was asleep or busy, or the scheduler was not working"
    return skip(life, db, new_session(life, db, planned.slot, planned), reason)


def settle(life: Life) -> list[Planned]:
    """Returns what is still to be run."""
    load_spool(life.database)
    with life.database.lease() as db:
        pending, in_doubt = settle_plan(life, db), may_have_orphans(db)
    if in_doubt:
        recover_orphans(life)
    return pending


def settle_plan(life: Life, db: Connection) -> list[Planned]:
    if life.home.is_simulated:  # Its time stopped when the simulation did.
        return []
    manual.still_open(life, db)
    if (day := DAYS.get(db, life.today())) and day.ritual_at:
        ensure_plan(life, db, day)
    return [planned for planned in pending_plan(db) if not skip_if_overdue(life, db, planned)]


def may_have_orphans(db: Connection) -> bool:
    return any(session.host != "manual" for session in sessions.unfinished(db))


def recover_orphans(life: Life) -> None:
    from mind.session.recovery import recover

    # A live session takes this lock before it writes its row, and keeps it until the row is closed.
    with suppress(Timeout), lock(life.home, "session", wait_seconds=0):
        recover(life)
