"""The data behind each page of the dashboard. A page gets all of it at once, and draws with the database free."""

from dataclasses import asdict
from datetime import timedelta

from mind.calendar import ONE_DAY, ritual_time
from mind.health.checks import worst_light
from mind.life import Life
from mind.limits import budget
from mind.memory import decay
from mind.reports import achievements, alarms, evolution, review, views
from mind.reports.journal import journal_view
from mind.reports.status import view_of, watching
from mind.reports.suggestions import agenda_view
from mind.reports.views import View, record_view
from storage.errors import BadFileError
from storage.stack import running_stack
from storage.tables import decisions, heartbeats, incidents, memories, reviews, sessions, summaries
from storage.tables.days import days_between
from storage.tables.decisions import DecisionFilter
from storage.tables.memories import STORES, Memory, Store
from world.processes import megabytes_of_tree
from world.vitals import read_vitals

LISTED_SESSIONS, LISTED_DECISIONS, LISTED_MEMORIES, LISTED_OTHERS = 300, 12, 9, 6
JOURNAL_DAYS = 7
GROWTH_SPAN, HEARTBEAT_SPAN = timedelta(days=182), timedelta(days=3)
HABITUATION_SPAN = timedelta(days=90)
CURVE_DAYS = range(0, 61, 2)


def today(life: Life) -> View:
    day = life.today()
    with watching(life) as checks:
        mood, plan = views.mood_view(life), views.plan_view(life)
        status = view_of(life, checks, mood, plan)
        with life.database.lease() as db:
            recent = sessions.since_day(db, day - ONE_DAY)
            judgements = sessions.judgements_on(db, day - ONE_DAY, day)
            (spent_today, spent_this_month), waiting = budget.spent(life, db), len(reviews.pending(db))
    return {
        "status": status,
        "mood": mood,
        "plan": plan | {"began": life.local(ritual_time(day, life.config.schedule))},
        "sessions": [views.session_view(life, session) | vars(judgements[session.id]) for session in recent],
        "spent": {"day": spent_today, "month": spent_this_month},
        "waiting": waiting,
    }


def review_queue(life: Life, chosen: int | None) -> View:
    """`item` is the chosen one while it waits, and otherwise the oldest."""
    with life.database.kept_open():
        waiting, decided = review.list_view(life), review.decided_view(life, LISTED_OTHERS)
        shown = next((item for item in waiting if item.id == chosen), next(iter(waiting), None))
        item = shown and asdict(review.show_view(life, shown.id))
    return {"waiting": [*map(vars, waiting)], "item": item, "decided": [*map(vars, decided)]}


def activity(life: Life, days: int) -> View:
    last = life.today()
    first = last - timedelta(days=days - 1)
    with life.database.kept_open():
        with life.database.lease() as db:
            moods = [record_view(life, day, without=("odds",)) for day in days_between(db, first, last)]
            by_day = summaries.sessions_by_day(db, first)
            listed = summaries.session_list(db, first, LISTED_SESSIONS)
        journal, earned = journal_view(life, last, JOURNAL_DAYS), _achievements(life)
    stack = running_stack(life.home)
    return {
        "moods": moods,
        "by_day": by_day,
        "sessions": listed,
        "journal": journal,
        "achievements": earned,
        "prefect_url": stack and stack.prefect_url,
    }


def _achievements(life: Life) -> list[View] | str:
    """Or what is wrong with their file, which is no reason to show nothing else."""
    try:
        return achievements.award(life)
    except BadFileError as error:
        return str(error)


def amygdala(life: Life, wanted: DecisionFilter) -> View:
    decisions.load_spool(life.database)
    with life.database.kept_open():
        report = alarms.report_view(life)
        with life.database.lease() as db:
            found = decisions.matching(db, wanted, LISTED_DECISIONS)
            days = decisions.calls_by_day(db, life.now() - HABITUATION_SPAN, life.config.schedule.timezone)
    return {
        "report": report,
        "days": [*map(vars, days)],
        "decisions": [record_view(life, decision) for decision in found],
    }


def memory(life: Life, words: str, store: Store | None) -> View:
    """With no words, the pinned and the newest. Looking here reinforces nothing."""
    ids = None
    if words.strip():
        from mind.memory.recall import Filters, Recall

        ids = [found["id"] for found in Recall(life).search(words, LISTED_MEMORIES, Filters(store))]
    with life.database.kept_open():
        with life.database.lease() as db:
            found = (
                memories.foremost(db, store, LISTED_MEMORIES) if ids is None else memories.with_ids(db, ids)
            )
            sources = summaries.memories_by_source(db)
        agenda = agenda_view(life)
    listed = [record_view(life, entry) | {"curve": _forgetting_curve(life, entry)} for entry in found]
    return {"memories": listed, "sources": sources, "agenda": agenda}


def _forgetting_curve(life: Life, entry: Memory) -> list[float]:
    """From now on, if it is never recalled."""
    age = (life.now() - (entry.recalled_at or entry.at)) / ONE_DAY
    rest = entry.importance, entry.strength, decay.STORE_FACTORS[STORES.index(entry.store)]
    return [
        1 if entry.pinned else decay.retention(age + ahead, *rest, life.config.memory.forgetting)
        for ahead in CURVE_DAYS
    ]


def growth(life: Life) -> View:
    with life.database.kept_open():
        with life.database.lease() as db:
            weeks = summaries.verdicts_by_week(db, life.today() - GROWTH_SPAN)
            trust_history = summaries.trust_by_day(db, life.now() - GROWTH_SPAN)
        learned = evolution.evolution_view(life)
        trust, adaptations = views.trust_view(life), evolution.history_view(life, LISTED_OTHERS)
    return {
        "weeks": weeks,
        "trust": trust,
        "trust_history": trust_history,
        "evolution": learned,
        "adaptations": adaptations,
    }


def health(life: Life) -> View:
    vitals = read_vitals(life.home.root)
    with watching(life, vitals) as checks, life.database.lease() as db:
        beats = heartbeats.between(db, life.now() - HEARTBEAT_SPAN, life.now())
        past = incidents.latest(db, LISTED_OTHERS)
    stack = running_stack(life.home)
    return {
        "light": worst_light(checks),
        "checks": [*map(vars, checks)],
        "heartbeats": [record_view(life, beat) for beat in beats],
        "incidents": [record_view(life, incident) for incident in past],
        "vitals": vitals,
        "stack_megabytes": stack and megabytes_of_tree(stack.pid),
    }
