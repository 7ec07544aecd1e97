"""Gives what the human asked for back to the queue, when a session did not carry it out."""

from mind.session.choosing import MAX_SESSIONS_ON_ONE_PIECE, UNFINISHED
from storage.db.database import Connection
from storage.tables import remarks, sessions
from storage.tables.reviews import REVIEWS
from storage.tables.sessions import Session
from storage.tables.work import WORK, Work


def _never_worked(session: Session) -> bool:
    """Not one that found its goal met or unmeasurable: the next would find the same, and so on without end."""
    is_unpaid = session.duration_seconds is None and session.cost_usd == 0
    return session.status == "skipped" or (is_unpaid and session.status != "nothing")


def return_unused_grant(db: Connection, session: Session) -> None:
    if session.request and _never_worked(session) and (request := REVIEWS.get(db, session.request)):
        request.settled = False
        REVIEWS.save(db, request)


def return_instructions(db: Connection, session: Session, previous: Work) -> None:
    """Once the tries are used up, a question that had no diff is put to the human again."""
    has_progressed = session.changes and session.tip != previous.tip
    was_stopped = session.cause in ("paused", "killed")
    should_retry = session.status in UNFINISHED and (was_stopped or not has_progressed)
    if _never_worked(session) or (should_retry and _paid_tries(db, previous.id) < MAX_SESSIONS_ON_ONE_PIECE):
        remarks.take_back_from(db, session.id, ci_too=_never_worked(session))
    elif session.status not in ("done", "nothing") and (work := WORK.get(db, previous.id)):
        asked = [remark.text for remark in remarks.on_work(db, work.id) if remark.kind == "question"]
        if asked and not (work.changes or work.question):
            work.question = asked[-1]
            WORK.save(db, work)


def _paid_tries(db: Connection, work: int) -> int:
    """The sessions on the human's latest instruction, apart from those that they paused."""
    times = [remark.at for remark in remarks.on_work(db, work) if remark.kind == "instruction"]
    return sum(
        session.purpose == "revision" and session.cause != "paused" and not _never_worked(session)
        for session in sessions.on_work(db, work)
        if times and session.created_at >= times[-1]
    )
