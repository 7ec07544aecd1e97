"""When a provider turns a run away: what that is called, and how long its host is left alone."""

from datetime import UTC, datetime, timedelta
from itertools import takewhile

from mind.calendar import ONE_DAY, ritual_time
from mind.life import Life
from mind.limits.pausing import RESUME_STEP
from storage.db.database import Connection
from storage.pause import read_pause
from storage.tables import steps
from storage.tables.steps import Step
from world.hosts import host_named
from world.hosts.contract import Refusal, Report

WORDS = {
    "usage-limit": "the account's usage limit is reached",
    "rate-limit": "the host hit a rate limit",
    "overloaded": "the provider is overloaded",
    "no-credits": "the account has no credits left",
    "login": "the login has expired, or was not accepted",
}
# Waiting does not fix these.
NEED_THE_HUMAN = ("no-credits", "login")
# With no stated reset, the wait grows with each refusal in a row. Asking again costs nothing.
_WAITS = [timedelta(minutes=minutes) for minutes in (15, 30, 60)]
# Some allowances are monthly. A reset beyond that is a misreading.
_LONGEST_WAIT = timedelta(days=32)


def retry_time(life: Life, db: Connection, host: str, refusal: Refusal, report: Report) -> datetime:
    now = life.now()
    if refusal.kind in NEED_THE_HUMAN:  # Whoever has signed in again may forget to say so.
        return ritual_time(life.today() + ONE_DAY, life.config.schedule)
    full = [window.resets_at or 0 for window in report.quota if window.used >= 1]
    stated = refusal.resets_at or max(full, default=0)
    if now.timestamp() < stated <= (now + _LONGEST_WAIT).timestamp():
        return datetime.fromtimestamp(stated, UTC)
    if refusal.kind == "usage-limit":
        return now + _WAITS[-1]
    earlier = takewhile(lambda step: step.refusal, steps.last_on_host(db, host, len(_WAITS) - 1))
    return now + _WAITS[len(list(earlier))]


def last_refusal(life: Life, db: Connection, host: str) -> Step | None:
    """The host's latest run, if that was turned away and there has been no `resume` since."""
    forgiven = read_pause(life.home).forgiven_through
    return next((s for s in steps.last_on_host(db, host, 1) if s.refusal and s.session > forgiven), None)


def standing_refusal(life: Life, db: Connection, host: str) -> Step | None:
    """The host's last refusal, while it is too early to try again."""
    last = last_refusal(life, db, host)
    return last if last and last.retry_at and last.retry_at > life.now() else None


def remedy(host: str, kind: str | None) -> str:
    described = host_named(host)
    first = (
        f"add credits to the account that {described.title} uses"
        if kind == "no-credits"
        else described.sign_in.rstrip(".") or f"sign in to {described.title} again"
    )
    return f"{first}; then {RESUME_STEP}"
