"""What stops dispatch: the human, or three failures in a row."""

from contextlib import suppress
from datetime import datetime, timedelta

from filelock import Timeout

from mind.calendar import ONE_DAY, is_quiet, ritual_time
from mind.life import Life
from storage.db.database import Connection
from storage.home import Home
from storage.locks import lock
from storage.pause import Pause, read_pause, write_pause
from storage.secrets.masking import mask_secrets
from storage.settings.work import Project
from storage.tables import sessions, steps
from storage.tables.days import PLAN, Planned
from storage.tables.sessions import SESSIONS, Session

FAILURES_BEFORE_PAUSE = 3
# The dashboard offers its Resume button wherever a check's fix has this step.
RESUME_STEP = "run `intrusive resume`"


def pause(home: Home, reason: str) -> None:
    """Pauses the home, and a running session ends. It reads no settings, so it works when they are broken."""
    home.folder()
    write_pause(home, read_pause(home)._replace(reason=reason))


def pause_and_wait(home: Home) -> None:
    pause(home, "you paused it")
    with suppress(Timeout), lock(home, "session", wait_seconds=60):
        pass


def resume(life: Life) -> None:
    with life.database.lease() as db:
        write_pause(life.home, Pause(forgiven_through=SESSIONS.next_id(db) - 1))


def resumed(life: Life) -> str:
    if life.config.budget.is_subscription:
        return "Resumed. Its last reading of your quota is set aside, and the next session takes a new one."
    return "Resumed."


def failures_in_a_row(life: Life, db: Connection, project: str | None) -> list[Session]:
    """The failed sessions since the last `resume`, newest first, if they are enough to stop for."""
    run = _latest_since_resume(life, db, project)
    return run if _is_enough_to_stop(run) else []


def _latest_since_resume(life: Life, db: Connection, project: str | None) -> list[Session]:
    forgiven = read_pause(life.home).forgiven_through
    return sessions.last_in_project(db, project, FAILURES_BEFORE_PAUSE, forgiven)


def _is_enough_to_stop(run: list[Session]) -> bool:
    return sum(session.is_failure for session in run) == FAILURES_BEFORE_PAUSE


def why_stopped(life: Life, db: Connection, project: Project) -> str:
    """Why no session starts in this project, while the others go on. Empty if one may."""
    if project.path is None:
        return ""
    run = _latest_since_resume(life, db, project.path)
    if _is_enough_to_stop(run):
        return f"{len(run)} sessions failed in a row there. Session {run[0].id}: {run[0].reason}"
    if run and run[0].cause == "project" and run[0].day == life.today():
        # A set-up may only have lost its network, so it is tried again tomorrow, or as soon as it is changed.
        tried = [step.prompt for step in steps.of_session(db, run[0].id) if step.name == "set-up"]
        if tried == [mask_secrets(project.setup)]:
            return f"its set-up failed, and is tried again tomorrow. Session {run[0].id}: {run[0].reason}"
    return ""


def defer(life: Life, db: Connection, session: Session, until: datetime) -> str:
    """Plans the session again if its day has room. Returns the end of a sentence that says so."""
    if not PLAN.get(db, session.planned_at):
        return ""  # Asked-for work has no planned time. The scheduler takes it up again by itself.
    schedule, moment = life.config.schedule, until.replace(microsecond=0) + timedelta(minutes=1)
    while PLAN.get(db, moment):
        moment += timedelta(minutes=15)
    ends = moment + timedelta(seconds=life.config.agent.timeout_seconds)
    if ends > ritual_time(session.day + ONE_DAY, schedule) or (
        session.slot == "day" and is_quiet(moment, schedule)
    ):
        return ", and the day has no room to try again"
    PLAN.save(db, Planned(moment, session.day, session.slot))
    return f"; deferred to {life.local(moment):%H:%M}"
