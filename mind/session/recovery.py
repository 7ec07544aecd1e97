"""Closes sessions whose process was killed, and rescues their work."""

from mind.life import Life
from mind.session.closing import finish
from mind.session.context import SessionContext
from mind.session.programs import RealPrograms, session_tag
from storage.tables import sessions
from world.processes import end_tree


def recover(life: Life) -> None:
    """Only for the holder of the session lock, which knows that no other session is alive."""
    with life.database.lease() as db:
        orphans = [session for session in sessions.unfinished(db) if session.dispatched]
    for session in orphans:
        end_tree(session_tag(life.home, session.id))
        finish(SessionContext(life, session, RealPrograms(life.home)))
