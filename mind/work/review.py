"""The human's decisions on finished work and on requests."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mind.evolution import control
from mind.life import Life
from mind.limits import trust
from mind.memory.remembering import note_episode
from mind.work import agenda, workspaces
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.secrets.masking import mask_secrets
from storage.tables import reviews, sessions
from storage.tables.reviews import REVIEWS, Review
from storage.tables.sessions import SESSIONS, Session
from storage.tables.work import WORK, Work
from world.git import GitError
from world.workspaces.worktree import Worktree


def find(db: Connection, item_id: int) -> Review:
    if (item := REVIEWS.get(db, item_id)) is None:
        raise IntrusiveError(f"There is no item {item_id}. `intrusive review list` shows the queue.")
    return item


@contextmanager
def _deciding(
    life: Life, item_id: int, expected: str, *, or_unused_grant: bool = False
) -> Iterator[tuple[Review, Work | None]]:
    with lock(life.home, "review"):
        with life.database.lease() as db:
            item = find(db, item_id)
            work, last = WORK.get(db, item_id), sessions.last_in_folder(db, item.folder)
        if item.status != expected and not (or_unused_grant and item.is_unused_grant):
            advice = (
                f" `intrusive review restore {item_id}` brings it back." if item.status == "rejected" else ""
            )
            raise IntrusiveError(f"Item {item_id} is {item.status}, not {expected}.{advice}")
        if last and last.status == "running":
            raise IntrusiveError(
                f"Session {last.id} is working on it now. Wait, or end it with `intrusive pause`."
            )
        yield item, work
        workspaces.release(life, item.folder)


def _categories(item: Review) -> list[str]:
    return [trust.WORK] * (item.kind == "work") + item.permissions


def _decide(life: Life, db: Connection, item: Review, accepted: bool, reason: str = "") -> None:
    item.status = "accepted" if accepted else "rejected"
    item.decided_at = life.now()
    item.reason = mask_secrets(reason)
    REVIEWS.save(db, item)
    agenda.follow_decision(life, db, item)
    control.follow_decision(life, db, item)
    if item.kind == "work" or (item.reason and not item.rejected_with):
        session = SESSIONS.get(db, item.session) if item.session else None
        subject = (
            f"{item.thought} ({' '.join(session.summary.split())[:200]})"
            if session and item.kind == "work"
            else item.title
        )
        text = f"My human {item.status} {subject}" + (f", and said: {item.reason}" if item.reason else "")
        note_episode(
            life,
            db,
            "review",
            text,
            0.5 if accepted else 0.9,
            session.project if session else None,
            item.thought,
        )


def accept(life: Life, item_id: int, as_left_by: int | None = None) -> str:
    """Returns what happened, in a sentence. `as_left_by` is the last session whose work the human was shown."""
    with _deciding(life, item_id, "pending") as (item, work):
        if as_left_by not in (None, item.session):
            raise IntrusiveError(f"Session {item.session} has worked on it since you looked. Look again.")
        if work is None:
            with life.database.lease() as db:
                _decide(life, db, item, accepted=True)
                trust.move(
                    life, db, item.permissions, trust.REQUEST_GRANTED, f"request {item.id} was granted"
                )
            if item.kind == "agenda":
                return "It is on the agenda."
            if item.kind == "evolution":
                return "The new weights apply from the next draw. `intrusive evolution rollback` undoes them."
            if item.fingerprint:
                return "The next session continues in the same folder, and may make that one call once."
            return f"The next session that fits takes up {item.thought}, with that permission."
        outcome = _bring_in(life, work)
        is_verified = work.check == "passed" and not work.warnings
        gain = trust.ACCEPTED_AND_VERIFIED if is_verified else trust.ACCEPTED
        with life.database.lease() as db:
            _decide(life, db, item, accepted=True)
            trust.move(
                life,
                db,
                _categories(item),
                gain,
                f"work {item.id} ({item.thought}) was accepted",
            )
        return outcome


def _bring_in(life: Life, work: Work) -> str:
    workspace = workspaces.of(life, work)
    if not isinstance(workspace, Worktree):
        workspace.adopt()
        return f"Kept in {workspace.folder}"
    try:
        branch = workspace.merge(work.tip)
    except GitError as error:
        raise IntrusiveError(
            f"Nothing was changed, because {error}\n"
            f"The work is on the branch {workspace.branch}. Clear the way, or merge it by hand, and accept again."
        ) from None
    outcome = f"Merged into {branch} in {workspace.project}"
    with suppress(GitError):
        if workspace.was_edited_by_hand(work.tip):
            outcome += f". Later changes in {workspace.folder} were not part of it, and are still there."
    return outcome


def reject(life: Life, item_id: int, reason: str) -> str:
    with _deciding(life, item_id, "pending", or_unused_grant=True) as (item, _), life.database.lease() as db:
        _decide(life, db, item, accepted=False, reason=reason)
        cause = f"{item.kind} {item.id} ({item.thought}) was rejected{f': {item.reason}' if reason else ''}"
        trust.move(life, db, _categories(item), trust.REJECTED, cause)
        for request in reviews.requests_from(db, item.id):
            if request.status != "rejected" and not request.settled:
                request.rejected_with = item.id
                _decide(life, db, request, accepted=False, reason="its work was rejected")
    days = workspaces.RECOVERABLE_FOR.days
    return f"Rejected. For {days} days, `intrusive review restore {item_id}` brings it back."


def restore(life: Life, item_id: int) -> str:
    with _deciding(life, item_id, "rejected") as (item, _), life.database.lease() as db:
        if item.settled:
            raise IntrusiveError(
                f"Item {item_id} was rejected over {workspaces.RECOVERABLE_FOR.days} days ago, and is gone."
            )
        beside = [other for other in reviews.in_folder(db, item.folder) if other.id != item.id]
        if item.rejected_with:
            raise IntrusiveError(
                f"Request {item_id} was rejected with its work. Restore that, and it comes back too."
            )
        if item.kind == "work" and any(other.kind == "work" and other.id > item.id for other in beside):
            raise IntrusiveError(
                f"Item {item_id} is part of later work in the same folder. Decide on that one."
            )
        for restored in [
            item,
            *(other for other in beside if other.rejected_with == item.id),
        ]:
            restored.status, restored.decided_at, restored.reason, restored.rejected_with = (
                "pending",
                None,
                "",
                None,
            )
            REVIEWS.save(db, restored)
            agenda.follow_decision(life, db, restored)
            control.follow_decision(life, db, restored)
        trust.undo_loss(life, db, _categories(item), trust.REJECTED, f"{item.kind} {item.id} was restored")
    return f"Item {item_id} is back in the queue."


def rate(life: Life, session_id: int, is_good: bool) -> Session:
    """The verdict on a session that left no work to review, such as a pop-in. It may be changed."""
    with life.database.lease() as db:
        session = SESSIONS.get(db, session_id)
        if session is None or not session.has_result:
            raise IntrusiveError(
                f"Session {session_id} has no result to rate. `intrusive history` lists them."
            )
        if session.changes:
            raise IntrusiveError(f"Session {session_id} left work. Decide on it with `intrusive review`.")
        session.rating = "accepted" if is_good else "rejected"
        return SESSIONS.save(db, session)
