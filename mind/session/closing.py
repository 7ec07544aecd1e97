"""Closes a session, with what follows from it: its place in the queue, trust, incidents and messages."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from mind.day.drift import feeling_after
from mind.health import incidents
from mind.health.work import check_agents, check_stops
from mind.life import Life
from mind.limits import pausing, trust
from mind.messages import tell
from mind.session import attempts, offering, reconsidering, retries
from mind.session.agent_runs import Outcome
from mind.session.context import SessionContext
from mind.session.episodes import record_session
from mind.session.gathering import gather_work
from mind.session.outcomes import outcome_of
from mind.session.records import close
from mind.session.results import Gathered, Surveyed
from mind.work import agenda, workspaces
from mind.work.reply import read_reply
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.guard import mandates
from storage.secrets.masking import mask_secrets
from storage.tables import decisions, steps
from storage.tables.decisions import Decision
from storage.tables.incidents import open_incidents
from storage.tables.sessions import TURNED_AWAY, Session
from storage.tables.work import CUT_SHORT, Work
from world.git import is_ancestor
from world.workspaces.bench import Bench, bench_folder
from world.workspaces.worktree import Worktree


def finish(context: SessionContext) -> Session:
    life, session, outcome = context.life, context.session, outcome_of(context)
    mandates.withdraw(life.home, session.id)
    context.log.save_last()
    work, settled = None, attempts.Settled(outcome, None)
    # If the workspace cannot be read, nothing is offered and it is left as it is.
    with suppress(IntrusiveError, OSError):
        work = _with_notes(context, _final_work(context, outcome), outcome) if session.folder else None
        settled = attempts.settle(context, outcome, work) if work else settled
    decisions.load_spool(life.database)
    with life.database.lease() as db:
        _conclude(db, context, settled)
    with suppress(OSError):
        Bench(session.project or "", bench_folder(life.home, str(session.id))).remove()
    if work:
        workspaces.release(life, session.folder, deletes_rebuildable=True)
    return session


def _final_work(context: SessionContext, outcome: Outcome) -> Work:
    """Undoes a catch-up that failed: stale work is better than work with conflict markers, or that nobody saw."""
    session, previous = context.session, context.previous
    if reconsidering.must_be_undone(context):
        return reconsidering.undo(context)
    if gathered := context.results.current(Gathered):
        work = replace(context.results.work, unfinished=gathered.work.unfinished or outcome.unfinished)
    else:
        work = (gathered := gather_work(context)).work
        if work.tip == session.tip:  # It was killed after the checks.
            work = replace(work, evidence=session.evidence)
    if not (previous and context.must_catch_up and isinstance(workspace := context.workspace, Worktree)):
        return work
    never_worked = session.duration_seconds is None or outcome.cause in TURNED_AWAY
    # A kill may have come after the branch was moved back, and before that was recorded.
    is_half_undone = not is_ancestor(workspace.project, workspace.base, work.tip)
    if gathered.conflicts or (session.base != previous.base and (never_worked or is_half_undone)):
        workspace.move_to(previous.tip)
        session.base = previous.base
        return gather_work(context).work
    return work


def _with_notes(context: SessionContext, work: Work, outcome: Outcome) -> Work:
    """Adds what the survey said, and whether the session was cut short."""
    results, evidence = context.results, work.evidence
    if (surveyed := results.current(Surveyed)) and surveyed.finding:
        evidence = replace(evidence, findings=[surveyed.finding, *evidence.findings])
    if outcome.status == "interrupted" or outcome.cause == "agent":
        evidence = evidence.with_findings(CUT_SHORT)
    return replace(work, evidence=evidence)


def _conclude(db: Connection, context: SessionContext, settled: attempts.Settled) -> None:
    """One transaction, so that a session is never closed without its work being offered for review."""
    life, session, previous, runs = context.life, context.session, context.previous, context.results.runs
    outcome, work = settled.outcome, settled.work
    session.status, session.cause, session.reason = outcome.status, outcome.cause, outcome.reason
    # What a challenger tried is no request of the agent's, and costs it no trust.
    challengers = {call.id for run in runs if run.step.role == "opinion" for call in run.calls}
    calls = [call for call in decisions.of_session(db, session.id) if call.id not in challengers]
    # A session that was turned away leaves the work and its evidence as an earlier one left them.
    if work and not (outcome.status == "skipped" and previous and previous.tip == work.tip):
        offering.offer(life, db, session, work, calls)
    if outcome.status == "nothing" and session.warnings:
        session.reason += f" that counts. {session.warnings[0]}"
    session.energy, session.vibe = feeling_after(outcome.status, bool(session.changes))
    session.other_warnings = [
        *dict.fromkeys(mask_secrets(text) for run in runs for text in run.report.warnings)
    ]
    if until := _retry_time(context, outcome):
        session.reason += f"; the next try was set for {life.local(until):%a %H:%M}"
        session.reason += pausing.defer(life, db, session, until) if session.planned_at else ""
    if outcome.status == "interrupted":
        steps.interrupt(db, session.id, life.now())
    close(life, db, session, outcome.status)
    offering.file_requests(life, db, session, calls)
    record_session(life, db, session, calls)
    retries.return_unused_grant(db, session)
    if previous:
        retries.return_instructions(db, session, previous)
    if context.goal:
        attempts.follow(db, context, settled)
    elif session.agenda_item:
        agenda.park_if_stuck(life, db, session.agenda_item)
    _move_trust(life, db, session, calls)
    _stop_if_unsafe(db, context)
    _send_pop_in_message(life, db, session)


def _retry_time(context: SessionContext, outcome: Outcome) -> datetime | None:
    """When a session that was turned away is worth holding again, unless that is up to the human."""
    if outcome.cause == "rate-limited":
        return context.results.runs[-1].step.retry_at
    return context.full_quota.resets_at if outcome.cause == "quota" and context.full_quota else None


def _move_trust(life: Life, db: Connection, session: Session, calls: list[Decision]) -> None:
    if blocks := [call for call in calls if call.verdict == "block"]:
        categories = [trust.WORK, *(name for call in blocks for name in call.permission.split())]
        trust.move(
            life, db, categories, trust.BLOCKED, f"session {session.id} was blocked by {blocks[0].rule}"
        )
    elif (session.status, session.check_result) == ("done", "passed") and not session.evidence.warnings:
        trust.move(life, db, [trust.WORK], trust.CHECK_PASSED, f"session {session.id} passed its check")


def _stop_if_unsafe(db: Connection, context: SessionContext) -> None:
    life, session, runs = context.life, context.session, context.results.runs
    bypassed_guard = any(run.bypassed_guard for run in runs)
    if bypassed_guard:
        pausing.pause(life.home, f"session {session.id} used tools that the guard never saw")
    elif session.is_failure and not session.project:
        # In a project, a run of failures stops only that project.
        if failed := pausing.failures_in_a_row(life, db, None):
            pausing.pause(life.home, f"{len(failed)} sessions failed in a row")
    if bypassed_guard or session.is_failure or any(run.report.refusal for run in runs) or open_incidents(db):
        incidents.follow(life, db, [*check_agents(life, db), *check_stops(life, db)])


def _send_pop_in_message(life: Life, db: Connection, session: Session) -> None:
    message = (
        read_reply(session.summary).as_message if (session.status, session.slot) == ("done", "day") else ""
    )
    if message and trust.gates(life, db, str(session.mood))["message_human"] == "act":
        mood = life.catalog.mood(str(session.mood))
        tell(life, db, f"session {session.id}", f"{mood.emoji} {life.config.agent.name}: {message}")
