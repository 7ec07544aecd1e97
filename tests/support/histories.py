"""Past sessions, written straight into a home."""

from datetime import timedelta

from mind.calendar import moment_at
from storage.tables.sessions import SESSIONS, Session
from tests.support.views import why_of


def past(life, thought, times=1, days_ago=1, hour=None, **fields):
    """Finished sessions of a built-in thought. `rating` stands for the human's verdict."""
    day = life.today() - timedelta(days=days_ago)
    at = moment_at(day, life.config.schedule.morning.replace(hour=hour or 13), life.config.schedule)
    slot = life.catalog.thoughts[thought].slots[0]
    usual = {"slot": slot, "status": "done", "duration_seconds": 60, "mood": "curious"}
    with life.database.lease() as db:
        for _ in range(times):
            session = Session(
                SESSIONS.next_id(db), day, created_at=at, host="command", thought=thought, **usual | fields
            )
            SESSIONS.save(db, session)
    return session


def chance_of(life, thought):
    return next(odds for pool in why_of(life).next.values() for odds in pool if odds.id == thought)
