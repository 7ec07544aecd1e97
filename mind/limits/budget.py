"""Whether there is room for one more session, and how much it may use."""

import math
from dataclasses import dataclass

from mind.calendar import ritual_time
from mind.life import Life
from mind.limits import billing, quota
from mind.wording import counted, dollars, tokens
from storage.db.database import Connection
from storage.settings.agent import BudgetSettings
from storage.settings.config import Config
from storage.tables.days import pending_plan
from storage.tables.sessions import Spend, spend_since
from world.hosts import host_named

SMALLEST_USEFUL_USD = 0.05
# With less than this share of its cap, a session would be cut off before it had anything to show.
_SMALLEST_USEFUL_SHARE = 1 / 6
_NIGHTS_SHARE_OF_DOLLARS = 2 / 3
_POP_IN_SECONDS = 600
# Public results put the median small fix between $0.40 and $1.40, by model.
_SMALL_FIX_USD = 1.0
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Limits:
    """What a session, or one run in it, may use. `usd` is infinite where nothing is billed."""

    usd: float
    seconds: float
    tokens: int


@dataclass(frozen=True)
class Allowance:
    # None on a subscription.
    cap_usd: float | None = 0
    refusal: str = ""


def session_limits(config: Config, *, is_pop_in: bool = False, usd: float | None = None) -> Limits:
    """With `usd` in place of the usual cap. The tokens keep their proportion to the dollars."""
    budget, seconds = config.budget, config.agent.timeout_seconds
    if is_pop_in:
        seconds = max(seconds // 3, min(seconds, _POP_IN_SECONDS))
    if usd is None:
        usd = min(budget.usd_per_session, budget.usd_per_pop_in) if is_pop_in else budget.usd_per_session
    in_proportion = round(budget.tokens_per_session * min(usd / budget.usd_per_session, 1e6))
    return Limits(usd, seconds, min(in_proportion, budget.tokens_per_day or in_proportion))


def spent(life: Life, db: Connection) -> tuple[Spend, Spend]:
    """What was spent today, and this month."""
    today, schedule = life.today(), life.config.schedule
    return spend_since(db, ritual_time(today, schedule)), spend_since(
        db, ritual_time(today.replace(day=1), schedule)
    )


def dollars_left(life: Life, db: Connection) -> float:
    (day, month), budget = spent(life, db), life.config.budget
    return max(0, min(budget.usd_per_day - day.counted_usd, budget.usd_per_month - month.counted_usd))


def allowance_for(
    life: Life, db: Connection, host: str, usd: float | None = None, *, is_scheduled_pop_in: bool
) -> Allowance:
    """For a session that wants a cap of `usd`, or else the usual one."""
    budget, (day, month), described = life.config.budget, spent(life, db), host_named(host)
    cap = min(usd or budget.usd_per_session, budget.usd_per_day, budget.usd_per_month)
    # A host that can be stopped in mid-session may be given less than the cap.
    can_be_stopped = described.takes_cost_limit or described.has_meter
    smallest = min(cap, max(SMALLEST_USEFUL_USD, cap * _SMALLEST_USEFUL_SHARE)) if can_be_stopped else cap
    needed = max(smallest - _ROUNDING, _ROUNDING)
    is_subscription = billing.is_subscription(life, db, host)
    usd_left = math.inf if is_subscription else budget.usd_per_day - day.counted_usd
    month_left = math.inf if is_subscription else budget.usd_per_month - month.counted_usd
    sessions_left = budget.sessions_per_day - day.sessions
    used = 0 if quota.on_record(life, db, host) else day.unpriced_tokens
    reached = ""
    if sessions_left < 1:
        reached = f"sessions_per_day is {budget.sessions_per_day}, and it has held {day.sessions}"
    elif usd_left < needed:
        reached = f"usd_per_day is {budget.usd_per_day:g}, and it has spent ${day.counted_usd:.2f}"
    elif month_left < needed:
        reached = f"usd_per_month is {budget.usd_per_month:g}, and it has spent ${month.counted_usd:.2f}"
    elif used > 0 and used >= budget.tokens_per_day:
        reached = f"tokens_per_day is {budget.tokens_per_day:,}, and it has used {used:,}"
    if reached:
        return Allowance(refusal=f"no room in the budget: budget.{reached}")
    if is_scheduled_pop_in and (night := sum(entry.slot == "night" for entry in pending_plan(db))):
        sessions_left -= min(night, (budget.sessions_per_day + 1) // 2)
        usd_left -= _kept_for_the_night(budget, night)
        if sessions_left < 1 or usd_left < needed or used > budget.tokens_per_day / 2:
            return Allowance(refusal="the rest of today's budget is kept for the night")
    return Allowance(None if is_subscription else min(cap, usd_left, month_left))


def _kept_for_the_night(budget: BudgetSettings, sessions: int) -> float:
    return min(sessions * budget.usd_per_session, budget.usd_per_day * _NIGHTS_SHARE_OF_DOLLARS)


def what_a_night_buys(config: Config) -> str:
    """A sentence or two for someone who is choosing a budget."""
    budget, limits = config.budget, session_limits(config)
    if not config.schedule.night_sessions:
        return "The night is off, as schedule.night_sessions is 0."
    minutes = f"{limits.seconds / 60:.3g} minutes"
    if budget.is_subscription:
        bound = (
            f"{budget.quota_share:.0%} of your quota"
            if host_named(config.agent.host).reports_quota
            else tokens(budget.tokens_per_day)
        )
        sessions = counted(budget.sessions_per_day, "session")
        return f"A night works through your agenda until the day reaches {bound} or {sessions}, of {minutes} at most."
    night = min(budget.usd_per_day, budget.usd_per_month)
    if not (cap := min(limits.usd, night)):
        return "A night buys nothing, as the budget is 0."
    at_the_cap = min(int(night / cap + _ROUNDING), budget.sessions_per_day)
    fixes = min(int(night / _SMALL_FIX_USD), budget.sessions_per_day)
    has_price = host_named(config.agent.host).takes_cost_limit
    more = f", or about {fixes} small fixes at a usual {dollars(_SMALL_FIX_USD)}"
    return (
        f"A night buys up to {dollars(night)} of work, less what pop-ins spent: {counted(at_the_cap, 'session')} "
        f"at the cap of {dollars(cap)} and {minutes}{more if has_price and fixes > at_the_cap else ''}."
    )
