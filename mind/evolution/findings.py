"""Patterns and ruts, reported only when chance is a poor explanation.

Dozens of subjects are looked at every night, so the bar is a Bayes factor, which repeated looks do not wear down.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from math import lgamma, log
from typing import Literal

import polars as pl

from storage.settings.catalog import Catalog

BAYES_FACTOR_NEEDED = 500
# A thought is compared with the first few verdicts on each rival, since evolution soon fills a pool with its best.
VERDICTS_PER_RIVAL = 4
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


def _records(evidence: pl.DataFrame, column: str) -> dict[str, Record]:
    sums = evidence.group_by(column).agg(pl.col("accepted", "rejected").sum()).drop_nulls().sort(column)
    return {name: (accepted, rejected) for name, accepted, rejected in sums.rows()}


def _outliers(
    evidence: pl.DataFrame, column: str, reference: pl.DataFrame | None = None
) -> Iterator[tuple[str, Record, Record]]:
    rivals = _records(evidence if reference is None else reference, column)
    for name, own in _records(evidence, column).items():
        others = [record for rival, record in rivals.items() if rival != name]
        if differ(own, rest := (sum(record[0] for record in others), sum(record[1] for record in others))):
            yield name, own, rest


def find(evidence: pl.DataFrame, catalog: Catalog, today: date) -> list[Finding]:
    return [
        *(Finding("pattern", text) for text in _patterns(evidence, catalog)),
        *(Finding("rut", text) for text in _ruts(evidence, catalog, today)),
    ]


def _patterns(evidence: pl.DataFrame, catalog: Catalog) -> Iterator[str]:
    for (slot,), pool in evidence.sort("slot").group_by("slot", maintain_order=True):
        tries = (
            pool.filter(pl.col("accepted") | pl.col("rejected")).group_by("thought").head(VERDICTS_PER_RIVAL)
        )
        for name, own, rest in _outliers(pool, "thought", tries):
            verb = "pays off" if _rate(own) > _rate(rest) else "misses"
            yield f"{name} {verb}: {_comparison(own, rest, f'when other {slot} thoughts were tried')}."
    for name, own, rest in _outliers(evidence, "woke_as"):
        yield f"On {catalog.mood(name).name} days {_comparison(own, rest, 'on other days')}."
    for name, own, rest in _outliers(evidence.filter(slot="day"), "hour"):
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
    for is_recent, own, rest in _outliers(evidence, "is_recent"):
        if is_recent and _rate(own) < _rate(rest):
            yield f"A slump: in the last {LATELY.days} days {_comparison(own, rest, 'before')}."
