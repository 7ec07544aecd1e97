"""Records a verdict, with what follows from it for trust, memory, the agenda and other work."""

from mind.evolution import control
from mind.life import Life
from mind.limits import trust
from mind.memory import procedures, remembering
from mind.memory.forgotten import without_forgotten
from mind.wording import shortened
from mind.work import agenda, lineage, requests
from mind.work.reply import read_reply
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.secrets.masking import mask_secrets
from storage.tables import reviews, sessions
from storage.tables.reviews import REVIEWS, Review, Status
from storage.tables.sessions import SESSIONS, Session
from storage.tables.work import WORK, Work


def find(db: Connection, item_id: int) -> Review:
    if (item := REVIEWS.get(db, item_id)) is None:
        raise IntrusiveError(f"There is no item {item_id}. `intrusive review list` shows the queue.")
    return item


def last_session(db: Connection, item_id: int) -> Session | None:
    return next(reversed(sessions.on_work(db, item_id)), None)


def decidable(db: Connection, item_id: int, expected: Status, *, or_unused_grant: bool = False) -> Review:
    """The item, if it has that status and no session is working on it. Call it with the review lock held."""
    item = find(db, item_id)
    if item.status != expected and not (or_unused_grant and item.is_unused_grant):
        advice = f" `intrusive review restore {item_id}` brings it back." if item.status == "rejected" else ""
        raise IntrusiveError(f"Item {item_id} is {item.status}, not {expected}.{advice}")
    if (last := sessions.last_in_folder(db, item.folder)) and last.status == "running":
        raise IntrusiveError(
            f"Session {last.id} is working on it now. Wait, or end it with `intrusive pause`."
        )
    return item


def accept(life: Life, db: Connection, item: Review, work: Work | None) -> None:
    _decide(life, db, item, "accepted")
    if work and not work.unfinished:
        requests.withdraw_for_finished_work(life, db, item.folder)
    if work:
        trust.move(
            life, db, _categories(item, work), _gain(work), f"work {item.id} ({item.thought}) was accepted"
        )
    else:
        trust.move(life, db, item.permissions, trust.REQUEST_GRANTED, f"request {item.id} was granted")


def reject(life: Life, db: Connection, item: Review, reason: str, status: Status = "rejected") -> None:
    _decide(life, db, item, status, reason)
    cause = f"{item.kind} {item.id} ({item.thought}) was {status}{f': {item.reason}' if reason else ''}"
    trust.move(life, db, _categories(item, WORK.get(db, item.id)), trust.REJECTED, cause)
    for request in reviews.requests_from(db, item.id):
        if request.status != "rejected" and not request.settled:
            request.rejected_with = item.id
            _decide(life, db, request, "rejected", "its work was rejected")


def restore(life: Life, db: Connection, item: Review) -> None:
    for restored in [item, *(r for r in reviews.requests_from(db, item.id) if r.rejected_with == item.id)]:
        restored.status, restored.decided_at, restored.reason = "pending", None, ""
        restored.rejected_with = None
        REVIEWS.save(db, restored)
        agenda.follow_decision(life, db, restored)
        control.follow_decision(life, db, restored)
    _correct_memory(life, db, item)
    cause = f"{item.kind} {item.id} was restored"
    trust.undo(life, db, _categories(item, WORK.get(db, item.id)), trust.REJECTED, cause)
    if work := WORK.get(db, item.id):
        work.url = None  # A pull request that was closed would reject it again.
        WORK.save(db, work)
    lineage.flag_work_on_rejected_parents(db)


def revert(life: Life, db: Connection, item: Review, work: Work, reason: str) -> None:
    """Records a revert, with the same effects as a rejection."""
    trust.undo(
        life, db, _categories(item, work), _gain(work), f"the acceptance of work {item.id} was taken back"
    )
    item.settled = True
    reject(life, db, item, reason, "reverted")
    _correct_memory(life, db, item)


def _gain(work: Work) -> float:
    return (
        trust.ACCEPTED_AND_VERIFIED
        if work.check == "passed" and not work.evidence.warnings
        else trust.ACCEPTED
    )


def _categories(item: Review, work: Work | None) -> list[str]:
    """The categories of trust that a verdict on the item moves. None for a question with no diff."""
    if work and not work.changes:
        return []
    return [trust.WORK, *item.permissions] if item.kind == "work" else item.permissions


def _decide(life: Life, db: Connection, item: Review, status: Status, reason: str = "") -> None:
    item.status, item.decided_at, item.reason = status, life.now(), mask_secrets(reason)
    REVIEWS.save(db, item)
    agenda.follow_decision(life, db, item)
    control.follow_decision(life, db, item)
    lineage.flag_work_on_rejected_parents(db)
    if item.kind == "work" or (item.reason and not item.rejected_with):
        _remember(life, db, item)


def _session_of(db: Connection, item: Review) -> Session | None:
    return SESSIONS.get(db, item.session) if item.session else None


def _remember(life: Life, db: Connection, item: Review) -> None:
    session, subject, said = _session_of(db, item), item.title, ""
    if session and item.kind == "work":
        reply = read_reply(session.summary)
        said = shortened(without_forgotten(db, reply.prose or reply.title or "", is_reply=True), 200)
        subject = f"{item.thought} ({said})"
    text = f"My human {item.status} {subject}" + (f", and said: {item.reason}" if item.reason else "")
    importance, project = 0.5 if item.status == "accepted" else 0.9, session.project if session else None
    remembering.take_back_forgetting(db, item.reason)
    remembering.note_episode(
        life, db, "review", text, importance, project, item.thought, gist=item.reason or said, decided=item
    )


def _correct_memory(life: Life, db: Connection, item: Review) -> None:
    """Drops what was learned from a verdict that has been taken back."""
    remembering.drop_reversed_verdicts(life, db)
    if session := _session_of(db, item):
        procedures.relearn(life, db, remembering.thread_of(session.project, item.thought))
