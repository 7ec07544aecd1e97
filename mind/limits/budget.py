"""Whether there is room for one more session, and how much it may cost."""

import math
from dataclasses import dataclass

from mind.calendar import ritual_time
from mind.life import Life
from mind.limits import quota
from storage.db.database import Connection
from storage.settings.agent import BudgetSettings
from storage.tables.days import pending_plan
from storage.tables.sessions import Spend, spend_since
from world.hosts import host_named

SMALLEST_USEFUL_USD = 0.05
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Allowance:
    # None on a subscription.
    cap_usd: float | None = 0
    refusal: str = ""


def spent(life: Life, db: Connection) -> tuple[Spend, Spend]:
    """What was spent today, and this month."""
    today, schedule = life.today(), life.config.schedule
    return spend_since(db, ritual_time(today, schedule)), spend_since(
        db, ritual_time(today.replace(day=1), schedule)
    )


def allowance(
    budget: BudgetSettings,
    day: Spend,
    month: Spend,
    *,
    takes_limit: bool,
    has_quota: bool,
    night_sessions_to_spare: int,
) -> Allowance:
    cap = min(budget.usd_per_session, budget.usd_per_day, budget.usd_per_month)
    needed = max(min(cap, SMALLEST_USEFUL_USD) if takes_limit else cap, 2 * _ROUNDING)
    sessions_left, usd_left = budget.sessions_per_day - day.sessions, budget.usd_per_day - day.counted_usd
    month_left, tokens = budget.usd_per_month - month.counted_usd, 0 if has_quota else day.unpriced_tokens
    if budget.is_subscription:
        usd_left = month_left = math.inf
    reached = ""
    if sessions_left < 1:
        reached = f"sessions_per_day is {budget.sessions_per_day}, and it has held {day.sessions}"
    elif usd_left + _ROUNDING < needed:
        reached = f"usd_per_day is {budget.usd_per_day:g}, and it has spent ${day.counted_usd:.2f}"
    elif month_left + _ROUNDING < needed:
        reached = f"usd_per_month is {budget.usd_per_month:g}, and it has spent ${month.counted_usd:.2f}"
    elif tokens > 0 and tokens >= budget.tokens_per_day:
        reached = f"tokens_per_day is {budget.tokens_per_day:,}, and it has used {tokens:,}"
    if reached:
        return Allowance(refusal=f"no room in the budget: budget.{reached}")
    # The night keeps what it has planned, up to half of the day's budget.
    kept_sessions = min(night_sessions_to_spare, (budget.sessions_per_day + 1) // 2)
    usd_left -= min(night_sessions_to_spare * cap, budget.usd_per_day / 2)
    tokens_kept = night_sessions_to_spare and tokens > budget.tokens_per_day / 2
    if sessions_left - kept_sessions < 1 or usd_left + _ROUNDING < needed or tokens_kept:
        return Allowance(refusal="the rest of today's budget is kept for the night")
    return Allowance(None if budget.is_subscription else min(cap, usd_left, month_left))


def allowance_for(
    life: Life, db: Connection, host: str, usd: float | None = None, *, is_scheduled_pop_in: bool
) -> Allowance:
    night = [entry for entry in pending_plan(db) if entry.slot == "night"] if is_scheduled_pop_in else []
    return allowance(
        life.config.budget.model_copy(update={"usd_per_session": usd} if usd else {}),
        *spent(life, db),
        takes_limit=host_named(host).takes_cost_limit,
        has_quota=bool(quota.on_record(life, db, host)),
        night_sessions_to_spare=len(night),
    )
