"""Closes sessions whose process was killed, and rescues their work."""

from contextlib import suppress

from mind.life import Life
from mind.session.closing import conclude
from mind.work import workspaces
from mind.work.diffs import read_diff, summarise, warnings_about
from storage.errors import IntrusiveError
from storage.guard import mandates
from storage.secrets.masking import mask_secrets
from storage.tables import sessions
from storage.tables.decisions import load_spool
from storage.tables.sessions import Session, Status
from world.git import GitError
from world.processes import end_tree, tree_mark


def session_mark(life: Life, session: Session) -> str:
    return tree_mark(life.home, f"session-{session.id}")


def gather_work(life: Life, session: Session) -> str:
    """Commits what is left, describes it on the session, and returns the diff."""
    workspace = workspaces.of(life, session)
    try:
        remarks = workspace.save(mask_secrets(workspaces.commit_message(session)))
    except GitError as error:
        remarks = [
            f"holds only what the agent committed, as the rest of {session.folder} could not be: {error}"
        ]
    diff, session.tip = workspace.diff(), workspace.tip()
    changes = read_diff(diff)
    remarks += warnings_about(changes, life.config.work.line_for(session.project, "check"))
    session.changes, session.warnings = summarise(changes), [*map(mask_secrets, remarks)]
    return diff


def finish(life: Life, session: Session, status: Status, diff: str | None) -> None:
    """With no diff, the work has not been gathered yet."""
    mandates.withdraw(life.home, session.id)
    if diff is None and session.folder:
        with suppress(IntrusiveError, OSError):
            diff = gather_work(life, session)
    load_spool(life.database)
    with life.database.lease() as db:
        conclude(life, db, session, status, diff)
    # A folder whose contents could not be read is never removed.
    if diff is not None:
        workspaces.release(life, session.folder)


def recover(life: Life) -> None:
    """Only for the holder of the session lock, which knows that no other session is alive."""
    with life.database.lease() as db:
        orphans = [session for session in sessions.unfinished(db) if session.host != "manual"]
    for session in orphans:
        end_tree(session_mark(life, session))
        session.reason = "the process that ran it was killed, or the machine went down"
        finish(life, session, "interrupted", None)
