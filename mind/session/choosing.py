"""What a session will be about: a granted request, unfinished work, the agenda, or a freshly drawn thought."""

from datetime import timedelta

from mind.day import mood
from mind.day.odds import draw, explained
from mind.day.thoughts import candidates_for, missing_permissions, withhold
from mind.life import Life
from mind.work import agenda
from storage.db.database import Connection
from storage.tables import reviews, sessions
from storage.tables.reviews import REVIEWS, Review
from storage.tables.sessions import SESSIONS, Session

MAX_SESSIONS_ON_ONE_PIECE = 3
REFUSAL_STANDS = timedelta(days=30)
RESUMED = "resumed"
UNFINISHED = ("failed", "timed-out", "interrupted")


def choose(life: Life, db: Connection, session: Session) -> bool:
    """Whether there is anything to do."""
    session.mood = mood.todays(life, db).current_mood
    sources = (_take_granted_request, _take_unfinished, _take_agenda_item, _take_interrupted, _draw)
    return any(take(life, db, session) for take in sources)


def _take_agenda_item(life: Life, db: Connection, session: Session) -> bool:
    if item := agenda.next_item(life, db):
        session.thought, session.task, session.project = item.thought, item.text, item.project
    return item is not None


def _take_interrupted(life: Life, db: Connection, session: Session) -> bool:
    """A session that was cut short before it changed anything is resumed once, from its log."""
    if session.host == "manual" or not life.config.work.continue_unfinished:
        return False
    last = sessions.last_if_cut_short(db)
    if last is None or (last.status, last.slot) != ("interrupted", session.slot):
        return False
    if last.changes or last.task or last.request or RESUMED in last.tags:
        return False
    if last.thought not in life.catalog.thoughts or last.project not in (None, *life.config.work.projects):
        return False
    session.thought, session.project = last.thought, last.project
    session.tags.append(RESUMED)
    return True


def _take_granted_request(life: Life, db: Connection, session: Session) -> bool:
    for request in reviews.granted_requests(db):
        if request.fingerprint:
            if session.host == "manual":
                continue
            _continue_in(db, session, request.folder)
        else:
            thought = life.catalog.thoughts.get(str(request.thought))
            if thought is None or session.slot not in thought.slots:
                continue
        session.thought, session.request, request.settled = request.thought, request.id, True
        REVIEWS.save(db, request)
        return True
    return False


def _take_unfinished(life: Life, db: Connection, session: Session) -> bool:
    if session.slot != "night" or session.host == "manual" or not life.config.work.continue_unfinished:
        return False
    for item in reviews.pending(db):
        earlier = sessions.in_folder(db, item.folder) if item.kind == "work" else []
        if 0 < len(earlier) < MAX_SESSIONS_ON_ONE_PIECE and earlier[-1].status in UNFINISHED:
            is_wanted = earlier[-1].task or earlier[-1].project in (None, *life.config.work.projects)
            if earlier[-1].day < session.day and is_wanted:
                _continue_in(db, session, item.folder)
                return True
    return False


def _continue_in(db: Connection, session: Session, folder: str | None) -> None:
    last = sessions.in_folder(db, folder)[-1]
    session.continues, session.thought, session.folder = last.id, last.thought, last.folder
    session.task = last.task
    session.project, session.branch, session.base = last.project, last.branch, last.base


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
