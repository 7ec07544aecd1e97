"""Puts what a session left in the queue: its work, and the calls that it needs approved."""

from dataclasses import replace

from mind.life import Life
from mind.work.reply import read_reply
from storage.db.database import Connection
from storage.tables import reviews, sessions
from storage.tables.decisions import Decision
from storage.tables.reviews import REVIEWS, Review
from storage.tables.sessions import Session
from storage.tables.work import WORK, Work

MAX_REQUESTS_PER_SESSION = 5


def offer(life: Life, db: Connection, session: Session, work: Work, calls: list[Decision]) -> None:
    item = REVIEWS.get(db, session.work) if session.work else None
    if known := WORK.get(db, item.id) if item else None:
        is_renamed = session.purpose == "revision" and bool(read_reply(session.summary).title)
        work = _carried_on(known, work, is_renamed)
    if not (work.changes or work.question):
        # What the human has answered waits on, until a session has seen it through.
        is_undone = known and known.changes and session.purpose != "revision" and session.duration_seconds
        if item and (session.status in ("done", "nothing") or (is_undone and session.status != "skipped")):
            item.status, item.decided_at = "withdrawn", life.now()
            item.reason = (
                f"session {session.id} {'undid it' if known and known.changes else 'changed nothing'}"
            )
            REVIEWS.save(db, item)
        return
    if item is None:
        item = Review(
            REVIEWS.next_id(db), "work", life.now(), "", thought=session.thought, folder=work.folder
        )
        sessions.credit_with(db, item.id, work.folder)
    session.work = work.id = item.id
    item.session, item.agenda_item, item.title = session.id, session.agenda_item, work.title
    item.detail = ""  # Release 0.1.0 kept a copy of the diff here.
    used = {name for call in calls if call.verdict == "pass" for name in call.permission.split()}
    item.permissions = sorted({*item.permissions, *used})
    WORK.save(db, work)
    REVIEWS.save(db, item)


def _carried_on(known: Work, work: Work, is_renamed: bool) -> Work:
    """The new version, with what outlasts a version. The row is read now, since a sync may have added to it."""
    question = work.question or known.question
    # A session that neither changed nor checked the work leaves the evidence for it as it was.
    if known.tip == work.tip and work.check == "none" and known.changes:
        return replace(known, question=question, unfinished=work.unfinished)
    lasting = {key: getattr(known, key) for key in ("revised_from", "published", "url", "delivery_problem")}
    title = known.title if known.changes and not is_renamed else work.title
    return replace(work, title=title, question=question, started_on=known.started_on, **lasting)


def file_requests(life: Life, db: Connection, session: Session, calls: list[Decision]) -> None:
    refused = {
        call.fingerprint: call
        for call in calls
        if call.enforced and call.verdict == "ask" and call.fingerprint
    }
    if not refused:
        return
    known = {item.fingerprint for item in reviews.in_folder(db, session.folder) if item.status != "accepted"}
    new = [call for call in refused.values() if call.fingerprint not in known]
    for call in new[:MAX_REQUESTS_PER_SESSION]:
        title = f"{call.tool}: {call.subject}"
        request = Review(
            REVIEWS.next_id(db), "request", life.now(), title, session.id, session.thought, session.folder
        )
        request.detail, request.agenda_item = f"[{call.rule}] {call.reason}", session.agenda_item
        request.permissions, request.fingerprint = call.permission.split(), call.fingerprint
        REVIEWS.save(db, request)
