"""The guard's log, and what its alarms add up to."""

from dataclasses import dataclass
from datetime import timedelta

from mind.life import Life
from mind.reports.readiness import Readiness, readiness_view
from storage.tables import decisions
from storage.tables.decisions import DayOfCalls, Decision, RuleAlarms

_MODES = {"enforced": "enforcing", "off": "off", "not in force": "off"}
REPORT_DAYS = 28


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


def log_view(life: Life, limit: int | None, *, flagged_only: bool) -> list[Decision]:
    """Oldest first."""
    with life.database.lease() as db:
        found = decisions.latest(db, limit, flagged_only=flagged_only)
    return [*map(life.localised, reversed(found))]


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
