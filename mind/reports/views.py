"""What the faces show, as plain data. These shapes are the command line's JSON."""

from collections import Counter
from dataclasses import asdict
from datetime import datetime
from typing import Any

from mind.calendar import ONE_DAY, ritual_time
from mind.day import mood
from mind.day.influence import weights_in
from mind.day.odds import explained
from mind.day.thoughts import next_odds
from mind.life import Life
from mind.limits import trust
from mind.runtime import upkeep
from storage.errors import IntrusiveError
from storage.settings.config import Slot
from storage.tables import sessions
from storage.tables.days import DAYS, plan_of
from storage.tables.sessions import SESSIONS, Session
from storage.tables.trust import latest_events

View = dict[str, Any]
SLOTS: tuple[Slot, ...] = ("day", "night")


def record_view(life: Life, record: Any, *, without: tuple[str, ...] = ()) -> View:
    """A record's fields, with its times in the user's zone."""
    fields = {name: value for name, value in vars(record).items() if name not in without}
    return {
        name: life.local(value) if isinstance(value, datetime) else value for name, value in fields.items()
    }


def session_view(life: Life, session: Session) -> View:
    return record_view(life, session, without=("odds",))


def mood_view(life: Life) -> View:
    with life.database.lease() as db:
        day = mood.todays(life, db)
    current = life.catalog.mood(day.current_mood)
    return {
        "id": day.current_mood,
        "name": current.name,
        "emoji": current.emoji,
        "description": current.description,
        "woke_as": day.mood,
        **record_view(life, day, without=("mood", "roll", "planned_with")),
        "flavour": "" if day.drifted_to else day.flavour,
    }


def schedule_view(life: Life) -> View:
    upkeep.settle(life)
    return plan_view(life)


def plan_view(life: Life) -> View:
    today = life.today()
    with life.database.lease() as db:
        day = DAYS.get(db, today)
        held = {session.planned_at: session for session in sessions.of_day(db, today)}
        plan = plan_of(db, today)
    rows = []
    for planned in plan:
        session = held.get(planned.planned_at)
        status, thought = (session.status, session.thought) if session else ("planned", None)
        rows.append(
            {"at": life.local(planned.planned_at), "slot": planned.slot, "status": status, "thought": thought}
        )
    return {
        "day": today,
        "timezone": life.config.schedule.timezone,
        "ritual_held": bool(day and day.ritual_at),
        "sessions": rows,
        "next_ritual": life.local(ritual_time(today + ONE_DAY, life.config.schedule)),
    }


def history_view(life: Life, limit: int | None) -> list[View]:
    """Oldest first."""
    upkeep.settle(life)
    with life.database.lease() as db:
        return [session_view(life, session) for session in reversed(sessions.latest(db, limit))]


def thoughts_view(life: Life) -> list[View]:
    return [
        {"id": thought_id, **thought.model_dump(exclude={"enabled"}), "slot": slot}
        for slot in SLOTS
        for thought_id, thought in life.catalog.thoughts.items()
        if thought.enabled and slot in thought.slots
    ]


def why_view(life: Life, session_id: int | None = None) -> View:
    """The odds of the next draws, and those that an earlier session was drawn with."""
    with life.database.lease() as db:
        day = mood.todays(life, db)
        upcoming = {slot: explained(next_odds(life, db, day, slot)) for slot in SLOTS}
        shaded = {"moods": weights_in(life, db, "mood"), "hours": weights_in(life, db, "hour")}
        past = sessions.last_drawn(db) if session_id is None else SESSIONS.get(db, session_id)
    if session_id is not None and not (past and past.odds):
        raise IntrusiveError(f"Session {session_id} was not drawn. `intrusive history` lists the sessions.")
    drawn = past and {"session": past.id, "slot": past.slot, "thought": past.thought, "candidates": past.odds}
    return {"mood": day.current_mood, "next": upcoming, "drawn": drawn, "learned": shaded}


def stats_view(life: Life) -> View:
    upkeep.settle(life)
    with life.database.lease() as db:
        by_status, by_thought = sessions.count_by_status(db), sessions.totals_by_thought(db)
        moods = Counter(day.mood for day in DAYS.select(db))
    return {
        "sessions": sum(by_status.values()),
        "cost_usd": sum(totals.cost_usd for totals in by_thought),
        "unknown_cost": sum(totals.unknown_cost for totals in by_thought),
        "statuses": by_status,
        "moods": dict(moods.most_common()),
        "thoughts": [asdict(totals) | _worth(totals) for totals in by_thought],
    }


def _worth(totals: sessions.ThoughtTotals) -> View:
    judged, priced = totals.accepted + totals.rejected, totals.sessions - totals.unknown_cost
    return {
        "acceptance_rate": totals.accepted / judged if judged else None,
        "usd_per_session": totals.cost_usd / priced if priced else None,
    }


def session_of_run(life: Life, flow_run: str) -> View | None:
    with life.database.lease() as db:
        session = sessions.of_flow_run(db, flow_run)
    return session_view(life, session) if session else None


def trust_view(life: Life) -> View:
    with life.database.lease() as db:
        mood_id = mood.todays(life, db).current_mood
        standings, events = trust.standings(life, db, mood_id), latest_events(db, per_category=5)
    categories = [
        vars(standing) | {"events": [record_view(life, e) for e in events if e.category == standing.category]}
        for standing in standings
    ]
    risk = life.catalog.mood(mood_id).risk
    return {
        "autonomy": life.config.autonomy.level,
        "mood": mood_id,
        "mood_risk": risk,
        "categories": categories,
    }
