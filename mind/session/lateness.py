"""What becomes of a planned session whose time has passed."""

from datetime import timedelta

from mind.life import Life
from mind.session.records import new_session, skip
from mind.wording import describe_span
from storage.db.database import Connection
from storage.tables import sessions
from storage.tables.days import Planned, plan_of
from storage.tables.sessions import Session

CATCH_UP_WITHIN = timedelta(hours=18)


def lateness(life: Life, planned: Planned) -> timedelta | None:
    """How late it is, or None if that is within `schedule.late_minutes`."""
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
    session, grace = (
        new_session(life, db, planned.slot, planned),
        timedelta(minutes=life.config.schedule.late_minutes),
    )
    if sessions.was_on_the_agenda_at(db, planned.planned_at, grace):
        return skip(life, db, session, "agenda", "its time went to work that you asked for")
    reason = (
        f"overdue by {describe_span(late)}: the machine was asleep or busy, or the scheduler was not working"
    )
    return skip(life, db, session, "overdue", reason)
