"""Closes a session, with what follows from it: its place in the queue, trust, incidents and messages."""

from contextlib import suppress

from mind.day.drift import feeling_after
from mind.health import incidents
from mind.health.work import check_agents, check_stops
from mind.life import Life
from mind.limits import pausing, trust
from mind.messages import tell
from mind.session import offering, opinion
from mind.session.choosing import MAX_SESSIONS_ON_ONE_PIECE, UNFINISHED
from mind.session.episodes import record_session
from mind.session.gathering import gather_work
from mind.session.records import close
from mind.session.sitting import Sitting
from mind.work import agenda, lineage, workspaces
from mind.work.reply import read_reply
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.guard import mandates
from storage.secrets.masking import mask_secrets
from storage.tables import decisions, remarks, sessions, steps
from storage.tables.decisions import Decision
from storage.tables.incidents import open_incidents
from storage.tables.reviews import REVIEWS
from storage.tables.sessions import TURNED_AWAY, Session
from storage.tables.work import CUT_SHORT, WORK, Work
from world.git import is_ancestor
from world.workspaces.bench import Bench, bench_folder
from world.workspaces.worktree import Worktree


def finish(sitting: Sitting) -> Session:
    life, session = sitting.life, sitting.session
    mandates.withdraw(life.home, session.id)
    _ = sitting.known  # It is read under a lease of its own.
    sitting.save_last_step()
    # If the workspace cannot be read, nothing is offered and it is left as it is.
    with suppress(IntrusiveError, OSError):
        if sitting.work is None and session.folder:
            session.check_result = None
            gather_work(sitting)
        _undo_a_failed_catching_up(sitting)
    decisions.load_spool(life.database)
    with life.database.lease() as db:
        _conclude(life, db, sitting)
    with suppress(OSError):
        Bench(session.project or "", bench_folder(life.home, str(session.id))).remove()
    if sitting.work:
        workspaces.release(life, session.folder, sheds_rebuildable=True)
    return session


def _undo_a_failed_catching_up(sitting: Sitting) -> None:
    """Work that is stale is better than work that holds conflict markers, or that nobody has looked at."""
    known, session, workspace = sitting.known, sitting.session, sitting.workspace if sitting.work else None
    if not (known and sitting.must_catch_up and isinstance(workspace, Worktree)):
        return
    never_worked = session.duration_seconds is None or sitting.outcome.cause in TURNED_AWAY
    # A kill may have come after the branch was moved back, and before that was recorded.
    is_half_undone = not is_ancestor(workspace.project, workspace.base, workspace.tip())
    if sitting.unmended or (session.base != known.base and (never_worked or is_half_undone)):
        sitting.work = None
        workspace.move_to(known.tip)
        session.base, session.check_result = known.base, None
        gather_work(sitting)


def _conclude(life: Life, db: Connection, sitting: Sitting) -> None:
    """One transaction, so that a session is never closed without its work being offered for review."""
    session, work = sitting.session, sitting.work
    status, session.cause, session.reason = sitting.outcome
    # What a reviewer tried is no request of the agent's, and costs it no trust.
    reviewers = {call.id for run in sitting.runs if run.role == "opinion" for call in run.calls}
    calls = [call for call in decisions.of_session(db, session.id) if call.id not in reviewers]
    unread = [*dict.fromkeys(mask_secrets(text) for run in sitting.runs for text in run.report.warnings)]
    if work and status == "skipped" and sitting.known and sitting.known.tip == work.tip:
        session.check_result = None  # The work and its evidence remain an earlier session's.
    elif work:
        work.findings += unread
        opinion.add_to_evidence(work, sitting.opinions)
        if status == "interrupted" or session.cause == "agent":
            work.findings.append(CUT_SHORT)
        session.tip, session.changes = work.tip, work.changes
        session.warnings = [warning["text"] for warning in work.warnings]
        session.status = status
        offering.offer(life, db, session, work, calls)
        lineage.mark_what_must_be_rebuilt(db)
    if status == "nothing" and session.warnings:
        session.reason += f" that counts. {session.warnings[0]}"
    session.energy, session.vibe = feeling_after(status, bool(session.changes))
    is_sound = not session.warnings
    session.warnings = [*session.warnings, *unread]
    if until := sitting.retry_at:
        session.reason += f"; the next try was set for {life.local(until):%a %H:%M}"
        session.reason += pausing.defer(life, db, session, until) if session.planned_at else ""
    if status == "interrupted":
        steps.interrupt(db, session.id, life.now())
    close(life, db, session, status)
    offering.file_requests(life, db, session, calls)
    record_session(life, db, session, calls)
    _return_unused_grant(db, session)
    if sitting.known:
        _return_instructions(db, session, sitting.known)
    if session.agenda_item:
        agenda.park_if_stuck(life, db, session.agenda_item)
    _move_trust(life, db, session, calls, is_sound=is_sound)
    _stop_if_unsafe(life, db, sitting)
    message = read_reply(session.summary).as_message if (status, session.slot) == ("done", "day") else ""
    if message and trust.gates(life, db, str(session.mood))["message_human"] == "act":
        mood = life.catalog.mood(str(session.mood))
        tell(life, db, f"session {session.id}", f"{mood.emoji} {life.config.agent.name}: {message}")


