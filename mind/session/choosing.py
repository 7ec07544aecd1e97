"""What a session will be about: a granted request, unfinished work, the agenda, or a freshly drawn thought."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import takewhile
from typing import Literal

from mind.day import leads, mood
from mind.day.odds import Candidate, draw, explained
from mind.day.thoughts import candidates_for, missing_permissions, weigh_last, withhold
from mind.day.turns import projects_in_turn
from mind.life import Life
from mind.limits import queue
from mind.work import agenda, verdicts
from storage.db.database import Connection
from storage.tables import remarks, reviews, sessions
from storage.tables.agenda import AgendaItem
from storage.tables.goals import GOALS
from storage.tables.leads import of_agenda_item
from storage.tables.reviews import REVIEWS, Review
from storage.tables.sessions import SESSIONS, Session
from storage.tables.work import WORK, Work, waiting_work

# In a row, for work that fails or is the agent's own idea; and for an agenda item that makes progress each time.
MAX_SESSIONS_ON_ONE_PIECE, MAX_SESSIONS_ON_AN_ITEM = 3, 20
MAX_FAILED_REFRESHES = 2
REFUSAL_STANDS = timedelta(days=30)
UNFINISHED = ("failed", "timed-out", "interrupted")


@dataclass(frozen=True)
class Asked:
    """Keeps a session to what the human asked for: revisions, granted requests and the agenda, or one item of it."""

    item: int | None = None
    # The scheduler starts it, so it waits for a rate limit or a strained machine.
    is_scheduled: bool = False


@dataclass(frozen=True)
class Choice:
    """Something that a session could do. With nothing but a project, a thought is drawn."""

    project: str | None = None
    item: AgendaItem | None = None
    request: Review | None = None
    # The session to go on from: in its folder, or from the start if it left nothing.
    earlier: Session | None = None
    starts_again: bool = False
    purpose: Literal["revision", "refresh"] | None = None
    builds_on: Work | None = None

    @property
    def is_own_idea(self) -> bool:
        return not (self.item or self.request or self.earlier)

    def needs_a_folder(self, db: Connection) -> bool:
        """One of ours: to go on in, or to take a goal's number from."""
        return bool(self.earlier or (self.item and GOALS.get(db, self.item.id)))

    @property
    def is_asked_for(self) -> bool:
        is_on_the_agenda = self.item or (self.earlier and self.earlier.agenda_item)
        return bool(is_on_the_agenda or self.request or self.purpose == "revision")

    def agenda_item(self, db: Connection) -> AgendaItem | None:
        """The item that it begins, or goes on with."""
        return agenda.item_of(db, self.earlier) if self.earlier else self.item


def choices(life: Life, db: Connection, session: Session, asked: Asked | None = None) -> Iterator[Choice]:
    """What the session could do, best first. A choice with no project is offered once for each project."""
    turns, wanted = projects_in_turn(life, db, session.slot), asked.item if asked else None
    for choice in queued_choices(life, db, session, wanted):
        if asked and not choice.is_asked_for:
            continue
        if wanted and not ((item := choice.agenda_item(db)) and item.id == wanted):
            continue
        if choice.project or choice.earlier:
            yield choice
        else:
            yield from (replace(choice, project=project) for project in turns)
    if not asked:
        yield from map(Choice, turns)


def queued_choices(
    life: Life, db: Connection, session: Session, wanted_now: int | None = None
) -> Iterator[Choice]:
    """The choices that come before a random thought, in order. Those that were asked for are first."""
    for last in filter(None, (verdicts.last_session(db, work) for work in remarks.sent_back(db))):
        yield Choice(last.project, earlier=last, purpose="revision")
    yield from _granted_requests(life, db, session)
    waiting = list(_waiting_work(life, db, session)) if session.slot == "night" else []
    # A goal can take every session of many nights, so once begun it lets the other items go first.
    goals = [choice for choice in waiting if choice.earlier and GOALS.get(db, choice.earlier.agenda_item)]
    yield from (choice for choice in waiting if choice.is_asked_for and choice not in goals)
    for ready in agenda.ready_items(life, db, wanted_now):
        yield Choice(ready.project, ready.item, builds_on=ready.builds_on)
    yield from goals
    yield from (choice for choice in waiting if not choice.is_asked_for)
    yield from _interrupted(life, db, session)


