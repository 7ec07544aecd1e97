"""Whether things ran when they were due."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from mind.calendar import ONE_DAY, ritual_time
from mind.health.checks import Check
from mind.life import Life
from mind.wording import counted, describe_span
from storage.db.database import Connection
from storage.locks import is_held
from storage.stack import last_beat, running_stack
from storage.tables import sessions
from storage.tables.days import DAYS, first_ritual
from storage.tables.heartbeats import CONSOLIDATION, EVOLUTION, FLOW_FINISHES

# Time enough for a scheduler that has just started, or just woken, to hold the ritual.
RITUAL_GRACE = timedelta(minutes=15)
NIGHTLY_FLOWS = {CONSOLIDATION: "run `intrusive run consolidate`", EVOLUTION: "run `intrusive run evolve`"}
NIGHTLY_STALE = timedelta(days=3)
_START = "run `intrusive up`"


def _see_log(life: Life) -> str:
    return f"see {life.home.path('logs', 'scheduler.log')}"


def check_scheduler(life: Life) -> Check:
    beat = last_beat(life.home)
    if life.home.is_demo:
        return Check("scheduler", "yellow", "this life is simulated, so nothing is scheduled")
    if beat is None:
        return Check("scheduler", "yellow", "it has not run yet", _START)
    if not beat.by_worker and not is_held(life.home, "scheduler"):
        fix = (
            f"wait while it is restarted; if that goes on, {_see_log(life)}"
            if running_stack(life.home)
            else _START
        )
        return Check("scheduler", "red", "not running, so no session will start", fix)
    if beat.is_overdue(life.now()):
        fix = (
            "start this home's Prefect worker"
            if beat.by_worker
            else f"{_see_log(life)}; then run `intrusive down`, and `intrusive up`"
        )
        return Check("scheduler", "red", f"silent for {describe_span(abs(life.now() - beat.at))}", fix)
    return Check("scheduler", "green", "a Prefect worker runs the flows" if beat.by_worker else "running")


def _was_awake_from(life: Life, moment: datetime) -> bool:
    """Whether the scheduler has been at work ever since, so that sleep is no excuse."""
    beat = last_beat(life.home)
    return beat is not None and beat.since <= moment and beat.is_fresh(life.now())


def check_what_was_due(life: Life, db: Connection) -> list[Check]:
    return [*_check_ritual(life, db), _check_sessions(life, db), *_check_nightly_flows(life, db)]


def _check_ritual(life: Life, db: Connection) -> Iterator[Check]:
    day, due = DAYS.get(db, life.today()), ritual_time(life.today(), life.config.schedule)
    if day is None or day.ritual_at is None:
        excused_until = life.now() - RITUAL_GRACE
        if due < excused_until and _was_awake_from(life, excused_until):
            detail = f"due at {life.local(due):%H:%M} and not held, though the scheduler is running"
            yield Check("ritual", "red", detail, "run `intrusive run morning`, which shows the error")
        else:
            yield Check("ritual", "yellow", "not held today", f"{_START}, or `intrusive run morning`")
        return
    yield Check("ritual", "green", f"held at {life.local(day.ritual_at):%H:%M}")
    sources = [name for name in ("weather", "news") if getattr(life.config, name).enabled]
    if sources and (notes := day.signs.get("notes")):
        yield Check(
            "sources", "yellow", "; ".join(notes), "check the addresses in weather.url and news.feeds"
        )
    elif sources:
        heard = day.signs.get("celsius") is not None or day.signs.get("topics")
        yield Check(
            "sources", "green", "they answered this morning" if heard else "to be read at the next ritual"
        )


def _check_sessions(life: Life, db: Connection) -> Check:
    due = [
        session
        for session in sessions.since_day(db, life.today() - ONE_DAY)
        if session.planned_at and life.now() - session.planned_at < ONE_DAY
    ]
    missed = [session for session in due if session.cause == "overdue"]
    detail = f"{counted(len(due), 'session')} fell due in the last day, and {len(missed)} never started"
    last = max(due, key=lambda session: session.planned_at or session.created_at, default=None)
    if last and last.planned_at and last in missed and _was_awake_from(life, last.planned_at):
        return Check("sessions", "red", f"{detail}, though the scheduler is running", _see_log(life))
    if missed:
        fix = "leave `intrusive up` running; on a laptop, see schedule.keep_awake and schedule.catch_up"
        return Check("sessions", "yellow", detail, fix)
    if due and all(session.status == "skipped" for session in due):
        detail = f"every session of the last day was skipped; the latest reason: {due[-1].reason}"
        return Check("sessions", "yellow", detail, "see `intrusive history` for each reason")
    return Check(
        "sessions",
        "green",
        f"{len(due)} fell due in the last day, and none was missed"
        if due
        else "none fell due in the last day",
    )


def _check_nightly_flows(life: Life, db: Connection) -> Iterator[Check]:
    began = first_ritual(db)
    for flow, fix in NIGHTLY_FLOWS.items():
        finish = FLOW_FINISHES.get(db, flow)
        last = finish.finished_at if finish else began
        if flow == EVOLUTION and life.config.evolution.mode == "off":
            continue
        if last and life.now() - last > NIGHTLY_STALE:
            detail = f"it has not run for {counted((life.now() - last).days, 'day')}"
            yield Check(flow, "yellow", detail, fix)
        elif finish:
            yield Check(flow, "green", f"last ran on {life.local(finish.finished_at):%a at %H:%M}")
