"""One session from start to finish: take the turn, admit it, run the agent, and record what was observed."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime

from filelock import Timeout

from mind.calendar import is_quiet
from mind.drift import feeling_after
from mind.life import Life
from mind.prompt import compose
from mind.sessions import close, new_session, skip, start, think
from mind.upkeep import close_orphans, end_strays, lateness, skip_if_overdue
from storage.config import Slot
from storage.days import PLAN
from storage.errors import IntrusiveError
from storage.home import HOME_VARIABLE, SESSION_VARIABLE
from storage.locks import lock
from storage.sessions import SESSIONS, Session, Status, planned_for
from world.hosts import HOSTS
from world.hosts.contract import Assignment, Report
from world.processes import Finished, run_to_end, tree_mark

MAX_SUMMARY_CHARACTERS = 8000


@contextmanager
def turn(life: Life) -> Iterator[bool]:
    """One session runs at a time. Yields whether the turn came before the wait ran out."""
    with ExitStack() as held:
        has_turn = False
        with suppress(Timeout):
            held.enter_context(lock(life.home, "session", 60 * life.config.schedule.late_minutes))
            has_turn = True
        if has_turn:
            with life.database.lease() as db:
                orphans = close_orphans(life, db)
            end_strays(life, orphans)
        yield has_turn


def admit(
    life: Life, slot: Slot, planned_at: datetime | None, has_turn: bool = True, flow_run: str | None = None
) -> Session | None:
    """Records the session as running, waiting or skipped. None if this planned time is not ours to run."""
    with life.database.lease() as db:
        planned = PLAN.get(db, planned_at) if planned_at else None
        if planned_at and (planned is None or planned_for(db, planned_at)):
            return None
        if planned and (overdue := skip_if_overdue(life, db, planned)):
            return overdue
        session = new_session(life, db, slot, planned)
        session.flow_run = flow_run
        if planned and slot == "day" and is_quiet(life.now(), life.config.schedule):
            return skip(life, db, session, "quiet hours had begun")
        if not has_turn:
            return skip(life, db, session, "another session was still running")
        if not think(life, db, session):
            return session
        if planned and lateness(life, planned):
            session.tags.append("catch-up")
        return SESSIONS.save(db, session) if session.host == "manual" else start(life, db, session)


def perform(life: Life, session: Session) -> Session:
    """Runs the agent, once. Whatever happens, the session is closed."""
    status: Status = "interrupted"
    session.reason = "it was stopped before the agent finished"
    try:
        status = _run_agent(life, session)
    except (IntrusiveError, OSError) as error:
        status, session.reason = "failed", str(error)
    finally:
        with life.database.lease() as db:
            close(life, db, session, status)
    return session


def _run_agent(life: Life, session: Session) -> Status:
    thought, host = life.catalog.thoughts[str(session.thought)], HOSTS[session.host]
    session.folder = folder = life.home.folder("work", f"{session.id}-{session.thought}")
    permissions = tuple(life.config.autonomy.permissions)
    launch = host.launch(Assignment(compose(life, session, thought), folder, life.config.agent, permissions))
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    finished = run_to_end(
        launch.argv,
        mark=tree_mark(life.home, f"session-{session.id}"),
        cwd=folder,
        env=inherited | launch.env | {HOME_VARIABLE: life.home.root, SESSION_VARIABLE: str(session.id)},
        stdin=launch.stdin,
        timeout_seconds=life.config.agent.timeout_seconds,
    )
    report = host.read_report(finished.stdout)
    changed = any(files for _, _, files in os.walk(folder))
    status, session.reason = observe(finished, report, thought.produces, changed)
    session.summary, session.duration_seconds = report.message[-MAX_SUMMARY_CHARACTERS:], finished.seconds
    session.input_tokens, session.output_tokens = report.input_tokens, report.output_tokens
    session.cost_usd = report.cost_usd
    session.energy, session.vibe = feeling_after(status, changed)
    return status


def observe(finished: Finished, report: Report, produces: str, changed: bool) -> tuple[Status, str]:
    """The outcome and its reason, from evidence alone."""
    if finished.ending == "timed-out":
        return "timed-out", "the agent ran past agent.timeout_seconds, and was ended"
    if finished.ending == "flooded":
        return "failed", "the agent printed without end, and was ended"
    if finished.exit_code != 0 or report.error:
        causes = [f"exit {finished.exit_code}", report.error, finished.stderr.strip()[-500:]]
        return "failed", ": ".join(filter(None, causes))
    if produces == "change" and not changed:
        return "nothing", "the agent changed no file"
    if produces == "message" and not report.message.strip():
        return "nothing", "the agent said nothing"
    return "done", ""
