"""The limits on cost, tokens and quota that end an agent's run early."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from mind.life import Life
from mind.limits import quota, refusals
from world.hosts.contract import Host, Report


class Cap(NamedTuple):
    kind: Literal["cost", "tokens", "quota"]
    # To follow "it reached".
    words: str


COST_CAP = Cap("cost", "the cost cap")


def tokens_of(report: Report) -> int:
    return (report.input_tokens or 0) + (report.output_tokens or 0)


def is_bound_by_tokens(life: Life, host: Host, report: Report) -> bool:
    """Tokens stand in for what the user pays with, dollars or quota, where the host does not report that."""
    if life.config.budget.is_subscription:
        return not report.quota
    return report.cost_usd is None and not host.takes_cost_limit


@dataclass
class Watch:
    """Called with a run's use so far. Returns whether to end it."""

    life: Life
    host: Host
    usd_left: float
    tokens_left: int
    reached: Cap | None = None

    def __call__(self, so_far: Report) -> bool:
        # Some hosts retry for minutes what cannot succeed.
        if so_far.refusal and so_far.refusal.kind in (*refusals.NEED_THE_HUMAN, "usage-limit"):
            return True
        if full := quota.reached(quota.of_readings(self.life, self.host.name, so_far.quota)):
            self.reached = Cap("quota", f"its share of the quota ({full.reason})")
        elif not self.host.takes_cost_limit and (so_far.cost_usd or 0) >= self.usd_left:
            self.reached = COST_CAP
        elif is_bound_by_tokens(self.life, self.host, so_far) and tokens_of(so_far) >= self.tokens_left:
            self.reached = Cap("tokens", f"the cap of {self.life.config.budget.session_tokens:,} tokens")
        return self.reached is not None
