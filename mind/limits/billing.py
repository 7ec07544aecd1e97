"""Whether a host's runs are billed by the token, or come out of a subscription.

Any sign of a bill decides. A reading of quota shows a subscription, and `budget.plan` is for a host that shows neither.
"""

from datetime import timedelta

from mind.life import Life
from storage.db.database import Connection
from storage.pause import read_pause
from storage.tables import steps
from world.hosts import host_named
from world.hosts.contract import Report

# Long enough to reach from one night to the next.
_SIGNS_LAST = timedelta(days=2)


def is_subscription(life: Life, db: Connection, host: str) -> bool:
    """What to expect of the host's next run."""
    if host_named(host).has_key():
        return False
    since, after = life.now() - _SIGNS_LAST, read_pause(life.home).forgiven_through
    last = steps.last_with_sign_of_plan(db, host, since, after)
    return not last.billed if last else life.config.budget.is_subscription


def was_subscription(report: Report, *, expected: bool) -> bool:
    return not report.is_billed and (expected or bool(report.quota))


def is_all_subscription(life: Life, db: Connection) -> bool:
    """Whether no host of this home is expected to bill."""
    return all(is_subscription(life, db, host) for host in life.config.hosts())
