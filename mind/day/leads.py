"""Which leads are free to take, and how they enter the draw."""

from datetime import timedelta
from typing import Literal, NamedTuple

from mind.day.odds import Candidate
from mind.life import Life
from mind.wording import shortened
from storage.db.database import Connection
from storage.settings.agent import Slot
from storage.settings.catalog import Thought
from storage.tables import leads
from storage.tables.agenda import live_items
from storage.tables.leads import PROJECT, SURVEYS, Lead, Try

State = Literal[
    "open", "unapproved", "unconfirmed", "on-agenda", "taken", "waiting", "accepted", "rejected", "resting",
    "dismissed", "gone",
]  # fmt: skip
# The strongest lead multiplies its thought's weight by one more than this.
PULL = 3
# For each session that came to nothing.
REST, REST_OF_A_RED_BASE = timedelta(days=7), timedelta(days=1)
NEW_FOR, VISITED_FOR = timedelta(days=2), timedelta(days=30)


class Standing(NamedTuple):
    lead: Lead
    state: State
    tries: list[Try]


def standings(life: Life, db: Connection, project: str, among: list[Lead] | None = None) -> list[Standing]:
    """The state of each lead in `among`, or else of all that are not gone, strongest first."""
    among = leads.present_in(db, project) if among is None else among
    if not among:
        return []
    tries, survey = leads.tries_in(db, project), SURVEYS.get(db, project)
    planned, unread = {item.id for item in live_items(db, life.now())}, survey.unread if survey else {}
    found = []
    for lead in among:
        own = tries.get(lead.id, [])
        state = _state(life, lead, own, is_planned=lead.agenda_item in planned)
        is_in_doubt = state == "open" and (lead.source in unread or PROJECT in unread)
        found.append(Standing(lead, "unconfirmed" if is_in_doubt else state, own))
    return found


def _state(life: Life, lead: Lead, tries: list[Try], *, is_planned: bool) -> State:
    if lead.gone_at:
        return "gone"
    if any(one.status in ("waiting", "running") for one in tries):
        return "taken"
    if any(one.verdict == "pending" for one in tries):
        return "waiting"
    if is_planned:
        return "on-agenda"
    if lead.status != "open":
        return lead.status
    tries = [one for one in tries if one.session > lead.forgiven_through]
    if verdicts := [one.verdict for one in tries if one.verdict not in (None, "withdrawn")]:
        return "accepted" if verdicts[-1] == "accepted" else "rejected"
    # A host that failed says nothing about the lead.
    fruitless = [
        one for one in tries if one.status not in ("failed", "interrupted") and not _was_a_message(life, one)
    ]
    rest = len(fruitless) * (REST_OF_A_RED_BASE if lead.is_red_base else REST)
    return "resting" if fruitless and life.today() < fruitless[-1].day + rest else "open"


def _was_a_message(life: Life, one: Try) -> bool:
    thought = life.catalog.thoughts.get(one.thought)
    return thought is not None and thought.produces == "message"


def free_in(life: Life, db: Connection, project: str | None) -> list[Standing]:
    return (
        [standing for standing in standings(life, db, project) if standing.state == "open"] if project else []
    )


def projects_on_the_agenda(life: Life, db: Connection) -> set[str]:
    """Those with a lead that an agenda item is yet to be started on."""
    return {
        lead.project
        for lead in leads.with_open_item(db)
        if standings(life, db, lead.project, [lead])[0].state in ("on-agenda", "gone")
    }


def best_for(life: Life, thought: Thought, free: list[Standing]) -> Lead | None:
    """The strongest free lead that the thought takes. One that only writes a message takes only new, untried leads."""
    for lead, _, tries in free if thought.leads else ():
        is_news = not tries and life.now() - lead.found_at < NEW_FOR
        if lead.kind in thought.leads and (thought.produces == "change" or is_news):
            return lead
    return None


def _best_by_thought(life: Life, db: Connection, slot: Slot, project: str | None) -> dict[str, Lead | None]:
    takers = {
        name: t for name, t in life.catalog.thoughts.items() if t.leads and t.enabled and slot in t.slots
    }
    free = free_in(life, db, project) if takers else []
    return {name: best_for(life, thought, free) for name, thought in takers.items()}


def lacking(life: Life, db: Connection, slot: Slot, project: str | None) -> set[str]:
    """The thoughts that need a lead, and have none."""
    best = _best_by_thought(life, db, slot, project)
    return {name for name, lead in best.items() if lead is None and life.catalog.thoughts[name].needs_lead}


def _fixers(life: Life, best: dict[str, Lead | None]) -> set[str]:
    """The thoughts that could fix a failing check, without those that need a permission and may be withheld."""
    thoughts = life.catalog.thoughts
    red = (name for name, lead in best.items() if lead and lead.is_red_base)
    return {name for name in red if thoughts[name].produces == "change" and not thoughts[name].needs}


def has_red_base(life: Life, db: Connection, slot: Slot, project: str | None) -> bool:
    """Whether the project's check fails, and a session could take that up now."""
    return bool(_fixers(life, _best_by_thought(life, db, slot, project)))


def weigh(life: Life, db: Connection, candidates: list[Candidate], slot: Slot, project: str | None) -> None:
    """Weighs thoughts by their leads. It looks at which thoughts can still be drawn."""
    best, thoughts = _best_by_thought(life, db, slot, project), life.catalog.thoughts
    serious = [candidate for candidate in candidates if thoughts[candidate.id].kind != "play"]
    before = sum(candidate.weight for candidate in serious)
    for candidate in (candidate for candidate in candidates if candidate.id in best):
        if lead := best[candidate.id]:
            note = f"lead {lead.id}, “{shortened(lead.text, 80)}”"
            candidate.weigh("lead", round(1 + PULL * lead.strength, 2), note)
        elif thoughts[candidate.id].needs_lead:
            candidate.weigh("lead", 0, "it has no lead to take")
    fixers = _fixers(life, best)
    if any(candidate.weight for candidate in candidates if candidate.id in fixers):
        for candidate in candidates:
            if candidate.weight and candidate.id not in fixers:
                candidate.weigh("red-base", 0, "the project's check fails, and that comes first")
    elif (after := sum(candidate.weight for candidate in serious)) > before:
        for candidate in candidates:
            if thoughts[candidate.id].kind == "play":
                candidate.weigh("play", round(after / before, 2), "play keeps its share beside the leads")


def aim(life: Life, db: Connection, thought: Thought, project: str | None) -> tuple[int | None, str | None]:
    """The lead and the file that a session on this thought is pointed at."""
    if not (project and thought.is_aimed):
        return None, None
    if lead := best_for(life, thought, free_in(life, db, project)):
        return lead.id, lead.path or None
    survey, visits = SURVEYS.get(db, project), leads.last_visits(db, project)
    long_ago = life.today() - VISITED_FOR
    files = survey.targets.get(thought.target, []) if survey else []
    return None, min(files, key=lambda path: max(visits.get(path, long_ago), long_ago), default=None)
