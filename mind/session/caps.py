"""The limits on cost, tokens and quota that end an agent's run early."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mind.life import Life
from mind.limits import billing, quota, refusals
from mind.limits.budget import Limits
from world.hosts.contract import Host, Report


class Cap(NamedTuple):
    kind: Literal["cost", "tokens", "quota"]
    # To follow "it reached".
    words: str


COST_CAP = Cap("cost", "the cost cap")


def tokens_of(report: Report) -> int:
    return (report.input_tokens or 0) + (report.output_tokens or 0)


def is_bound_by_tokens(report: Report, *, is_subscription: bool, has_cost_limit: bool) -> bool:
    """Tokens stand in for what the user pays with, dollars or quota, where the host does not report that."""
    return not report.quota if is_subscription else report.cost_usd is None and not has_cost_limit


@dataclass
class Watch:
    """Called with a run's use so far. Returns whether to end it."""

    life: Life
    host: Host
    limits: Limits
    # For a run that was expected on a subscription, and turns out to be billed. Returns its new limits.
    start_billing: Callable[[], Limits]
    reached: Cap | None = None

    def __post_init__(self) -> None:
        self._has_cost_limit = self.host.takes_cost_limit and math.isfinite(self.limits.usd)

    def is_subscription(self, report: Report) -> bool:
        if report.is_billed and math.isinf(self.limits.usd):
            self.limits = self.start_billing()
        return billing.was_subscription(report, expected=math.isinf(self.limits.usd))

    def __call__(self, so_far: Report) -> bool:
        is_subscription = self.is_subscription(so_far)
        # Some hosts retry for minutes what cannot succeed.
        if so_far.refusal and so_far.refusal.kind in (*refusals.NEED_THE_HUMAN, "usage-limit"):
            return True
        by_tokens = is_bound_by_tokens(
            so_far, is_subscription=is_subscription, has_cost_limit=self._has_cost_limit
        )
        if full := quota.reached(quota.of_readings(self.life, self.host.name, so_far.quota)):
            self.reached = Cap("quota", f"its share of the quota ({full.reason})")
        elif not (is_subscription or self._has_cost_limit) and (so_far.cost_usd or 0) >= self.limits.usd:
            self.reached = COST_CAP
        elif by_tokens and tokens_of(so_far) >= self.limits.tokens:
            self.reached = Cap("tokens", f"the cap of {self.limits.tokens:,} tokens")
        return self.reached is not None
