"""The human's decisions on finished work and on requests."""

import os
from pathlib import Path

from mind.evolution import control
from mind.life import Life
from mind.limits import trust
from mind.memory.remembering import note_episode
from mind.work import agenda, workspaces
from mind.work.accepting import Progress, carry_out, plan_merges
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.files import write_atomically
from storage.locks import lock
from storage.secrets.masking import mask_secrets
from storage.tables import reviews, sessions
from storage.tables.reviews import REVIEWS, Review
from storage.tables.sessions import SESSIONS, Session
from storage.tables.work import WORK, Work
from world.workspaces.scratch import Scratch


def find(db: Connection, item_id: int) -> Review:
    if (item := REVIEWS.get(db, item_id)) is None:
        raise IntrusiveError(f"There is no item {item_id}. `intrusive review list` shows the queue.")
    return item


def _decidable(db: Connection, item_id: int, expected: str, *, or_unused_grant: bool = False) -> Review:
    """For the holder of the review lock."""
    item = find(db, item_id)
    if item.status != expected and not (or_unused_grant and item.is_unused_grant):
        advice = f" `intrusive review restore {item_id}` brings it back." if item.status == "rejected" else ""
        raise IntrusiveError(f"Item {item_id} is {item.status}, not {expected}.{advice}")
    if (last := sessions.last_in_folder(db, item.folder)) and last.status == "running":
        raise IntrusiveError(
            f"Session {last.id} is working on it now. Wait, or end it with `intrusive pause`."
        )
    return item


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


def note_shown(life: Life, item_id: int, tip: str) -> None:
    """A face calls this once the human has been shown that version of the work. `accept` takes no other."""
    write_atomically(os.path.join(life.home.folder("shown"), str(item_id)), tip, durable=False)


def _require_as_shown(life: Life, work: Work, shown_tip: str | None) -> None:
    note = Path(life.home.path("shown", str(work.id)))
    if (shown_tip or (note.read_text() if note.exists() else work.tip)) != work.tip:
        raise IntrusiveError(
            f"Work {work.id} has changed since you looked, so nothing was merged. "
            f"Look again: intrusive review show {work.id}"
        )


def accept(
    life: Life,
    *item_ids: int,
    shown_tip: str | None = None,
    anyway: bool = False,
    progress: Progress = lambda _: None,
) -> str:
    """Returns what happened. Several pieces of work are checked together, and none is merged unless all can be."""
    with lock(life.home, "review"):
        with life.database.lease() as db:
            items = {number: _decidable(db, number, "pending") for number in item_ids}
            pieces = {number: work for number in items if (work := WORK.get(db, number))}
        for work in pieces.values():
            _require_as_shown(life, work, shown_tip)
        said = []
        for merge in plan_merges(life, [work for work in pieces.values() if work.project], anyway, progress):
            said.append(carry_out(merge))
            said += [_accept_work(life, items[work.id], work) for work in merge.work]
        for number, item in items.items():
            if number not in pieces:
                said.append(_grant(life, item))
            elif not pieces[number].project:
                Scratch(pieces[number].folder).adopt()
                said += [f"Kept in {item.folder}", _accept_work(life, item, pieces[number])]
    return "\n".join(filter(None, said))


def _accept_work(life: Life, item: Review, work: Work) -> str:
    """Returns what the human should know of it."""
    gain = trust.ACCEPTED_AND_VERIFIED if work.check == "passed" and not work.warnings else trust.ACCEPTED
    with life.database.lease() as db:
        _decide(life, db, item, accepted=True)
        trust.move(life, db, _categories(item), gain, f"work {item.id} ({item.thought}) was accepted")
    Path(life.home.path("shown", str(work.id))).unlink(missing_ok=True)
    warnings = [
        warning["text"] for warning in work.warnings if warning["kind"] in ("secret", "weakened-tests")
    ]
    if work.check in ("failed", "already-failing"):
        warnings.append(
            "Its own check failed" + ", as it did before the work" * (work.check != "failed") + "."
        )
    lines = [f"Warning for work {work.id}: {text}" for text in warnings]
    return "\n".join(filter(None, [*lines, workspaces.release(life, item.folder)]))


def _grant(life: Life, item: Review) -> str:
    with life.database.lease() as db:
        _decide(life, db, item, accepted=True)
        trust.move(life, db, item.permissions, trust.REQUEST_GRANTED, f"request {item.id} was granted")
    if item.kind == "agenda":
        return "It is on the agenda."
    if item.kind == "evolution":
        return "The new weights apply from the next draw. `intrusive evolution rollback` undoes them."
    if item.fingerprint:
        return "The next session continues in the same folder, and may make that one call once."
    return f"The next session that fits takes up {item.thought}, with that permission."


def reject(life: Life, item_id: int, reason: str) -> str:
    with lock(life.home, "review"):
        item = _turn_down(life, item_id, reason)
        left = workspaces.release(life, item.folder)
    days = workspaces.RECOVERABLE_FOR.days
    return f"Rejected. For {days} days, `intrusive review restore {item_id}` brings it back. {left}".strip()


def _turn_down(life: Life, item_id: int, reason: str) -> Review:
    with life.database.lease() as db:
        item = _decidable(db, item_id, "pending", or_unused_grant=True)
        _decide(life, db, item, accepted=False, reason=reason)
        cause = f"{item.kind} {item.id} ({item.thought}) was rejected{f': {item.reason}' if reason else ''}"
        trust.move(life, db, _categories(item), trust.REJECTED, cause)
        for request in reviews.requests_from(db, item.id):
            if request.status != "rejected" and not request.settled:
                request.rejected_with = item.id
                _decide(life, db, request, accepted=False, reason="its work was rejected")
    return item


def restore(life: Life, item_id: int) -> str:
    with lock(life.home, "review"), life.database.lease() as db:
        item = _decidable(db, item_id, "rejected")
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
