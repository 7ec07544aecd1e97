"""Go, ask or skip: decides whether a session starts, and records it before it does."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime, timedelta

from filelock import Timeout

from mind.calendar import is_quiet
from mind.life import Life
from mind.limits import budget, hardware, holds, pausing, queue
from mind.limits.holds import Obstacle
from mind.session.choosing import Asked, Choice, apply_choice, choices
from mind.session.lateness import lateness, skip_if_overdue
from mind.session.records import NOTHING_TO_DRAW, new_session, skip, start
from mind.session.recovery import recover
from mind.work import agenda, workspaces
from mind.work.moved_projects import follow_moved_projects
from storage.db.database import Connection
from storage.locks import lock
from storage.pause import read_pause
from storage.settings.agent import Slot
from storage.settings.work import Project
from storage.tables.days import PLAN, Planned
from storage.tables.sessions import SESSIONS, Session, was_held
from world.hosts import host_named

STRAIN_WAIT = timedelta(minutes=45)


@contextmanager
def session_lock(life: Life) -> Iterator[bool]:
    """One session runs at a time. Yields whether the lock was taken before the wait ran out."""
    with ExitStack() as held:
        has_lock = False
        with suppress(Timeout):
            try:
                held.enter_context(lock(life.home, "session", wait_seconds=0))
            except Timeout:
                held.enter_context(lock(life.home, "session", 60 * life.config.schedule.late_minutes))
                life.read_settings()  # They may have changed during the wait.
            has_lock = True
        if has_lock:
            follow_moved_projects(life)
            recover(life)
        yield has_lock


def admit(
    life: Life,
    slot: Slot,
    planned_at: datetime | None,
    has_lock: bool = True,
    flow_run: str | None = None,
    asked: Asked | None = None,
) -> Session | None:
    """Records the session as running, waiting or skipped. None if there is nothing of ours to run."""
    # The review lock keeps a session from taking up work that the human is deciding on this moment.
    with lock(life.home, "review"), life.database.lease() as db:
        planned = PLAN.get(db, planned_at) if planned_at else None
        if planned_at and (planned is None or was_held(db, planned_at)):
            return None
        if planned and (overdue := skip_if_overdue(life, db, planned)):
            return overdue
        session = _new_session(life, db, slot, planned, asked)
        session.flow_run, session.tags = flow_run, ["catch-up"] if planned and lateness(life, planned) else []
        choice = _obstacle(life, session, has_lock) or _first_possible(life, db, session, asked)
        if choice is None:
            return None
        if isinstance(choice, Obstacle):
            deferral = pausing.defer(life, db, session, choice.until) if choice.until and planned else ""
            return skip(life, db, session, choice.cause, choice.reason + deferral)
        if not apply_choice(life, db, session, choice):
            session.project, session.cap_usd = None, None
            return skip(life, db, session, "no-thought", NOTHING_TO_DRAW.format(slot=slot))
        if (
            session.project != choice.project
        ):  # Its thought needs no project, so that one's host is not its own.
            if obstacle := _set_host_and_cap(life, db, session, life.config.project(None), choice):
                return skip(life, db, session, obstacle.cause, obstacle.reason)
        session.dispatched = host_named(session.host).starts_agent
        session.notional = session.dispatched and session.cap_usd is None
        return start(life, db, session) if session.dispatched else SESSIONS.save(db, session)


def _new_session(
    life: Life, db: Connection, slot: Slot, planned: Planned | None, asked: Asked | None
) -> Session:
    session = new_session(life, db, slot, planned)
    if asked and asked.is_scheduled:
        # It is due at once, and must not pass for the session of a planned time.
        session.planned_at = life.now()
        while PLAN.get(db, session.planned_at) or was_held(db, session.planned_at):
            session.planned_at += timedelta(microseconds=1)
    return session


def why_none_would_start(life: Life, slot: Slot, asked: Asked | None = None) -> str:
    """Why a session would start no agent now. Empty if it would. Records nothing."""
    with life.database.lease() as db:
        session = _new_session(life, db, slot, None, asked)
        choice = _obstacle(life, session, has_lock=True) or _first_possible(life, db, session, asked)
        if choice is None and asked and asked.item:
            return agenda.why_not_ready(life, db, asked.item)
    if isinstance(choice, Obstacle):
        return choice.reason.removesuffix(".")
    if not host_named(session.host).starts_agent:
        return "no agent is connected. Run `intrusive wizard` first"
    return "" if choice else "nothing that you asked for is ready"


def _obstacle(life: Life, session: Session, has_lock: bool) -> Obstacle | None:
    """What would keep any session from starting, whatever its task."""
    if not has_lock:
        return Obstacle("busy", "another session was still running")
    if reason := read_pause(life.home).reason:
        return Obstacle("paused", f"paused: {reason}")
    if session.planned_at is None:
        return None
    if session.slot == "day" and is_quiet(life.now(), life.config.schedule):
        return Obstacle("quiet-hours", "quiet hours had begun")
    if strain := hardware.reason_to_wait(life):
        return Obstacle("strained", f"the machine is strained: {strain}", life.now() + STRAIN_WAIT)
    return None


def _first_possible(
    life: Life, db: Connection, session: Session, asked: Asked | None
) -> Choice | Obstacle | None:
    """The best choice that has room, or else what held back the first. Sets the session's host and cap."""
    obstacles = []
    for choice in choices(life, db, session, asked):
        project = life.config.project(choice.project)
        if asked and not host_named(project.agent.host).starts_agent:
            continue
        if not host_named(project.agent.host).starts_agent and choice.needs_a_folder(db):
            continue  # An agent that claims a thought is given no folder.
        if choice.earlier and workspaces.users_checkout_of(choice.earlier):
            continue
        if not (
            obstacle := _set_host_and_cap(life, db, session, project, choice)
            or _full_queue(life, db, session, project, choice)
        ):
            return choice
        obstacles.append(obstacle)
    session.cap_usd = None
    return next(iter(obstacles), None)


