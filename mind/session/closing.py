"""What follows from a session that is over: its place in the queue, trust, incidents and messages."""

from mind.day.drift import feeling_after
from mind.health import incidents
from mind.health.work import check_agent, check_session_guard
from mind.life import Life
from mind.limits import pausing, trust
from mind.messages import tell
from mind.session.episodes import record_session
from mind.session.records import close
from storage.db.database import Connection
from storage.secrets.masking import masked_start
from storage.tables import decisions, reviews
from storage.tables.decisions import Decision
from storage.tables.incidents import open_incidents
from storage.tables.reviews import REVIEWS, Review
from storage.tables.sessions import Session, Status

MAX_STORED_DIFF_CHARACTERS = 200_000
MAX_REQUESTS_PER_SESSION = 5


def conclude(life: Life, db: Connection, session: Session, status: Status, diff: str | None) -> None:
    """One transaction, so that a session is never closed without its work being offered for review.

    `diff` is None if it could not be read.
    """
    calls = decisions.of_session(db, session.id)
    session.energy, session.vibe = feeling_after(status, bool(diff))
    if pausing.RATE_LIMITED in session.tags and session.planned_at:
        session.reason += pausing.defer(life, db, session, life.now() + pausing.RATE_LIMIT_WAIT)
    close(life, db, session, status)
    if diff is not None:
        _offer_work(life, db, session, diff, calls)
    _file_requests(life, db, session, calls)
    record_session(life, db, session, calls)
    _return_unused_grant(db, session)
    _move_trust(life, db, session, calls)
    _stop_if_unsafe(life, db, session)
    is_for_the_human = (status, session.slot) == ("done", "day") and session.summary
    if is_for_the_human and trust.gates(life, db, str(session.mood))["message_human"] == "act":
        mood = life.catalog.mood(str(session.mood))
        tell(life, db, f"session {session.id}", f"{mood.emoji} {life.config.agent.name}: {session.summary}")


def _offer_work(life: Life, db: Connection, session: Session, diff: str, calls: list[Decision]) -> None:
    earlier = [item for item in reviews.in_folder(db, session.folder) if item.kind == "work"]
    item = next((item for item in earlier if item.status == "pending"), None)
    if not diff:
        if item:
            item.status = "withdrawn"
            item.decided_at = life.now()
            item.reason = f"session {session.id} undid it"
            REVIEWS.save(db, item)
        return
    item = item or Review(
        REVIEWS.next_id(db), "work", life.now(), "", thought=session.thought, folder=session.folder
    )
    item.session, item.title = session.id, f"{session.task[:100] or session.thought}: {session.changes}"
    is_cut = len(diff) > MAX_STORED_DIFF_CHARACTERS
    item.detail = masked_start(diff, MAX_STORED_DIFF_CHARACTERS) + "\n[The rest is in the folder.]" * is_cut
    used = {name for call in calls if call.verdict == "pass" for name in call.permission.split()}
    item.permissions = sorted({*item.permissions, *used})
    REVIEWS.save(db, item)


def _file_requests(life: Life, db: Connection, session: Session, calls: list[Decision]) -> None:
    refused = {
        call.fingerprint: call
        for call in calls
        if call.enforced and call.verdict == "ask" and call.fingerprint
    }
    known = {item.fingerprint for item in reviews.in_folder(db, session.folder) if item.status != "accepted"}
    for call in [call for call in refused.values() if call.fingerprint not in known][
        :MAX_REQUESTS_PER_SESSION
    ]:
        title, detail = f"{call.tool}: {call.subject}", f"[{call.rule}] {call.reason}"
        request = Review(
            REVIEWS.next_id(db), "request", life.now(), title, session.id, session.thought, session.folder
        )
        request.detail = detail
        request.permissions = call.permission.split()
        request.fingerprint = call.fingerprint
        REVIEWS.save(db, request)


def _return_unused_grant(db: Connection, session: Session) -> None:
    """A session whose agent never got to work leaves its request for the next one."""
    never_worked = session.status == "skipped" or (
        session.status == "failed" and session.duration_seconds is None
    )
    if session.request and never_worked and (request := REVIEWS.get(db, session.request)):
        request.settled = False
        REVIEWS.save(db, request)


def _move_trust(life: Life, db: Connection, session: Session, calls: list[Decision]) -> None:
    if blocks := [call for call in calls if call.verdict == "block"]:
        categories = [trust.WORK, *(name for call in blocks for name in call.permission.split())]
        trust.move(
            life, db, categories, trust.BLOCKED, f"session {session.id} was blocked by {blocks[0].rule}"
        )
    elif (session.status, session.check_result) == ("done", "passed") and not session.warnings:
        trust.move(life, db, [trust.WORK], trust.CHECK_PASSED, f"session {session.id} passed its check")


def _stop_if_unsafe(life: Life, db: Connection, session: Session) -> None:
    if is_unguarded := session.guarded is False and session.host != "command":
        pausing.pause(life.home, f"session {session.id} used tools that the guard never saw")
    elif session.status in pausing.FAILURES and (failed := pausing.failures_in_a_row(life, db)):
        pausing.pause(life.home, f"{len(failed)} sessions failed in a row")
    if is_unguarded or session.status in (*pausing.FAILURES, "skipped") or open_incidents(db):
        incidents.follow(life, db, [check_agent(life, db), *check_session_guard(life, db)])
