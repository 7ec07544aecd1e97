"""Patterns and ruts, reported only when chance is a poor explanation.

Dozens of subjects are looked at every night, so the bar is a Bayes factor, which repeated looks do not wear down.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from math import lgamma, log
from typing import Literal

import polars as pl

from storage.catalog import Catalog

BAYES_FACTOR_NEEDED = 300
LATELY = timedelta(days=14)
RUT_SHARE, RUT_PICKS, RUT_POOL = 0.5, 20, 4
RUT_MOODS, RUT_DAYS = 2, 12
Record = tuple[int, int]


@dataclass(frozen=True)
class Finding:
    kind: Literal["pattern", "rut"]
    text: str


def _log_likelihood(accepted: int, rejected: int) -> float:
    return lgamma(accepted + 1) + lgamma(rejected + 1) - lgamma(accepted + rejected + 2)


def differ(one: Record, other: Record) -> bool:
    """Whether two rates of acceptance explain these (accepted, rejected) counts far better than one."""
    together = _log_likelihood(one[0] + other[0], one[1] + other[1])
    return _log_likelihood(*one) + _log_likelihood(*other) - together > log(BAYES_FACTOR_NEEDED)


def _rate(record: Record) -> float:
    return record[0] / sum(record)


def _comparison(own: Record, rest: Record, rest_name: str) -> str:
    return f"you accepted {own[0]} of {sum(own)} ({_rate(own):.0%}), against {_rate(rest):.0%} {rest_name}"


def _standing_out(evidence: pl.DataFrame, column: str) -> Iterator[tuple[str, Record, Record]]:
    rows = (
        evidence.group_by(column).agg(pl.col("accepted", "rejected").sum()).drop_nulls().sort(column).rows()
    )
    total = sum(row[1] for row in rows), sum(row[2] for row in rows)
    for name, accepted, rejected in rows:
        if differ((accepted, rejected), rest := (total[0] - accepted, total[1] - rejected)):
            yield name, (accepted, rejected), rest


def find(evidence: pl.DataFrame, catalog: Catalog, today: date) -> list[Finding]:
    return [
        *(Finding("pattern", text) for text in _patterns(evidence, catalog)),
        *(Finding("rut", text) for text in _ruts(evidence, catalog, today)),
    ]


def _patterns(evidence: pl.DataFrame, catalog: Catalog) -> Iterator[str]:
    for (slot,), pool in evidence.sort("slot").group_by("slot", maintain_order=True):
        for name, own, rest in _standing_out(pool, "thought"):
            verb = "pays off" if _rate(own) > _rate(rest) else "misses"
            yield f"{name} {verb}: {_comparison(own, rest, f'for other {slot} thoughts')}."
    for name, own, rest in _standing_out(evidence, "woke_as"):
        yield f"On {catalog.mood(name).name} days {_comparison(own, rest, 'on other days')}."
    for name, own, rest in _standing_out(evidence.filter(slot="day"), "hour"):
        yield f"Of {name} pop-ins {_comparison(own, rest, 'at other hours')}."


def _ruts(evidence: pl.DataFrame, catalog: Catalog, today: date) -> Iterator[str]:
    evidence = evidence.with_columns(is_recent=pl.col("day") > today - LATELY)
    recent = evidence.filter("is_recent")
    for (slot,), picks in recent.sort("slot").group_by("slot", maintain_order=True):
        pool = sum(thought.enabled and slot in thought.slots for thought in catalog.thoughts.values())
        name, count = picks["thought"].value_counts(sort=True).row(0)
        if pool >= RUT_POOL and len(picks) >= RUT_PICKS and count > RUT_SHARE * len(picks):
            yield f"{name} took {count} of the {len(picks)} {slot} sessions of the last {LATELY.days} days."
    moods = sorted(recent["woke_as"].drop_nulls().unique())
    has_others = sum(mood.enabled and mood.weight > 0 for mood in catalog.moods.values()) > 2 * RUT_MOODS
    if has_others and recent["day"].n_unique() >= RUT_DAYS and 0 < len(moods) <= RUT_MOODS:
        yield f"It has only been {' or '.join(catalog.mood(m).name for m in moods)} for {LATELY.days} days."
    for is_recent, own, rest in _standing_out(evidence, "is_recent"):
        if is_recent and _rate(own) < _rate(rest):
            yield f"A slump: in the last {LATELY.days} days {_comparison(own, rest, 'before')}."
