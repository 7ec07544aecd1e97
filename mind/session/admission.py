"""Go, ask or skip: decides whether a session starts, and records it before it does."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime, timedelta

from filelock import Timeout

from mind.calendar import is_quiet
from mind.life import Life
from mind.limits import budget, hardware, pausing
from mind.runtime.upkeep import lateness, skip_if_overdue
from mind.session.choosing import choose
from mind.session.records import NOTHING_TO_DRAW, new_session, skip, start
from mind.session.recovery import recover
from mind.work import workspaces
from storage.db.database import Connection
from storage.locks import lock
from storage.pause import read_pause
from storage.settings.config import Slot
from storage.tables.days import PLAN
from storage.tables.sessions import SESSIONS, Session, was_held

STRAIN_WAIT = timedelta(minutes=45)


@contextmanager
def turn(life: Life) -> Iterator[bool]:
    """One session runs at a time. Yields whether the turn came before the wait ran out."""
    with ExitStack() as held:
        has_turn = False
        with suppress(Timeout):
            held.enter_context(lock(life.home, "session", 60 * life.config.schedule.late_minutes))
            has_turn = True
        if has_turn:
            recover(life)
        yield has_turn


def admit(
    life: Life, slot: Slot, planned_at: datetime | None, has_turn: bool = True, flow_run: str | None = None
) -> Session | None:
    """Records the session as running, waiting or skipped. None if this planned time is not ours to run."""
    # The review lock keeps a session from taking up work that the human is deciding on this moment.
    with lock(life.home, "review"), life.database.lease() as db:
        planned = PLAN.get(db, planned_at) if planned_at else None
        if planned_at and (planned is None or was_held(db, planned_at)):
            return None
        if planned and (overdue := skip_if_overdue(life, db, planned)):
            return overdue
        session = new_session(life, db, slot, planned)
        session.flow_run, session.tags = flow_run, ["catch-up"] if planned and lateness(life, planned) else []
        if obstacle := _obstacle(life, db, session) if has_turn else "another session was still running":
            return skip(life, db, session, obstacle)
        allowance = budget.allowance_for(life, db, is_scheduled_pop_in=planned is not None and slot == "day")
        if allowance.refusal and session.host != "manual":
            return skip(life, db, session, allowance.refusal)
        if not choose(life, db, session):
            return skip(life, db, session, NOTHING_TO_DRAW.format(slot=slot))
        if session.host == "manual":
            return SESSIONS.save(db, session)
        session.cap_usd = allowance.cap_usd
        session.project = (
            session.project if session.continues or session.project else workspaces.next_project(life, db)
        )
        return start(life, db, session)


def _obstacle(life: Life, db: Connection, session: Session) -> str | None:
    if reason := read_pause(life.home).reason:
        return f"paused: {reason}"
    if session.planned_at is None:
        return None
    if session.slot == "day" and is_quiet(life.now(), life.config.schedule):
        return "quiet hours had begun"
    if until := pausing.rate_limited_until(life, db):
        return f"the host is rate-limited{pausing.defer(life, db, session, until)}"
    if strain := hardware.reason_to_wait(life):
        return (
            f"the machine is strained: {strain}{pausing.defer(life, db, session, life.now() + STRAIN_WAIT)}"
        )
    return None
