"""What might be worth doing next: from the agenda, from what has worked, and from the mood."""

from dataclasses import dataclass, fields, replace
from datetime import datetime

from mind.day import mood
from mind.day.odds import explained
from mind.day.thoughts import next_odds
from mind.day.turns import next_project
from mind.life import Life
from mind.reports.thoughts import SLOTS
from mind.wording import shortened
from mind.work.goals import aim
from storage.tables import memories, sessions
from storage.tables.agenda import AGENDA, AgendaItem, live_items
from storage.tables.goals import GOALS, Goal


@dataclass(frozen=True)
class AgendaEntry:
    """An item, whose status may also be `expired`."""

    id: int
    text: str
    author: str
    created_at: datetime
    status: str
    priority: str
    project: str | None
    expires_at: datetime | None
    after: int | None
    usd: float | None
    permissions: list[str]
    # The latest session on it, and its latest work.
    session: int | None
    work: int | None
    goal: Goal | None

    @property
    def terms(self) -> str:
        """Its measure, cap and permissions, in words."""
        goal = [f"`{shortened(self.goal.measure, 60)}` should {aim(self.goal)}"] if self.goal else []
        return ", ".join([*goal, *([f"${self.usd:.2f} a session"] if self.usd else []), *self.permissions])


@dataclass(frozen=True)
class Suggestion:
    from_: str
    text: str


def _entry(
    life: Life, item: AgendaItem, goal: Goal | None, session: int | None, work: int | None
) -> AgendaEntry:
    known = dict(vars(item))
    known.update(session=session, work=work, goal=goal)
    entry = life.localised(AgendaEntry(**{key.name: known[key.name] for key in fields(AgendaEntry)}))
    has_expired = item.status == "open" and item.expires_at and item.expires_at <= life.now()
    return replace(entry, status="expired") if has_expired else entry


def agenda_view(life: Life, *, closed_too: bool = False) -> list[AgendaEntry]:
    with life.database.lease() as db:
        items = AGENDA.select(db, "ORDER BY id") if closed_too else live_items(db, life.now())
        latest, goals = sessions.latest_on_agenda_items(db), {goal.id: goal for goal in GOALS.select(db)}
    return [_entry(life, item, goals.get(item.id), *latest.get(item.id, (None, None))) for item in items]


def suggest(life: Life) -> list[Suggestion]:
    with life.database.lease() as db:
        day = mood.as_it_stands(life, db)
        items = [item for item in live_items(db, life.now()) if item.status == "open"]
        working = [
            memory
            for memory in memories.procedures(db)
            if memory.successes > memory.failures and not memory.archived
        ]
        favourites = [
            odds
            for slot in SLOTS
            for odds in explained(next_odds(life, db, day, slot, next_project(life, db, slot)))[:1]
            if odds["chance"]
        ]
    working.sort(key=lambda memory: memory.failures - memory.successes)
    return [
        *(Suggestion("agenda", item.text) for item in items[:3]),
        *(Suggestion("what has worked", memory.text) for memory in working[:2]),
        *(
            Suggestion(f"a {day.current_mood} mood", life.catalog.thoughts[o["id"]].prompt)
            for o in favourites
        ),
    ]
