"""The data behind each page of the dashboard. A page gets all of it at once, and draws with the database free."""

from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from mind.calendar import ONE_DAY
from mind.health.checks import Check
from mind.life import Life
from mind.limits import billing, budget
from mind.memory import decay, rules
from mind.reports import review
from mind.reports.achievements import Progress, achievements_view
from mind.reports.agenda import AgendaEntry, agenda_view
from mind.reports.alarms import DecisionView, GuardReport, report_view, with_repositories
from mind.reports.day import MoodView, Plan, mood_view, plan_view
from mind.reports.evolution import Evolution, evolution_view
from mind.reports.history import JudgedSession, judged
from mind.reports.status import Status, status_view
from mind.reports.thoughts import Draw, Why, draw_view, mutes_view, why_view
from mind.reports.triage import queue_view, with_the_agent
from mind.reports.trust import Trust, trust_view
from mind.repositories import seen_by_the_guard
from storage.errors import BadFileError, IntrusiveError
from storage.stack import running_stack
from storage.tables import (
    adaptations,
    decisions,
    memories,
    remarks,
    reviews,
    sessions,
    steps,
    summaries,
)
from storage.tables.days import Day, days_between
from storage.tables.decisions import DayOfCalls, Decision
from storage.tables.leads import LEADS, Lead
from storage.tables.memories import STORES, Memory
from storage.tables.mutes import Mute
from storage.tables.remarks import Remark
from storage.tables.reviews import REVIEWS, Review
from storage.tables.sessions import SESSIONS, Spend

GROWTH_SPAN = timedelta(days=182)
HABITUATION_SPAN = timedelta(days=90)
CURVE_DAYS = range(0, 61, 2)


@dataclass(frozen=True)
class Today:
    status: Status
    mood: MoodView
    plan: Plan
    # Since the ritual before this day's, oldest first.
    sessions: list[JudgedSession]
    spent_today: Spend
    usd_this_month: float
    waiting: int
    # Every host is on a subscription, and none of these sessions was billed.
    has_no_bill: bool


def today(life: Life, checks: list[Check]) -> Today:
    day = life.today()
    with life.database.kept_open():
        status, mood, plan = status_view(life, checks), mood_view(life), plan_view(life)
        with life.database.lease() as db:
            recent = judged(life, db, sessions.between(db, day - ONE_DAY, day))
            so_far, month = budget.spent(life, db)
            waiting = len(reviews.pending(db)) - len(with_the_agent(life, db))
            was_billed = any(one.session.dispatched and not one.session.notional for one in recent)
            has_no_bill = not was_billed and billing.is_all_subscription(life, db)
    return Today(status, mood, plan, recent, so_far, month.counted_usd, waiting, has_no_bill)


@dataclass(frozen=True)
class OneItem:
    item: review.ItemInFull
    # The waiting work that it builds on.
    foundations: list[review.ItemInFull]
    is_with_the_agent: bool
    # The other items to decide on, from the one that follows it in the inbox.
    others: list[int]


def one_item(life: Life, item_id: int) -> OneItem:
    item, queue = review.show_view(life, item_id), queue_view(life)
    under = sorted(
        other.id for other in queue.items if other.id in item.builds_on and item.status == "pending"
    )
    order = [other.id for other in queue.to_decide]
    place = order.index(item_id) if item_id in order else None
    return OneItem(
        item,
        [review.show_view(life, number) for number in under],
        any(other.id == item_id for other in queue.with_the_agent),
        order if place is None else order[place + 1 :] + order[:place],
    )


@dataclass(frozen=True)
class OneSession:
    judged: JudgedSession
    steps: list[review.StepView]
    calls: list[Decision]
    draw: Draw | None
    prefect_run: str | None
    # What it was given beside its task: the human's instructions, a grant, or a lead.
    instructions: list[Remark]
    request: Review | None
    lead: Lead | None


