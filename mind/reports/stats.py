"""Totals over every session."""

from collections import Counter
from dataclasses import dataclass

from mind.life import Life
from storage.tables import sessions
from storage.tables.days import DAYS
from storage.tables.sessions import ThoughtTotals


@dataclass(frozen=True)
class ThoughtStats(ThoughtTotals):
    acceptance_rate: float | None
    usd_per_session: float | None


@dataclass(frozen=True)
class Stats:
    sessions: int
    cost_usd: float
    unknown_cost: int
    # These count in neither of the two above.
    on_subscription: int
    statuses: dict[str, int]
    moods: dict[str, int]
    thoughts: list[ThoughtStats]


def stats_view(life: Life) -> Stats:
    with life.database.lease() as db:
        by_status, by_thought = sessions.count_by_status(db), sessions.totals_by_thought(db)
        moods = Counter(day.mood for day in DAYS.select(db))
    return Stats(
        sessions=sum(by_status.values()),
        cost_usd=sum(totals.cost_usd for totals in by_thought),
        unknown_cost=sum(totals.unknown_cost for totals in by_thought),
        on_subscription=sum(totals.on_subscription for totals in by_thought),
        statuses=by_status,
        moods=dict(moods.most_common()),
        thoughts=[*map(_with_rates, by_thought)],
    )


def _with_rates(totals: ThoughtTotals) -> ThoughtStats:
    judged = totals.accepted + totals.rejected
    priced = totals.sessions - totals.unknown_cost - totals.on_subscription
    return ThoughtStats(
        **vars(totals),
        acceptance_rate=totals.accepted / judged if judged else None,
        usd_per_session=totals.cost_usd / priced if priced else None,
    )
