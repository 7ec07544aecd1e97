"""Puts what a session left in the queue: its work, and the calls that it needs approved."""

from dataclasses import replace

from mind.life import Life
from mind.work import lineage, requests
from mind.work.reply import read_reply
from storage.db.database import Connection
from storage.tables import remarks, reviews, sessions
from storage.tables.decisions import Decision
from storage.tables.goals import GOALS
from storage.tables.reviews import REVIEWS, Review
from storage.tables.sessions import Session
from storage.tables.work import WORK, Work

MAX_REQUESTS_PER_SESSION = 5


def offer(life: Life, db: Connection, session: Session, work: Work, calls: list[Decision]) -> None:
    """Stores the session's version of the work, and makes it the one that is shown."""
    session.tip, session.changes, session.evidence = work.tip, work.changes, work.evidence
    item = REVIEWS.get(db, session.work) if session.work else None
    # Read again now, since a sync may have added to it during the session.
    if previous := WORK.get(db, item.id) if item else None:
        taken_up = {
            remark.kind for remark in remarks.on_work(db, previous.id) if remark.session == session.id
        }
        names_the_whole = "instruction" in taken_up or GOALS.get(db, session.agenda_item)
        is_renamed = bool(names_the_whole and read_reply(session.summary).title)
        work = _next_version(previous, work, is_renamed)
    if work.changes or work.question:
        if item is None:
            item = Review(REVIEWS.next_id(db), "work", life.now(), work.title)
            sessions.credit_with(db, item.id, work.folder)
        session.work = work.id = item.id
        item.session, item.title, item.detail = session.id, work.title, ""
        used = {name for call in calls if call.verdict == "pass" for name in call.permission.split()}
        item.permissions = sorted({*item.permissions, *used})
        WORK.save(db, work)
        REVIEWS.save(db, item)
    elif item and previous and _withdraws(session, previous):
        item.status, item.decided_at = "withdrawn", life.now()
        item.reason = f"session {session.id} {'undid it' if previous.changes else 'changed nothing'}"
        REVIEWS.save(db, item)
    lineage.flag_work_on_rejected_parents(db)


def _withdraws(session: Session, previous: Work) -> bool:
    """Whether work with nothing left in it leaves the queue. Not while the human's answer is still to be acted on."""
    has_worked = session.duration_seconds is not None and session.status != "skipped"
    is_undone = bool(previous.changes) and has_worked and session.purpose != "revision"
    return session.status in ("done", "nothing") or is_undone


def _next_version(previous: Work, work: Work, is_renamed: bool) -> Work:
    """The new version, with the fields that outlast a version."""
    question = work.question or previous.question
    # A session that neither changed nor checked the work leaves the evidence for it as it was.
    if previous.tip == work.tip and work.check == "none" and previous.changes:
        return replace(previous, question=question, unfinished=work.unfinished)
    lasting = ("started_on", "revised_from", "published", "url", "delivery_problem", "pushed", "ci")
    title = previous.title if previous.changes and not is_renamed else work.title
    return replace(work, title=title, question=question, **{key: getattr(previous, key) for key in lasting})


def file_requests(life: Life, db: Connection, session: Session, calls: list[Decision]) -> None:
    refused = {
        call.fingerprint: call
        for call in calls
        if call.enforced and call.verdict == "ask" and call.fingerprint
    }
    if session.continues and session.status == "done" and session.purpose != "refresh":
        if (work := WORK.get(db, session.work)) and not (work.unfinished or work.question):
            requests.withdraw_for_finished_work(life, db, session.folder, refused)
    if not refused:
        return
    earlier = reviews.in_folder(db, session.folder)
    known = {item.fingerprint for item in earlier if item.status in ("pending", "rejected")}
    new = [call for call in refused.values() if call.fingerprint not in known]
    for call in new[:MAX_REQUESTS_PER_SESSION]:
        title = f"{call.tool}: {call.subject}"
        request = Review(REVIEWS.next_id(db), "request", life.now(), title, session.id)
        request.detail = f"[{call.rule}] {call.reason}"
        request.permissions, request.fingerprint = call.permission.split(), call.fingerprint
        REVIEWS.save(db, request)
