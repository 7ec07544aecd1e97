"""Closes a session, with what follows from it: its place in the queue, trust, incidents and messages."""

from contextlib import suppress

from mind.day.drift import feeling_after
from mind.health import incidents
from mind.health.work import check_agents, check_stops
from mind.life import Life
from mind.limits import pausing, trust
from mind.messages import tell
from mind.session import opinion
from mind.session.episodes import record_session
from mind.session.gathering import gather_work
from mind.session.records import close
from mind.session.sitting import Sitting
from mind.work import workspaces
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.guard import mandates
from storage.tables import decisions, reviews, sessions, steps
from storage.tables.decisions import Decision
from storage.tables.incidents import open_incidents
from storage.tables.reviews import REVIEWS, Review
from storage.tables.sessions import Session
from storage.tables.work import WORK, Work

MAX_REQUESTS_PER_SESSION = 5


def finish(sitting: Sitting) -> Session:
    life, session = sitting.life, sitting.session
    mandates.withdraw(life.home, session.id)
    if sitting.work is None and session.folder:
        session.check_result = None
        # If it cannot be read, nothing is offered and the folder is left as it is.
        with suppress(IntrusiveError, OSError):
            sitting.work, sitting.changes = gather_work(life, session, session.summary)
    decisions.load_spool(life.database)
    with life.database.lease() as db:
        _conclude(life, db, sitting)
    with suppress(OSError):
        sitting.checker.bench.remove()
    if sitting.work:
        workspaces.release(life, session.folder, sheds_rebuildable=True)
    return session


def _conclude(life: Life, db: Connection, sitting: Sitting) -> None:
    """One transaction, so that a session is never closed without its work being offered for review."""
    session, work = sitting.session, sitting.work
    status, session.cause, session.reason = sitting.outcome
    # What a reviewer tried is no request of the agent's, and costs it no trust.
    reviewers = {call.id for run in sitting.runs if run.role == "opinion" for call in run.calls}
    calls = [call for call in decisions.of_session(db, session.id) if call.id not in reviewers]
    if work:
        opinion.add_to_evidence(work, sitting.opinions)
        if status == "interrupted":
            work.findings.append("Its session was cut short, so the work and its evidence may be incomplete.")
        session.tip, session.changes = work.tip, work.changes
        session.warnings = [warning["text"] for warning in work.warnings]
        _offer(life, db, session, work, calls)
    if status == "nothing" and session.warnings:
        session.reason += f" that counts. {session.warnings[0]}"
    session.energy, session.vibe = feeling_after(status, bool(session.changes))
    if session.cause == "rate-limited" and session.planned_at:
        session.reason += pausing.defer(life, db, session, life.now() + pausing.RATE_LIMIT_WAIT)
    if status == "interrupted":
        steps.interrupt(db, session.id, life.now())
    close(life, db, session, status)
    _file_requests(life, db, session, calls)
    record_session(life, db, session, calls)
    _return_unused_grant(db, session)
    _move_trust(life, db, session, calls)
    _stop_if_unsafe(life, db, sitting)
    is_for_the_human = (status, session.slot) == ("done", "day") and session.summary
    if is_for_the_human and trust.gates(life, db, str(session.mood))["message_human"] == "act":
        mood = life.catalog.mood(str(session.mood))
        tell(life, db, f"session {session.id}", f"{mood.emoji} {life.config.agent.name}: {session.summary}")


def _offer(life: Life, db: Connection, session: Session, work: Work, calls: list[Decision]) -> None:
    item = REVIEWS.get(db, session.work) if session.work else None
    if not work.changes:
        if item:
            item.status, item.decided_at, item.reason = (
                "withdrawn",
                life.now(),
                f"session {session.id} undid it",
            )
            REVIEWS.save(db, item)
        return
    if item is None:
        item = Review(
            REVIEWS.next_id(db), "work", life.now(), "", thought=session.thought, folder=work.folder
        )
        sessions.credit_with(db, item.id, work.folder)
    session.work = work.id = item.id
    item.session, item.agenda_item, item.title = (
        session.id,
        session.agenda_item,
        f"{work.title}: {work.changes}",
    )
    # A session that neither changed nor checked the work leaves the evidence for it as it was.
    if not ((known := WORK.get(db, work.id)) and known.tip == work.tip and work.check == "none"):
        WORK.save(db, work)
    item.detail = ""  # Release 0.1.0 kept a copy of the diff here.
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
        request.detail, request.agenda_item = detail, session.agenda_item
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


def _stop_if_unsafe(life: Life, db: Connection, sitting: Sitting) -> None:
    session = sitting.session
    if sitting.slipped_the_guard:
        pausing.pause(life.home, f"session {session.id} used tools that the guard never saw")
    elif session.status in pausing.FAILURES and not session.project:
        # In a project, such a run stops only that project.
        if failed := pausing.failures_in_a_row(life, db, None):
            pausing.pause(life.home, f"{len(failed)} sessions failed in a row")
    if sitting.slipped_the_guard or session.status in (*pausing.FAILURES, "skipped") or open_incidents(db):
        incidents.follow(life, db, [*check_agents(life, db), *check_stops(life, db)])
