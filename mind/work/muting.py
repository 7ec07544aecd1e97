"""`reject --never`: a thought that is no longer drawn in a project, until the human lifts that."""

import shlex

from mind.life import Life
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.tables import mutes
from storage.tables.mutes import MUTES, Mute
from storage.tables.reviews import Review
from storage.tables.work import Work


def why_not(life: Life, item: Review) -> str:
    """Why rejecting this item can mute nothing. Empty if it can."""
    if item.kind not in ("work", "request"):
        return "is a proposal"
    if item.fingerprint:
        return "asks for one tool call"
    if item.agenda_item:
        return "came from your agenda"
    return "" if item.thought in life.catalog.thoughts else "came from no thought that can be drawn"


def require_mutable(life: Life, item: Review) -> None:
    if reason := why_not(life, item):
        raise IntrusiveError(
            f"Nothing was changed: item {item.id} {reason}, so there is no thought to mute. Reject it without --never."
        )


def mute(life: Life, db: Connection, item: Review, work: Work | None) -> str:
    """For an item that has just been rejected. One that belongs to no project mutes its thought everywhere."""
    made = Mute(item.id, str(item.thought), work.project if work else None, life.now(), item.reason)
    MUTES.save(db, made)
    return (
        f"{made.thought} is muted {made.where}. "
        f"To lift that: `intrusive thoughts unmute {shlex.quote(made.thought)}`"
    )


def follow_restoring(db: Connection, item: Review) -> str:
    if (made := MUTES.get(db, item.id)) is None:
        return ""
    mutes.remove(db, made)
    return _after_lifting(db, made)


def unmute(life: Life, thought: str, project: str | None = None) -> str:
    """In that project, or else wherever it is muted. The rejections stand."""
    with life.database.lease() as db:
        its_own = [made for made in mutes.every(db) if made.thought == thought]
        lifted = [made for made in its_own if project in (None, made.project)]
        if not lifted:
            places = " and ".join(dict.fromkeys(made.where for made in its_own))
            state = f"has no mute for {project} alone: it is muted {places}" if places else "is not muted"
            raise IntrusiveError(f"{thought} {state}. `intrusive thoughts muted` lists the mutes.")
        for made in lifted:
            mutes.remove(db, made)
        return "\n".join(dict.fromkeys(_after_lifting(db, made) for made in lifted))


def _after_lifting(db: Connection, lifted: Mute) -> str:
    if other := mutes.in_project(db, lifted.project).get(lifted.thought):
        return f"{other.thought} stays muted {other.where}, since you said never to item {other.review} too."
    return f"{lifted.thought} is no longer muted {lifted.where}."