def _granted_requests(life: Life, db: Connection, session: Session) -> Iterator[Choice]:
    for request in reviews.granted_requests(db):
        thought = life.catalog.thoughts.get(str(request.thought))
        if last := sessions.last_in_folder(db, request.folder):
            yield Choice(last.project, request=request, earlier=last)
        elif thought and session.slot in thought.slots:
            yield Choice(request=request)


def _waiting_work(life: Life, db: Connection, session: Session) -> Iterator[Choice]:
    for work in waiting_work(db):
        worked = [earlier for earlier in sessions.on_work(db, work.id) if earlier.status != "skipped"]
        if not worked or not is_still_wanted(life, db, last := worked[-1]):
            continue
        # Bringing it up to date again would only meet the conflict that it has asked about.
        asked_about_a_conflict = work.question and last.purpose and last.status == "nothing"
        if work.stale and not asked_about_a_conflict and _may_refresh(worked, session):
            yield Choice(last.project, earlier=last, purpose="refresh")
        elif not (work.stale or work.question) and _may_go_on(work, worked, session):
            yield Choice(last.project, earlier=last)


def _may_refresh(worked: list[Session], session: Session) -> bool:
    """A refresh that failed is tried again on a later night, up to MAX_FAILED_REFRESHES times."""
    failed = list(takewhile(lambda s: s.purpose == "refresh" and s.status != "done", reversed(worked)))
    return not failed or (len(failed) < MAX_FAILED_REFRESHES and failed[0].day < session.day)


def _may_go_on(work: Work, worked: list[Session], session: Session) -> bool:
    last = worked[-1]
    has_progressed = len(worked) == 1 or last.tip != worked[-2].tip or last.purpose is not None
    if work.unfinished and has_progressed and not last.is_failure:
        since_the_human = list(takewhile(lambda s: s.purpose != "revision", reversed(worked)))
        return len(since_the_human) < (
            MAX_SESSIONS_ON_AN_ITEM if last.agenda_item else MAX_SESSIONS_ON_ONE_PIECE
        )
    failed = list(takewhile(lambda s: s.status in UNFINISHED, reversed(worked)))
    # A kill says nothing against work that was asked for, so that need not wait for another night.
    may_go_on_now = last.day < session.day or bool(last.agenda_item and last.cause == "killed")
    return 0 < len(failed) < MAX_SESSIONS_ON_ONE_PIECE and may_go_on_now


def _interrupted(life: Life, db: Connection, session: Session) -> Iterator[Choice]:
    """A session that was cut short before it changed anything is resumed once, from its log."""
    for last in sessions.last_dispatched(db, 1):
        if (last.status, last.slot) == (
            "interrupted",
            session.slot,
        ) and last.thought in life.catalog.thoughts:
            if not (last.changes or last.request or last.resumes) and is_still_wanted(life, db, last):
                yield Choice(last.project, earlier=last, starts_again=True)


def is_still_wanted(life: Life, db: Connection, earlier: Session) -> bool:
    if item := agenda.item_of(db, earlier):
        has_expired = item.expires_at and item.expires_at <= life.now()
        is_ours = item.status == "open" and not (has_expired and GOALS.get(db, item.id))
    else:
        is_ours = earlier.project in (None, *life.config.work.projects)
    return is_ours and life.config.project(earlier.project).continue_unfinished


