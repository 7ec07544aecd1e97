"""The guard's log, and what its alarms add up to."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cache, partial

from mind.life import Life
from mind.reports.readiness import Readiness, readiness_view
from mind.repositories import repository_around, seen_by_the_guard
from storage.db.database import Connection
from storage.db.search import Search, Where
from storage.tables import decisions
from storage.tables.decisions import DECISIONS, DayOfCalls, Decision, DecisionFilter, RuleAlarms
from storage.tables.sessions import SESSIONS

_MODES = {"enforced": "enforcing", "off": "off", "not in force": "off"}
REPORT_DAYS = 28


@dataclass
class DecisionView(Decision):
    # Its session's project, if it had one. For the user's own sessions, the repository around its folder.
    repository: str = ""


@dataclass(frozen=True)
class RuleReport(RuleAlarms):
    wrong_share: float | None


@dataclass(frozen=True)
class GuardReport:
    days_covered: int
    calls: int
    rules: list[RuleReport]
    days: list[DayOfCalls]
    # For `aegis` and for `learned`.
    readiness: dict[str, Readiness]
    # In the user's own sessions: enforcing, observing, or off where no hook is in force or the rules are switched off.
    mode: str


def with_repositories(life: Life, db: Connection, calls: list[Decision]) -> list[DecisionView]:
    ours = SESSIONS.with_keys(db, [*{call.session for call in calls if call.session}])
    projects = {session.id: session.project or "" for session in ours}
    around = cache(partial(repository_around, life))
    return [
        life.localised(
            DecisionView(
                **vars(call),
                repository=projects[call.session] if call.session in projects else around(call.cwd),
            )
        )
        for call in calls
    ]


def matching(life: Life, db: Connection, search: Search, wanted: DecisionFilter) -> Where:
    repositories = seen_by_the_guard(life, db) if search.words or search.project else {}
    return decisions.matching(search, wanted, repositories)


def log_view(
    life: Life, limit: int | None, *, flagged_only: bool, words: str = "", folder: str | None = None
) -> list[DecisionView]:
    """Oldest first. `folder` keeps to the repository that it is in."""
    search = Search(words, folder and repository_around(life, folder))
    wanted = DecisionFilter(["block", "ask"] if flagged_only else ["block", "ask", "pass"])
    with life.database.lease() as db:
        where = matching(life, db, search, wanted)
        rows = slice(0, limit or DECISIONS.count(db, where))
        return with_repositories(life, db, DECISIONS.page(db, where, decisions.NEWEST_FIRST, rows)[::-1])


def _with_wrong_share(rule: RuleAlarms) -> RuleReport:
    marked = rule.right + rule.wrong
    return RuleReport(**vars(rule), wrong_share=rule.wrong / marked if marked else None)


def report_view(life: Life) -> GuardReport:
    since, zone = life.now() - timedelta(days=REPORT_DAYS), life.config.schedule.timezone
    with life.database.lease() as db:
        rules = [*map(_with_wrong_share, decisions.alarms_by_rule(db, since))]
        days = decisions.calls_by_day(db, since, zone)
    calls = sum(day.calls for day in days)
    readiness = readiness_view(life, since)
    mode = _MODES.get(readiness["aegis"].state, "observing")
    return GuardReport(REPORT_DAYS, calls, rules, days, readiness, mode)
