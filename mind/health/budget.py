"""Whether the budget, and a subscription's quota, have room for another session."""

from collections.abc import Iterator

from mind.calendar import ONE_DAY
from mind.health.checks import Check
from mind.life import Life
from mind.limits import billing, budget, quota
from mind.wording import counted
from storage.db.database import Connection
from storage.tables import sessions
from world.hosts import host_named


def check_budget(life: Life, db: Connection) -> Iterator[Check]:
    hosts = [host for host in life.config.hosts() if host_named(host).starts_agent]
    if hosts:
        yield _check_room(life, db, hosts)
    for host in hosts:
        if billing.is_subscription(life, db, host) or quota.in_the_way(life, db, host):
            yield _check_quota(life, db, host)
        elif life.config.budget.is_subscription:
            detail = (
                f"{host} bills by the token, though budget.plan is subscription, so the dollar limits apply"
            )
            fix = "take its API key out of the environment of `up`, or run `intrusive config set budget.plan api`"
            yield Check(f"billing ({host})", "yellow", detail, fix)


def _check_room(life: Life, db: Connection, hosts: list[str]) -> Check:
    for host in hosts:
        if refusal := budget.allowance_for(life, db, host, is_scheduled_pop_in=False).refusal:
            return Check(
                "budget",
                "yellow",
                refusal,
                f"wait for it to renew, or raise it under [budget] in {life.home.config}",
            )
    (day, month), limits = budget.spent(life, db), life.config.budget
    today = f"{day.sessions} of {counted(limits.sessions_per_day, 'session')}"
    if not day.counted_usd and billing.is_all_subscription(life, db):
        tokens = f" and {day.unpriced_tokens:,} of {counted(limits.tokens_per_day, 'token')}"
        return Check(
            "budget", "green", f"{today}{tokens if day.unpriced_tokens else ''} today, on a subscription"
        )
    for session in sessions.since_day(db, life.today() - ONE_DAY):
        if session.cap_usd and not session.notional and (session.cost_usd or 0) > 1.5 * session.cap_usd:
            detail = f"session {session.id} cost ${session.cost_usd:.2f}, far over its cap"
            return Check(
                "budget", "yellow", detail, "lower agent.timeout_seconds, or set a limit with your provider"
            )
    unknown = f" ({day.unknown_cost} of unknown cost, counted at the cap)" if day.unknown_cost else ""
    today += f" and ${day.counted_usd:.2f} of ${limits.usd_per_day:g}"
    this_month = f"${month.counted_usd:.2f} of ${limits.usd_per_month:g} this month"
    return Check("budget", "green", f"{today} today{unknown}; {this_month}")


def _check_quota(life: Life, db: Connection, host: str) -> Check:
    part = f"quota ({host})"
    if full := quota.in_the_way(life, db, host):
        fix = f"wait until {life.local(full.resets_at):%a %H:%M}"
        enough = min(1, round(full.used + 0.2, 1))
        limits = life.config.budget
        raised = (
            [f"`intrusive config set budget.quota_share {enough:g}`"]
            if limits.quota_share <= full.used
            else []
        )
        if full.is_kept_for_the_morning:
            raised.append(f"`intrusive config set budget.morning_share {enough:g}`")
        fix += f", or run {' and '.join(raised)}" if full.used < 1 else ""
        return Check(part, "yellow", full.reason, fix)
    if quotas := quota.on_record(life, db, host):
        return Check(part, "green", quota.in_words(life, quotas))
    why = "no reading of the present windows" if host_named(host).reports_quota else "this host reports none"
    return Check(part, "green", f"{why}, so tokens and sessions are the limit")
