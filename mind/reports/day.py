"""Today's mood and plan."""

from dataclasses import dataclass
from datetime import date, datetime

from mind.calendar import ONE_DAY, ritual_time
from mind.day import mood
from mind.day.odds import Odds, read_odds
from mind.life import Life
from storage.settings.agent import Slot
from storage.tables import sessions
from storage.tables.days import DAYS, plan_of


@dataclass(frozen=True)
class MoodView:
    id: str
    name: str
    emoji: str
    description: str
    woke_as: str
    drifted_to: str | None
    day: date
    reason: str
    flavour: str
    odds: list[Odds]
    signs: mood.Signs
    ritual_at: datetime | None


@dataclass(frozen=True)
class PlannedSession:
    at: datetime
    slot: Slot
    status: str = "planned"
    thought: str | None = None


@dataclass(frozen=True)
class Plan:
    day: date
    timezone: str
    ritual_held: bool
    sessions: list[PlannedSession]
    began: datetime
    next_ritual: datetime

    @property
    def ahead(self) -> list[PlannedSession]:
        return [session for session in self.sessions if session.status == "planned"]


def mood_view(life: Life) -> MoodView:
    with life.database.lease() as db:
        day = life.localised(mood.as_it_stands(life, db))
    current = life.catalog.mood(day.current_mood)
    return MoodView(
        id=day.current_mood,
        name=current.name,
        emoji=current.emoji,
        description=current.description,
        woke_as=day.mood,
        drifted_to=day.drifted_to,
        day=day.day,
        reason=day.reason,
        flavour="" if day.drifted_to else day.flavour,
        odds=read_odds(day.odds),
        signs=mood.Signs(**day.signs),
        ritual_at=day.ritual_at,
    )


def plan_view(life: Life) -> Plan:
    today, schedule = life.today(), life.config.schedule
    with life.database.lease() as db:
        day, plan = DAYS.get(db, today), plan_of(db, today)
        held = {s.planned_at: (s.status, s.thought) for s in sessions.of_day(db, today)}
    return Plan(
        day=today,
        timezone=schedule.timezone,
        ritual_held=bool(day and day.ritual_at),
        sessions=[
            PlannedSession(life.local(p.planned_at), p.slot, *held.get(p.planned_at, ())) for p in plan
        ],
        began=life.local(ritual_time(today, schedule)),
        next_ritual=life.local(ritual_time(today + ONE_DAY, schedule)),
    )