def _return_unused_grant(db: Connection, session: Session) -> None:
    """A session whose agent never got to work leaves its request for the next one."""
    if session.request and _never_worked(session) and (request := REVIEWS.get(db, session.request)):
        request.settled = False
        REVIEWS.save(db, request)


def _never_worked(session: Session) -> bool:
    return session.status == "skipped" or (session.duration_seconds is None and session.cost_usd == 0)


def _return_instructions(db: Connection, session: Session, known: Work) -> None:
    """Leaves the human's instructions for the next session, if this one did not get to carry them out."""
    has_progressed = session.tip != known.tip and session.changes
    was_cut_short = session.status in UNFINISHED and (
        session.cause in ("paused", "killed") or not has_progressed
    )
    tries = [s for s in sessions.on_work(db, known.id) if s.cause != "paused" and not _never_worked(s)]
    # Each try costs money, so they are counted. The count starts again with the human's next instruction.
    asked_at = max((r.at for r in remarks.on_work(db, known.id) if r.kind == "instruction"), default=None)
    tries = [s for s in tries if asked_at and s.purpose == "revision" and s.created_at >= asked_at]
    if _never_worked(session) or (was_cut_short and len(tries) < MAX_SESSIONS_ON_ONE_PIECE):
        remarks.take_back_from(db, session.id)
    elif (work := WORK.get(db, known.id)) and not (work.changes or work.question):
        asked = [remark.text for remark in remarks.on_work(db, work.id) if remark.kind == "question"]
        if asked and session.status not in ("done", "nothing"):
            work.question = asked[
                -1
            ]  # It is the human's turn again, and their answer stays in the conversation.
            WORK.save(db, work)


def _move_trust(
    life: Life, db: Connection, session: Session, calls: list[Decision], *, is_sound: bool
) -> None:
    if blocks := [call for call in calls if call.verdict == "block"]:
        categories = [trust.WORK, *(name for call in blocks for name in call.permission.split())]
        trust.move(
            life, db, categories, trust.BLOCKED, f"session {session.id} was blocked by {blocks[0].rule}"
        )
    elif (session.status, session.check_result) == ("done", "passed") and is_sound:
        trust.move(life, db, [trust.WORK], trust.CHECK_PASSED, f"session {session.id} passed its check")


def _stop_if_unsafe(life: Life, db: Connection, sitting: Sitting) -> None:
    session = sitting.session
    if sitting.slipped_the_guard:
        pausing.pause(life.home, f"session {session.id} used tools that the guard never saw")
    elif session.is_failure and not session.project:
        # In a project, such a run stops only that project.
        if failed := pausing.failures_in_a_row(life, db, None):
            pausing.pause(life.home, f"{len(failed)} sessions failed in a row")
    was_refused = any(run.report.refusal for run in sitting.runs)
    if sitting.slipped_the_guard or session.is_failure or was_refused or open_incidents(db):
        incidents.follow(life, db, [*check_agents(life, db), *check_stops(life, db)])
