"""Sessions that an agent runs by itself: `day` or `night` claims a thought, and `log` reports on it."""

import math
from dataclasses import dataclass, replace
from datetime import timedelta

from mind.day import mood
from mind.day.odds import read_odds
from mind.life import Life
from mind.limits import budget, trust
from mind.memory import context
from mind.session.choosing import Choice, apply_choice, queued_choices
from mind.session.episodes import record_session
from mind.session.incongruity import doubt_about
from mind.session.project_notes import about_the_target
from mind.session.prompt import compose, thought_of
from mind.session.records import NOTHING_TO_DRAW, close, new_session, skip, start
from mind.work import agenda
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.pause import read_pause
from storage.secrets.masking import mask_secrets
from storage.settings.agent import Slot
from storage.tables.sessions import Session, unfinished
from world.hosts.manual import HOST

EXPIRES_AFTER_HOURS = 4
MAX_SUMMARY_CHARACTERS = 100_000
DAMPENED_BELOW = 0.6
ENERGY = {"high": 1, "neutral": 0, "medium": 0, "low": -1}
VIBE = {"positive": 1, "neutral": 0, "mixed": 0, "negative": -1}


@dataclass(frozen=True)
class Dampened:
    id: str
    original_weight: float
    final_weight: float
    reasons: list[str]


@dataclass(frozen=True)
class Claim:
    """In the shape that the original's cron prompts read, where `mood` is the slot."""

    id: str
    prompt: str
    jitter_seconds: int
    timeout_seconds: int
    mood: Slot
    today_mood: str
    mood_id: str
    model_hint: str
    skipped: list[Dampened]
    session: int


def still_open(life: Life, db: Connection) -> list[Session]:
    """The manual sessions that are waiting or claimed, once the old ones have expired."""
    remaining = []
    for session in unfinished(db):
        if session.dispatched:
            continue
        if life.now() - (session.started_at or session.created_at) < timedelta(hours=EXPIRES_AFTER_HOURS):
            remaining.append(session)
        else:
            missing = "no result was logged" if session.started_at else "nobody claimed it"
            skip(life, db, session, "expired", f"expired: {missing} within {EXPIRES_AFTER_HOURS} hours")
    return remaining


def claim(life: Life, slot: Slot) -> Claim:
    """Starts a session on the waiting thought, or on a new one."""
    if reason := read_pause(life.home).reason:
        raise IntrusiveError(f"No thought was drawn, because dispatch is paused: {reason}.")
    with life.database.lease() as db:
        waiting = [s for s in still_open(life, db) if (s.status, s.slot) == ("waiting", slot)]
        session = waiting[0] if waiting else new_session(life, db, slot)
        session.host = HOST.name
        if not waiting:
            queued = queued_choices(life, db, session)
            choice = next((choice for choice in queued if not choice.needs_a_folder(db)), Choice())
            if not apply_choice(life, db, session, choice):
                raise IntrusiveError(NOTHING_TO_DRAW.format(slot=slot))
        start(life, db, session)
        granted = trust.in_force(trust.gates(life, db, str(session.mood)))
        target, notes = about_the_target(db, session), context.for_session(life, db, session)
    thought, project = thought_of(life, session), life.config.project(session.project)
    notes.append(doubt_about(life, session, thought.prompt))
    limits = replace(budget.session_limits(life.config, is_pop_in=session.is_pop_in), usd=math.inf)
    return Claim(
        id=str(session.thought),
        prompt=compose(
            life, session, project, granted | set(thought.needs), limits, subject=[target], notes=notes
        ),
        # A thought that waited has had its jitter already.
        jitter_seconds=0 if waiting else life.rng.randint(0, 60 * life.config.schedule.jitter_minutes),
        timeout_seconds=int(limits.seconds),
        mood=slot,
        today_mood=life.catalog.mood(str(session.mood)).label,
        mood_id=str(session.mood),
        model_hint=thought.effort,
        skipped=[
            Dampened(odds.id, odds.base, odds.weight, [f.note for f in odds.factors if f.multiplier < 1])
            for odds in read_odds(session.odds)
            if odds.weight < DAMPENED_BELOW * odds.base
        ],
        session=session.id,
    )


def log_result(
    life: Life,
    thought: str,
    slot: Slot,
    summary: str,
    energy: int = 0,
    vibe: int = 0,
    tags: tuple[str, ...] = (),
) -> Session:
    """Closes the open session for this thought, or records a new one. No call is ever dropped as a repeat."""
    if len(summary) > MAX_SUMMARY_CHARACTERS:
        raise IntrusiveError(
            f"The summary is longer than the limit of {MAX_SUMMARY_CHARACTERS:,} characters."
        )
    thought = mask_secrets(thought.strip())
    if not thought:
        raise IntrusiveError("The thought's id is empty.")
    if thought.lower() in life.catalog.thoughts:
        thought = thought.lower()
    with life.database.lease() as db:
        matching = [s for s in still_open(life, db) if (s.thought, s.slot) == (thought, slot)]
        session = max(matching, key=lambda s: (s.status == "running", s.id), default=None)
        session = session or new_session(life, db, slot)
        session.thought, session.summary, session.tags = thought, summary, [*map(mask_secrets, tags)]
        session.host, session.self_reported, session.energy, session.vibe = HOST.name, True, energy, vibe
        session.mood = session.mood or mood.todays(life, db).current_mood
        if session.started_at:
            session.duration_seconds = (life.now() - session.started_at).total_seconds()
        close(life, db, session, "done")
        record_session(life, db, session, [])
        if session.agenda_item and vibe >= 0:
            agenda.finish(life, db, session.agenda_item)
    return session