def _full_queue(
    life: Life, db: Connection, session: Session, project: Project, choice: Choice
) -> Obstacle | None:
    """Holds back a scheduled session's own idea while the review queue is full, unless it can write a message."""
    if not (session.planned_at and choice.is_own_idea and (hold := queue.why_held_back(life, db, project))):
        return None
    pool = (
        thought
        for thought in life.catalog.thoughts.values()
        if thought.enabled and session.slot in thought.slots
    )
    return None if any(thought.produces == "message" for thought in pool) else Obstacle("queue", hold)


def _set_host_and_cap(
    life: Life, db: Connection, session: Session, project: Project, choice: Choice
) -> Obstacle | None:
    """Sets the session's host and cap for that project, or returns why it cannot run there."""
    room = (
        _cap_in(life, db, session, project, choice) if host_named(project.agent.host).starts_agent else None
    )
    if isinstance(room, Obstacle):
        return room
    session.host, session.cap_usd = project.agent.host, room
    return None


def _cap_in(
    life: Life, db: Connection, session: Session, project: Project, choice: Choice
) -> float | Obstacle | None:
    """The session's cap in dollars, None on a subscription, or why it cannot run."""
    host, is_scheduled = project.agent.host, session.planned_at is not None
    if stop := pausing.why_stopped(life, db, project):
        return Obstacle("stopped", f"work in {project.path} is paused: {stop}")
    if hold := holds.on_host(life, db, host, is_scheduled=is_scheduled):
        return hold
    item, is_day = choice.agenda_item(db), session.slot == "day"
    is_pop_in = is_day and (choice.is_own_idea or choice.starts_again)
    wanted = budget.session_limits(life.config, is_pop_in=is_pop_in, usd=item.usd if item else None)
    allowance = budget.allowance_for(life, db, host, wanted.usd, is_scheduled_pop_in=is_scheduled and is_day)
    return Obstacle("budget", allowance.refusal) if allowance.refusal else allowance.cap_usd
