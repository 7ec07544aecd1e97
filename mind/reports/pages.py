"""The data behind each page of the dashboard. A page gets all of it at once, and draws with the database free."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from mind.calendar import ONE_DAY
from mind.health.checks import Check, Light, worst_light
from mind.life import Life
from mind.limits import budget
from mind.memory import decay, rules
from mind.reports import review
from mind.reports.achievements import Progress, achievements_view
from mind.reports.agenda import AgendaEntry, agenda_view
from mind.reports.alarms import GuardReport, report_view
from mind.reports.day import MoodView, Plan, mood_view, plan_view
from mind.reports.evolution import Evolution, adaptations_view, evolution_view
from mind.reports.history import SessionView, with_present_steps
from mind.reports.journal import JournalEntry, journal_view
from mind.reports.status import Status, status_view
from mind.reports.thoughts import Why, mutes_view, why_view
from mind.reports.triage import Queue, queue_view, with_the_agent
from mind.reports.trust import Trust, trust_view
from storage.errors import BadFileError
from storage.stack import running_stack
from storage.tables import decisions, heartbeats, incidents, memories, reviews, sessions, summaries
from storage.tables.adaptations import Adaptation
from storage.tables.days import Day, days_between
from storage.tables.decisions import DayOfCalls, Decision, DecisionFilter
from storage.tables.heartbeats import Heartbeat
from storage.tables.incidents import Incident
from storage.tables.memories import STORES, Memory, Store
from storage.tables.mutes import Mute
from storage.tables.sessions import Judgement, Spend
from world.processes import megabytes_of_tree

LISTED_SESSIONS, LISTED_DECISIONS, LISTED_MEMORIES, LISTED_OTHERS = 300, 12, 9, 6
JOURNAL_DAYS = 7
GROWTH_SPAN, HEARTBEAT_SPAN = timedelta(days=182), timedelta(days=3)
HABITUATION_SPAN = timedelta(days=90)
CURVE_DAYS = range(0, 61, 2)


@dataclass(frozen=True)
class Today:
    status: Status
    mood: MoodView
    plan: Plan
    sessions: list[SessionView]
    judgements: dict[int, Judgement]
    spent_today: Spend
    usd_this_month: float
    waiting: int


def today(life: Life, checks: list[Check]) -> Today:
    day = life.today()
    with life.database.kept_open():
        status, mood, plan = status_view(life, checks), mood_view(life), plan_view(life)
        with life.database.lease() as db:
            recent = with_present_steps(life, db, sessions.between(db, day - ONE_DAY, day))
            judgements = sessions.judgements_on(db, day - ONE_DAY, day)
            so_far, month = budget.spent(life, db)
            waiting = len(reviews.pending(db)) - len(with_the_agent(life, db))
    return Today(status, mood, plan, recent, judgements, so_far, month.counted_usd, waiting)


@dataclass(frozen=True)
class ReviewQueue:
    queue: Queue
    item: review.ItemInFull | None
    # The waiting work that `item` builds on.
    foundations: list[review.ItemInFull]
    decided: list[review.Item]


def review_queue(life: Life, chosen: int | None) -> ReviewQueue:
    """`item` is the chosen one while it waits, and otherwise the first."""
    queue, decided = queue_view(life), review.decided_view(life, LISTED_OTHERS)
    waiting = queue.items
    shown = next((item for item in waiting if item.id == chosen), next(iter(waiting), None))
    item = review.show_view(life, shown.id) if shown else None
    under = sorted(other.id for other in waiting if item and other.id in item.builds_on)
    return ReviewQueue(queue, item, [review.show_view(life, number) for number in under], decided)


@dataclass(frozen=True)
class Activity:
    moods: list[Day]
    by_day: pl.DataFrame
    sessions: pl.DataFrame
    journal: list[JournalEntry]
    # Or what is wrong with their file, which is no reason to show nothing else.
    achievements: list[Progress] | str
    prefect_url: str | None


def activity(life: Life, days: int) -> Activity:
    last = life.today()
    first = last - timedelta(days=days - 1)
    with life.database.kept_open():
        with life.database.lease() as db:
            moods, by_day = days_between(db, first, last), summaries.sessions_by_day(db, first)
            listed = summaries.session_list(db, first, LISTED_SESSIONS)
        journal, earned = journal_view(life, last, JOURNAL_DAYS), _achievements(life)
    stack = running_stack(life.home)
    return Activity(moods, by_day, listed, journal, earned, stack.prefect_url if stack else None)


def _achievements(life: Life) -> list[Progress] | str:
    try:
        return achievements_view(life)
    except BadFileError as error:
        return str(error)


@dataclass(frozen=True)
class Amygdala:
    report: GuardReport
    days: list[DayOfCalls]
    decisions: list[Decision]


def amygdala(life: Life, wanted: DecisionFilter) -> Amygdala:
    with life.database.kept_open():
        report = report_view(life)
        with life.database.lease() as db:
            found = decisions.matching(db, wanted, LISTED_DECISIONS)
            days = decisions.calls_by_day(db, life.now() - HABITUATION_SPAN, life.config.schedule.timezone)
    return Amygdala(report, days, [*map(life.localised, found)])


@dataclass(frozen=True)
class Memories:
    memories: list[Memory]
    # By memory, how much of it is kept on each of CURVE_DAYS, if it is never recalled.
    curves: dict[int, list[float]]
    sources: pl.DataFrame
    agenda: list[AgendaEntry]
    pins: dict[int, rules.Pin]


def memory(life: Life, ids: list[int] | None, store: Store | None) -> Memories:
    """The memories that a search found, or with no search the pinned and the newest."""
    with life.database.kept_open():
        with life.database.lease() as db:
            found = (
                memories.foremost(db, store, LISTED_MEMORIES) if ids is None else memories.with_ids(db, ids)
            )
            sources, pins = summaries.memories_by_source(db), {pin.id: pin for pin in rules.pins(life, db)}
        agenda = agenda_view(life)
    curves = {entry.id: _forgetting_curve(life, entry) for entry in found}
    return Memories([*map(life.localised, found)], curves, sources, agenda, pins)


def _forgetting_curve(life: Life, entry: Memory) -> list[float]:
    age = (life.now() - (entry.recalled_at or entry.at)) / ONE_DAY
    rest = entry.importance, entry.strength, decay.STORE_FACTORS[STORES.index(entry.store)]
    return [
        1 if entry.pinned else decay.retention(age + ahead, *rest, life.config.memory.forgetting)
        for ahead in CURVE_DAYS
    ]


@dataclass(frozen=True)
class Growth:
    weeks: pl.DataFrame
    trust: Trust
    trust_history: pl.DataFrame
    evolution: Evolution
    adaptations: list[Adaptation]
    odds: Why
    mutes: list[Mute]


def growth(life: Life, project: str | None = None) -> Growth:
    with life.database.kept_open():
        with life.database.lease() as db:
            weeks = summaries.verdicts_by_week(db, life.today() - GROWTH_SPAN)
            trust_history = summaries.trust_by_day(db, life.now() - GROWTH_SPAN)
        learned, adaptations = evolution_view(life), adaptations_view(life, LISTED_OTHERS)
        odds = why_view(life, project=project)
        return Growth(weeks, trust_view(life), trust_history, learned, adaptations, odds, mutes_view(life))


@dataclass(frozen=True)
class Health:
    light: Light
    checks: list[Check]
    heartbeats: list[Heartbeat]
    incidents: list[Incident]
    stack_megabytes: float | None


def health(life: Life, checks: list[Check]) -> Health:
    with life.database.lease() as db:
        beats = [*map(life.localised, heartbeats.between(db, life.now() - HEARTBEAT_SPAN, life.now()))]
        past = [*map(life.localised, incidents.latest(db, LISTED_OTHERS))]
    stack = running_stack(life.home)
    return Health(worst_light(checks), checks, beats, past, megabytes_of_tree(stack.pid) if stack else None)
