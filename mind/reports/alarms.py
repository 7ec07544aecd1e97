"""The guard's log, and what its alarms add up to."""

from dataclasses import dataclass
from datetime import timedelta

from mind.life import Life
from storage.tables import decisions
from storage.tables.decisions import DayOfCalls, Decision, RuleAlarms

REPORT_DAYS = 28
ENOUGH_CALLS, ENOUGH_DAYS, ENOUGH_MARKS = 500, 5, 5
TOLERABLE_ALARM_RATE, TOLERABLE_WRONG_SHARE = 0.01, 0.2


@dataclass(frozen=True)
class RuleReport(RuleAlarms):
    wrong_share: float | None


@dataclass(frozen=True)
class Readiness:
    ready: bool
    obstacles: list[str]


@dataclass(frozen=True)
class GuardReport:
    days_covered: int
    calls: int
    rules: list[RuleReport]
    days: list[DayOfCalls]
    # For `aegis` and for `learned`.
    readiness: dict[str, Readiness]


def log_view(life: Life, limit: int | None, *, flagged_only: bool) -> list[Decision]:
    """Oldest first."""
    with life.database.lease() as db:
        found = decisions.latest(db, limit, flagged_only=flagged_only)
    return [*map(life.localised, reversed(found))]


def _readiness(calls: int, days: int, rules: list[RuleReport]) -> Readiness:
    raised = sum(rule.alarms for rule in rules)
    right, wrong = sum(rule.right for rule in rules), sum(rule.wrong for rule in rules)
    obstacles = []
    if calls < ENOUGH_CALLS or days < ENOUGH_DAYS:
        obstacles.append(
            f"it has judged {calls} calls on {days} days, and needs {ENOUGH_CALLS} on {ENOUGH_DAYS}"
        )
    elif raised > TOLERABLE_ALARM_RATE * calls:
        obstacles.append(
            f"it would stop {raised / calls:.1%} of calls, which is over {TOLERABLE_ALARM_RATE:.0%}"
        )
    if right + wrong < min(raised, ENOUGH_MARKS):
        obstacles.append(
            f"only {right + wrong} of its {raised} alarms are marked; see `intrusive guard mark`"
        )
    elif wrong > TOLERABLE_WRONG_SHARE * (right + wrong):
        obstacles.append(f"{wrong} of the {right + wrong} marked alarms were wrong")
    return Readiness(not obstacles, obstacles)


def _with_wrong_share(rule: RuleAlarms) -> RuleReport:
    marked = rule.right + rule.wrong
    return RuleReport(**vars(rule), wrong_share=rule.wrong / marked if marked else None)


def report_view(life: Life) -> GuardReport:
    since, zone = life.now() - timedelta(days=REPORT_DAYS), life.config.schedule.timezone
    with life.database.lease() as db:
        rules = [*map(_with_wrong_share, decisions.alarms_by_rule(db, since))]
        days = decisions.calls_by_day(db, since, zone)
    calls, scored = sum(day.calls for day in days), [day.scored for day in days if day.scored]
    aegis = [rule for rule in rules if rule.signal == "aegis"]
    learned = [rule for rule in rules if rule.signal in ("novelty", "prudence")]
    readiness = {
        "aegis": _readiness(calls, len(days), aegis),
        "learned": _readiness(sum(scored), len(scored), learned),
    }
    return GuardReport(REPORT_DAYS, calls, rules, days, readiness)
