"""What a session will be about: a granted request, unfinished work, the agenda, or a freshly drawn thought."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from mind.day import mood
from mind.day.odds import draw, explained
from mind.day.thoughts import candidates_for, missing_permissions, withhold
from mind.life import Life
from mind.work import agenda
from storage.db.database import Connection
from storage.tables import reviews, sessions
from storage.tables.agenda import AgendaItem
from storage.tables.reviews import REVIEWS, Review
from storage.tables.sessions import SESSIONS, Session
from storage.tables.work import WORK

MAX_SESSIONS_ON_ONE_PIECE = 3
REFUSAL_STANDS = timedelta(days=30)
UNFINISHED = ("failed", "timed-out", "interrupted")


@dataclass(frozen=True)
class Choice:
    """Something that a session could do. With nothing but a project, a thought is drawn."""

    project: str | None = None
    item: AgendaItem | None = None
    request: Review | None = None
    # The session to go on from: in its folder, or from the start if it left nothing.
    earlier: Session | None = None
    starts_again: bool = False


def choices(life: Life, db: Connection, session: Session) -> Iterator[Choice]:
    """Best first. What names no project is offered for each one, and they take turns."""
    turns: list[str | None] = [*life.config.work.projects] or [None]
    if len(turns) > 1:
        last_use = sessions.last_use_of_projects(db)
        turns.sort(key=lambda project: last_use.get(str(project), 0))
    for choice in commitments(life, db, session):
        if choice.project or choice.earlier:
            yield choice
        else:
            yield from (Choice(project, choice.item, choice.request) for project in turns)
    yield from map(Choice, turns)


def commitments(life: Life, db: Connection, session: Session) -> Iterator[Choice]:
    """What comes before a random thought."""
    yield from _granted_requests(life, db, session)
    yield from _unfinished_work(life, db, session)
    yield from (Choice(item.project, item) for item in agenda.ready_items(life, db))
    yield from _interrupted(life, db, session)


def _granted_requests(life: Life, db: Connection, session: Session) -> Iterator[Choice]:
    for request in reviews.granted_requests(db):
        thought = life.catalog.thoughts.get(str(request.thought))
        if last := sessions.last_in_folder(db, request.folder):
            yield Choice(last.project, request=request, earlier=last)
        elif thought and session.slot in thought.slots:
            yield Choice(request=request)


def _unfinished_work(life: Life, db: Connection, session: Session) -> Iterator[Choice]:
    for item in reviews.pending(db) if session.slot == "night" else ():
        earlier = sessions.on_work(db, item.id) if item.kind == "work" else []
        if 0 < len(earlier) < MAX_SESSIONS_ON_ONE_PIECE and earlier[-1].status in UNFINISHED:
            if earlier[-1].day < session.day and _is_still_wanted(life, earlier[-1]):
                yield Choice(earlier[-1].project, earlier=earlier[-1])


def _interrupted(life: Life, db: Connection, session: Session) -> Iterator[Choice]:
    """A session that was cut short before it changed anything is resumed once, from its log."""
    for last in sessions.last_dispatched(db, 1):
        if (last.status, last.slot) == (
            "interrupted",
            session.slot,
        ) and last.thought in life.catalog.thoughts:
            if not (last.changes or last.request or last.resumes) and _is_still_wanted(life, last):
                yield Choice(last.project, earlier=last, starts_again=True)


def _is_still_wanted(life: Life, earlier: Session) -> bool:
    is_ours = earlier.agenda_item is not None or earlier.project in (None, *life.config.work.projects)
    return is_ours and life.config.project(earlier.project).continue_unfinished


def take_up(life: Life, db: Connection, session: Session, choice: Choice) -> bool:
    """Whether there is anything to do."""
    session.mood, session.project = mood.todays(life, db).current_mood, choice.project
    if choice.earlier and choice.starts_again:
        session.thought, session.resumes = choice.earlier.thought, choice.earlier.id
    elif choice.earlier:
        _continue_from(db, session, choice.earlier)
    if item := choice.item:
        session.thought, session.task, session.agenda_item = item.thought, item.text, item.id
    if request := choice.request:
        session.thought, session.request, request.settled = request.thought, request.id, True
        REVIEWS.save(db, request)
    return session.thought is not None or _draw(life, db, session)


def _continue_from(db: Connection, session: Session, last: Session) -> None:
    session.continues, session.thought, session.folder = last.id, last.thought, last.folder
    session.task, session.agenda_item = last.task, last.agenda_item
    session.branch, session.base = last.branch, last.base
    if (item := last.work and REVIEWS.get(db, last.work)) and (work := WORK.get(db, item.id)):
        if item.status == "pending":
            session.work = work.id
        elif item.status == "accepted" and work.branch:
            session.base = work.tip  # A follow-up is judged on what it adds from there.


def _draw(life: Life, db: Connection, session: Session) -> bool:
    day = mood.todays(life, db)
    candidates = candidates_for(life, db, day, session.slot)
    missing = missing_permissions(life, db, day)
    wish = draw(candidates, life.rng.random())
    withhold(candidates, missing)
    if wish and wish.id in missing:
        _ask_for(life, db, wish.id, missing[wish.id])
        wish = draw(candidates, life.rng.random())
    if wish:
        session.thought, session.odds = wish.id, explained(candidates)
    return wish is not None


def _ask_for(life: Life, db: Connection, thought: str, permissions: list[str]) -> None:
    if thought not in (
        item.thought for item in reviews.standing_thought_requests(db, life.now() - REFUSAL_STANDS)
    ):
        title, prompt = f"{thought} needs {' and '.join(permissions)}", life.catalog.thoughts[thought].prompt
        request = Review(REVIEWS.next_id(db), "request", life.now(), title, thought=thought, detail=prompt)
        request.permissions = permissions
        REVIEWS.save(db, request)


def context_of(db: Connection, session: Session) -> tuple[Session | None, Review | None]:
    """The session that this one continues, and the request that it was granted."""
    earlier = SESSIONS.get(db, session.continues) if session.continues else None
    return earlier, REVIEWS.get(db, session.request) if session.request else None
