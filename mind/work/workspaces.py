"""Where a session works, and how long that place is kept."""

import os
from contextlib import suppress
from datetime import timedelta

from mind.life import Life
from storage.tables import reviews, sessions
from storage.tables.reviews import REVIEWS
from storage.tables.sessions import SESSIONS, Session
from storage.tables.work import Work
from world.git import GitError, identity
from world.workspaces.scratch import Scratch
from world.workspaces.worktree import Worktree, head_of, unused_branch

RECOVERABLE_FOR = timedelta(days=30)
Workspace = Worktree | Scratch


def assign(life: Life, session: Session) -> None:
    """Names the session's folder and branch, and records them before either exists."""
    if session.folder is None:
        name = f"{session.id}-{session.thought}"
        if session.project:
            session.base = head_of(session.project)
            session.branch = unused_branch(session.project, f"intrusive/{name}")
        session.folder = os.path.join(life.home.folder("work"), name)
    with life.database.lease() as db:
        SESSIONS.save(db, session)


def of(life: Life, place: Session | Work) -> Workspace:
    assert place.folder, "the session was assigned a place"
    if place.project and place.branch and place.base:
        author = identity(life.config.agent.name)
        return Worktree(place.project, place.folder, place.branch, place.base, author)
    return Scratch(place.folder)


def commit_message(session: Session) -> str:
    return f"{str(session.thought).replace('-', ' ').capitalize()}\n\n{session.summary}".replace("\0", "")


def release(life: Life, folder: str | None) -> None:
    """Removes as much of a workspace as nothing needs any more."""
    with life.database.lease() as db:
        items = reviews.in_folder(db, folder)
        if any(item.status == "pending" or item.is_unused_grant for item in items):
            return
        last = sessions.last_in_folder(db, folder)
    if last is None or last.status == "running":
        return
    workspace, work = of(life, last), [item for item in items if item.kind == "work"]
    is_recoverable = any(item.status == "rejected" and not item.settled for item in work)
    is_the_only_copy = isinstance(workspace, Scratch) and any(item.status == "accepted" for item in work)
    # If git cannot do it, as when the project has moved, leaving the folder loses nothing.
    with suppress(GitError):
        if workspace.was_edited_by_hand(last.tip):
            return
        workspace.put_away() if is_recoverable or is_the_only_copy else workspace.discard()


def expire_rejected(life: Life) -> None:
    with life.database.lease() as db:
        expired = reviews.rejected_work_before(db, life.now() - RECOVERABLE_FOR)
        for item in expired:
            item.settled = True
            REVIEWS.save(db, item)
    for item in expired:
        release(life, item.folder)