def apply_choice(life: Life, db: Connection, session: Session, choice: Choice) -> bool:
    """Fills in the session from the choice. False if there is no thought to draw."""
    session.mood, session.project = mood.todays(life, db).current_mood, choice.project
    if choice.earlier and choice.starts_again:
        session.thought, session.resumes = choice.earlier.thought, choice.earlier.id
    elif choice.earlier:
        _continue_from(db, session, choice.earlier)
    if choice.builds_on and choice.builds_on.project:
        session.base = choice.builds_on.tip
    session.purpose = choice.purpose
    if session.work:
        remarks.hand_to(db, session.work, session.id)
    if item := choice.item:
        session.thought, session.task, session.agenda_item = item.thought, item.text, item.id
        session.lead = lead.id if (lead := of_agenda_item(db, item.id)) else None
    if request := choice.request:
        session.thought, session.request, request.settled = request.thought, request.id, True
        REVIEWS.save(db, request)
    if session.thought is None and not _draw(life, db, session):
        return False
    thought = life.catalog.thoughts.get(str(session.thought))
    if thought and thought.wants_empty_folder and not session.continues:
        session.project = None
    if choice.earlier:
        session.lead, session.target = choice.earlier.lead, choice.earlier.target
    elif thought:
        session.lead, session.target = leads.aim(life, db, thought, session.project)
    return True


def _continue_from(db: Connection, session: Session, last: Session) -> None:
    session.continues, session.thought, session.folder = last.id, last.thought, last.folder
    asked = agenda.item_of(db, last)  # The human may have edited it since.
    session.task, session.agenda_item = asked.text if asked else last.task, last.agenda_item
    session.branch, session.base = last.branch, last.base
    if (item := last.work and REVIEWS.get(db, last.work)) and (work := WORK.get(db, item.id)):
        if item.status == "pending":
            session.work, session.base = work.id, work.base
        elif item.status == "accepted" and work.branch:
            session.base = work.tip  # A follow-up is judged on what it adds from there.


def _draw(life: Life, db: Connection, session: Session) -> bool:
    day = mood.todays(life, db)
    candidates = candidates_for(life, db, day, session.slot, session.project)
    missing = missing_permissions(life, db, day)
    if session.planned_at:
        _exclude_if_queue_is_full(life, db, session, candidates)
    weigh_last(
        life, db, candidates, session.slot, session.project, missing, is_by_hand=not session.planned_at
    )
    wish = draw(candidates, life.rng.random())
    withhold(candidates, missing)
    if wish and wish.id in missing:
        _ask_for(life, db, wish.id, missing[wish.id])
        wish = draw(candidates, life.rng.random())
    if wish:
        session.thought, session.odds = wish.id, explained(candidates)
    return wish is not None


def _exclude_if_queue_is_full(
    life: Life, db: Connection, session: Session, candidates: list[Candidate]
) -> None:
    """Rules out thoughts that make a change while the review queue is full. Messages add nothing to it."""
    holds = {
        path: queue.why_held_back(life, db, life.config.project(path)) for path in {session.project, None}
    }
    for candidate in candidates:
        thought = life.catalog.thoughts[candidate.id]
        if thought.produces == "change" and (
            hold := holds[None if thought.wants_empty_folder else session.project]
        ):
            candidate.weigh("queue", 0, hold)


def _ask_for(life: Life, db: Connection, thought: str, permissions: list[str]) -> None:
    if thought not in (
        item.thought for item in reviews.standing_thought_requests(db, life.now() - REFUSAL_STANDS)
    ):
        title, prompt = f"{thought} needs {' and '.join(permissions)}", life.catalog.thoughts[thought].prompt
        request = Review(REVIEWS.next_id(db), "request", life.now(), title, thought=thought, detail=prompt)
        request.permissions = permissions
        REVIEWS.save(db, request)


def earlier_and_request(db: Connection, session: Session) -> tuple[Session | None, Review | None]:
    """The session that this one continues, and the request that it was granted."""
    earlier = SESSIONS.get(db, session.continues) if session.continues else None
    return earlier, REVIEWS.get(db, session.request) if session.request else None
