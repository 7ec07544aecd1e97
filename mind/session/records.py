"""Opening and closing session records. A record is written before anything starts."""

from mind.day.drift import update_drift
from mind.life import Life
from storage.db.database import Connection
from storage.secrets.masking import mask_secrets
from storage.settings.agent import Slot
from storage.tables import wal
from storage.tables.days import Planned
from storage.tables.sessions import SESSIONS, Cause, Session, Status

NOTHING_TO_DRAW = "no {slot} thought can be drawn; see `intrusive why`"


def new_session(life: Life, db: Connection, slot: Slot, planned: Planned | None = None) -> Session:
    """Does not save it."""
    return Session(
        id=SESSIONS.next_id(db),
        day=planned.day if planned else life.today(),
        slot=slot,
        status="waiting",
        created_at=life.now(),
        host=life.config.agent.host,
        planned_at=planned.planned_at if planned else None,
    )


def start(life: Life, db: Connection, session: Session) -> Session:
    session.status, session.started_at = "running", life.now()
    session.cost_usd = 0.0 if session.dispatched else None
    wal.write_plan(db, life.now(), session.id, session.task or f"Act on the thought {session.thought}")
    return SESSIONS.save(db, session)


def skip(life: Life, db: Connection, session: Session, cause: Cause, reason: str) -> Session:
    session.status, session.cause, session.reason, session.ended_at = "skipped", cause, reason, life.now()
    return SESSIONS.save(db, session)


def close(life: Life, db: Connection, session: Session, status: Status) -> Session:
    session.status, session.ended_at = status, life.now()
    session.summary, session.reason = mask_secrets(session.summary), mask_secrets(session.reason)
    SESSIONS.save(db, session)
    update_drift(life, db)
    return session