def one_session(life: Life, session_id: int) -> OneSession:
    with life.database.kept_open():
        with life.database.lease() as db:
            if not (session := SESSIONS.get(db, session_id)):
                raise IntrusiveError(f"There is no session {session_id}.")
            [shown] = judged(life, db, [session])
            taken = [
                life.localised(review.StepView(**vars(step))) for step in steps.of_session(db, session_id)
            ]
            calls = [*map(life.localised, decisions.of_session(db, session_id))]
            instructions = [*map(life.localised, remarks.given_to(db, session))]
            request, lead = REVIEWS.get(db, session.request), LEADS.get(db, session.lead)
        drawn, stack = draw_view(life, session_id), running_stack(life.home)
    run = f"{stack.prefect_url}/runs/flow-run/{session.flow_run}" if stack and session.flow_run else None
    return OneSession(shown, taken, calls, drawn, run, instructions, request, lead)


def one_decision(life: Life, call: Decision) -> DecisionView:
    with life.database.lease() as db:
        return with_repositories(life, db, [call])[0]


@dataclass(frozen=True)
class Activity:
    first_day: date
    last_day: date
    moods: list[Day]
    by_day: pl.DataFrame
    # The journal's days, newest first.
    days_lived: list[date]
    # Or what is wrong with their file, which is no reason to show nothing else.
    achievements: list[Progress] | str


def activity(life: Life, days: int) -> Activity:
    last = life.today()
    first = last - timedelta(days=days - 1)
    with life.database.kept_open():
        with life.database.lease() as db:
            moods, by_day = days_between(db, first, last), summaries.sessions_by_day(db, first)
            lived = summaries.days_lived(db)
        return Activity(first, last, moods, by_day, lived, _achievements(life))


def _achievements(life: Life) -> list[Progress] | str:
    try:
        return achievements_view(life)
    except BadFileError as error:
        return str(error)


@dataclass(frozen=True)
class Amygdala:
    report: GuardReport
    days: list[DayOfCalls]
    # Those that the log can be narrowed to.
    repositories: list[str]


def amygdala(life: Life) -> Amygdala:
    with life.database.kept_open():
        report = report_view(life)
        with life.database.lease() as db:
            days = decisions.calls_by_day(db, life.now() - HABITUATION_SPAN, life.config.schedule.timezone)
            seen = seen_by_the_guard(life, db).values()
    return Amygdala(report, days, sorted({*life.config.work.projects, *seen}))


@dataclass(frozen=True)
class Memories:
    sources: pl.DataFrame
    agenda: list[AgendaEntry]
    pins: dict[int, rules.Pin]


def memory(life: Life) -> Memories:
    with life.database.kept_open():
        with life.database.lease() as db:
            sources, pins = summaries.memories_by_source(db), {pin.id: pin for pin in rules.pins(life, db)}
        return Memories(sources, agenda_view(life), pins)


def memories_with(life: Life, ids: list[int]) -> list[Memory]:
    with life.database.lease() as db:
        return [*map(life.localised, memories.with_ids(db, ids))]


def forgetting_curve(life: Life, entry: Memory) -> list[float]:
    """How much of it is kept on each of CURVE_DAYS, if it is never recalled."""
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
    # The adaptations that are applied, and those that taking back the last rollback would apply again.
    applied: list[int]
    rolled_back: list[int]
    odds: Why
    mutes: list[Mute]


def growth(life: Life, project: str | None = None) -> Growth:
    with life.database.kept_open():
        with life.database.lease() as db:
            weeks = summaries.verdicts_by_week(db, life.today() - GROWTH_SPAN)
            trust_history = summaries.trust_by_day(db, life.now() - GROWTH_SPAN)
            applied = adaptations.applied_ids(db)
            undone = [adaptation.id for adaptation in adaptations.last_rolled_back(db)]
        learned, odds = evolution_view(life), why_view(life, project=project)
        return Growth(
            weeks, trust_view(life), trust_history, learned, applied, undone, odds, mutes_view(life)
        )
