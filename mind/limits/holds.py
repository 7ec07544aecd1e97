"""Whether a host may be started now. Each has its own account, so one that is held back holds no other."""

from dataclasses import dataclass
from datetime import datetime

from mind.life import Life
from mind.limits import quota, refusals
from storage.db.database import Connection
from storage.tables.sessions import Cause


@dataclass(frozen=True)
class Obstacle:
    cause: Cause
    reason: str
    # When it is worth trying again.
    until: datetime | None = None


def on_host(life: Life, db: Connection, host: str, *, is_scheduled: bool) -> Obstacle | None:
    """Why this host may not start, if anything. The human may try a rate-limited one: a refusal costs nothing."""
    if refused := refusals.standing_refusal(life, db, host):
        words = refusals.WORDS[str(refused.refusal)]
        if refused.refusal in refusals.NEED_THE_HUMAN:
            return Obstacle("account", f"{host}: {words}. To go on, {refusals.remedy(host, refused.refusal)}")
        if is_scheduled and refused.retry_at:
            reason = f"{host} is left alone until {life.local(refused.retry_at):%a %H:%M}: {words}"
            return Obstacle("rate-limited", reason, refused.retry_at)
    if full := quota.in_the_way(life, db, host):
        reason = f"{full.reason}; it resets on {life.local(full.resets_at):%a at %H:%M}"
        return Obstacle("quota", reason, full.resets_at)
    return None
