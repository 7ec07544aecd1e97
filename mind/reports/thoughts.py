"""The pool of thoughts, and the odds of each."""

from dataclasses import dataclass

from mind.day import mood
from mind.day.influence import weights_in
from mind.day.odds import Odds, explained, read_odds
from mind.day.thoughts import next_odds
from mind.day.turns import next_project
from mind.life import Life
from mind.limits import queue
from mind.session.choosing import queued_choices
from mind.session.records import new_session
from mind.wording import shortened
from mind.work import muting, verdicts
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.settings.agent import Slot
from storage.tables import mutes, sessions
from storage.tables.adaptations import Learned
from storage.tables.mutes import Mute
from storage.tables.sessions import SESSIONS

SLOTS: tuple[Slot, ...] = ("day", "night")


@dataclass(frozen=True)
class ThoughtView:
    id: str
    slot: Slot
    prompt: str
    kind: str
    produces: str
    weight: float
    effort: str
    needs: list[str]
    needs_project: bool
    leads: list[str]
    needs_lead: bool
    target: str


@dataclass(frozen=True)
class Draw:
    session: int
    slot: Slot
    thought: str | None
    candidates: list[Odds]


@dataclass(frozen=True)
class Shades:
    moods: dict[str, Learned]
    hours: dict[str, Learned]


@dataclass(frozen=True)
class Why:
    mood: str
    next: dict[Slot, list[Odds]]
    drawn: Draw | None
    learned: Shades
    # The project that each pool's odds are for.
    projects: dict[Slot, str | None]
    # Why scheduled sessions there draw no work for now, whatever its odds.
    held_back: list[str]
    # By pool, what runs before any thought is drawn from it.
    comes_first: dict[Slot, str]


def thoughts_view(life: Life) -> list[ThoughtView]:
    return [
        ThoughtView(thought_id, slot, **thought.model_dump(exclude={"enabled", "slot"}))
        for slot in SLOTS
        for thought_id, thought in life.catalog.thoughts.items()
        if thought.enabled and slot in thought.slots
    ]


def draw_view(life: Life, session_id: int | None) -> Draw | None:
    """The odds that a session was drawn with, by default the last that was drawn."""
    with life.database.lease() as db:
        past = sessions.last_drawn(db) if session_id is None else SESSIONS.get(db, session_id)
    return Draw(past.id, past.slot, past.thought, read_odds(past.odds)) if past and past.odds else None


def why_view(life: Life, session_id: int | None = None, project: str | None = None) -> Why:
    """The odds of the next draws, by default in the project whose turn it is, and those of an earlier one."""
    if project and project not in life.config.work.projects:
        known = ", ".join(life.config.work.projects) or "none"
        raise IntrusiveError(
            f"No thought is drawn for {project}. The projects in work.projects are: {known}."
        )
    with life.database.kept_open():
        drawn = draw_view(life, session_id)
        with life.database.lease() as db:
            day = mood.as_it_stands(life, db)
            projects = {slot: project or next_project(life, db, slot) for slot in SLOTS}
            upcoming = {
                slot: read_odds(explained(next_odds(life, db, day, slot, projects[slot]))) for slot in SLOTS
            }
            shades = Shades(weights_in(life, db, "mood"), weights_in(life, db, "hour"))
            places = dict.fromkeys([*projects.values(), None])
            holds = [queue.why_held_back(life, db, life.config.project(place)) for place in places]
            first = {slot: words for slot in SLOTS if (words := _comes_first(life, db, slot))}
    if session_id is not None and drawn is None:
        raise IntrusiveError(f"Session {session_id} was not drawn. `intrusive history` lists the sessions.")
    return Why(day.current_mood, upcoming, drawn, shades, projects, [*filter(None, holds)], first)


def _comes_first(life: Life, db: Connection, slot: Slot) -> str:
    choice = next(queued_choices(life, db, new_session(life, db, slot)), None)
    if choice is None:
        return ""
    if choice.item:
        what = f"Agenda item {choice.item.id}, “{shortened(choice.item.text, 80)}”,"
    elif choice.request:
        what = f"Request {choice.request.id}, which you granted,"
    elif choice.earlier and choice.earlier.work:
        what = f"More on work {choice.earlier.work}"
    else:
        what = "A session that was cut short"
    return f"{what} runs next. These chances are for the first draw once nothing else waits."


def mutes_view(life: Life) -> list[Mute]:
    """Oldest first."""
    with life.database.lease() as db:
        return [*map(life.localised, mutes.every(db))]


def can_be_muted(life: Life, item_id: int) -> bool:
    with life.database.lease() as db:
        return not muting.why_not(life, verdicts.find(db, item_id))
