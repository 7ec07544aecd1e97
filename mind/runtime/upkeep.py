"""Brings the records up to date with the clock: what was missed, what expired, and what died."""

from contextlib import suppress

from filelock import Timeout

from mind.day.schedule import ensure_plan
from mind.life import Life
from mind.session import manual
from mind.session.lateness import skip_if_overdue
from mind.work.leaks import search_unsearched_work
from mind.work.moved_projects import follow_moved_projects
from storage.db.database import Connection
from storage.locks import lock
from storage.tables import sessions
from storage.tables.days import DAYS, Planned, pending_plan
from storage.tables.decisions import load_spool
from world.git import GitError
from world.workspaces import advancing


def settle(life: Life) -> list[Planned]:
    """Loads the spool, closes missed and dead sessions, and returns the planned times that are still to run."""
    load_spool(life.database)
    with suppress(GitError):  # The next `accept` tries again, and says what is wrong.
        advancing.recover(life.home)
    follow_moved_projects(life)
    search_unsearched_work(life)
    with life.database.lease() as db:
        pending, in_doubt = settle_plan(life, db), may_have_orphans(db)
    if in_doubt:
        recover_orphans(life)
    return pending


def settle_plan(life: Life, db: Connection) -> list[Planned]:
    if life.home.is_demo:  # Nothing runs there, so nothing is missed.
        return []
    manual.still_open(life, db)
    if (day := DAYS.get(db, life.today())) and day.ritual_at:
        ensure_plan(life, db, day)
    return [planned for planned in pending_plan(db) if not skip_if_overdue(life, db, planned)]


def may_have_orphans(db: Connection) -> bool:
    return any(session.dispatched for session in sessions.unfinished(db))


def recover_orphans(life: Life) -> None:
    from mind.session.recovery import recover

    # A live session takes this lock before it writes its row, and keeps it until the row is closed.
    with suppress(Timeout), lock(life.home, "session", wait_seconds=0):
        recover(life)
