"""What is running this moment. It is asked every second, so it opens the database only when something is."""

from dataclasses import dataclass, field
from pathlib import Path

from mind.life import Life
from mind.reports.history import SessionView, with_present_steps
from storage.home import Home
from storage.locks import is_held
from storage.tables import decisions, sessions
from storage.tables.decisions import Decision

LATEST_CALLS = 4
# Held from a click on the dashboard until that run ends, since Prefect takes a while to begin it.
ASKED_LOCK = "run-now"
FAILURE_FILE = "run-now-failure"


@dataclass(frozen=True)
class Live:
    is_busy: bool = False
    session: SessionView | None = None
    # Its latest tool calls, newest first, and how many it has made.
    calls: list[Decision] = field(default_factory=list)
    all_calls: int = 0
    # Why the last run that was asked for on the dashboard never became a session.
    failure: str = ""


def is_busy(home: Home) -> bool:
    return is_held(home, "session") or is_held(home, ASKED_LOCK)


def live_view(life: Life) -> Live:
    if not is_held(life.home, "session"):
        failure = Path(life.home.path("run", FAILURE_FILE))
        if is_held(life.home, ASKED_LOCK):
            return Live(is_busy=True)
        return Live(failure=failure.read_text(encoding="utf-8") if failure.exists() else "")
    with life.database.lease() as db:
        running = [s for s in sessions.unfinished(db) if s.status == "running" and s.dispatched]
        if not running:
            return Live(is_busy=True)
        [session] = with_present_steps(life, db, running[-1:])
        calls = decisions.of_session(db, session.id)
    return Live(True, session, [*map(life.localised, calls[: -LATEST_CALLS - 1 : -1])], len(calls))
