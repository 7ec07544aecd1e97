"""From evidence to weights.

Each thought has a discounted Beta estimate of how often it pays off, and is ranked by that estimate plus some of its
uncertainty, so that a little-tried thought gets the benefit of the doubt. The estimate starts from how the other
thoughts of its kind have done.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from mind.day.influence import FLOOR
from mind.evolution.evidence import in_words, totals_by
from mind.evolution.reasons import Estimate

PRIOR_SESSIONS = 2
# A kind has to outweigh this many ordinary thoughts, since a taste for one thought may say nothing of its kin.
KIND_PRIOR_THOUGHTS = 3
# A thought that has had no turn moves with its kind, and no further than this, so that it gets one.
UNTRIED_LIMITS, KIND_GAIN = (0.5, 1.5), 6
OPTIMISM = 0.5
# How strongly a better estimate is preferred, and the evidence in a pool at which half of that applies.
SHARPNESS, HALF_SHARP_AT = 50, 15
LARGEST_SHARE = 1 / 3
# Moods and hours get only small weights, so that every mood keeps its place.
CONTEXT_LIMITS, CONTEXT_GAIN, CONTEXT_PRIOR_SESSIONS = (0.6, 1.5), 2, 20


class Record(NamedTuple):
    good: float = 0
    amount: float = 0


def thought_weights(
    evidence: pl.DataFrame, pool: Sequence[str], kinds: Mapping[str, str]
) -> dict[str, Estimate]:
    """The pool's weights, averaging about 1. `kinds` also has thoughts outside the pool, which count for their kind."""
    evidence = evidence.filter(pl.col("thought").is_in([*kinds]))
    records = {
        name: Record(row["good"], row["good"] + row["bad"])
        for name, row in totals_by(evidence, "thought").items()
    }
    # If the human takes everything, an untried thought is as promising as a proven one.
    usual = _mean_rate(records.values(), 0.5, 1)
    expected = {
        name: _mean_rate(
            (record for kin, record in records.items() if kin != name and kinds[kin] == kinds[name]),
            usual,
            KIND_PRIOR_THOUGHTS,
        )
        for name in pool
    }
    amount = sum(record.amount for record in records.values())
    sharpness = SHARPNESS * amount / (amount + HALF_SHARP_AT)
    appeal = {
        name: math.exp(sharpness * _upper_bound(records.get(name, Record()), expected[name])) for name in pool
    }
    own, borrowed = (totals_by(evidence.filter(borrowed=flag), "thought") for flag in (False, True))
    learned = {}
    for name, share in _shares(appeal, max(LARGEST_SHARE, 1.5 / max(1, len(pool)))).items():
        edge, words = expected[name] - usual, [in_words(own.get(name))]
        if name in borrowed:
            words = [f"here, {words[0]}", f"in other projects, {in_words(borrowed[name])}"]
        weight = FLOOR + (1 - FLOOR) * len(pool) * share
        if name not in records:
            weight = _clamp(UNTRIED_LIMITS, math.exp(KIND_GAIN * edge))
        elif name not in own:
            # What other projects say must not keep it from ever being tried in this one.
            weight = max(weight, UNTRIED_LIMITS[0] ** (1 + records[name].amount))
        good, tried = records.get(name, Record())
        lead = (2 * good - tried) / (tried + PRIOR_SESSIONS)
        learned[name] = Estimate(round(weight, 3), "; ".join(words), kind=kinds[name], own=lead, kin=edge)
    return learned


def _mean_rate(records: Iterable[Record], prior: float, prior_thoughts: float) -> float:
    """The mean success rate of some thoughts. Each counts at most once, however often it was drawn."""
    good, count = prior * prior_thoughts, prior_thoughts
    for record in records:
        good += record.good / (record.amount + PRIOR_SESSIONS)
        count += record.amount / (record.amount + PRIOR_SESSIONS)
    return good / count


def _upper_bound(record: Record, expected: float) -> float:
    count = record.amount + PRIOR_SESSIONS
    estimate = (record.good + PRIOR_SESSIONS * expected) / count
    return estimate + OPTIMISM * math.sqrt(estimate * (1 - estimate) / (count + 1))


def _clamp(limits: tuple[float, float], weight: float) -> float:
    return min(max(weight, limits[0]), limits[1])


def _shares(appeal: dict[str, float], largest: float) -> dict[str, float]:
    """Shares in proportion to appeal and capped at `largest`, with any excess going to the next best."""
    ranked, shares, left = sorted(appeal, key=lambda name: -appeal[name]), {}, 1.0
    for place, name in enumerate(ranked):
        shares[name] = min(largest, left * appeal[name] / sum(appeal[rival] for rival in ranked[place:]))
        left = max(0, left - shares[name])
    return shares


def context_weights(
    evidence: pl.DataFrame, column: str, names: Sequence[str], rivals: str
) -> dict[str, Estimate]:
    """Small weights for moods or hours, by how much better their sessions went than the same thoughts elsewhere."""
    good, amount = pl.col("good"), pl.col("good") + pl.col("bad")
    expected = (good.sum() / amount.sum()).over("slot", "thought").fill_nan(0)
    totals = totals_by(evidence.with_columns(surplus=good - amount * expected), column, "surplus")
    learned = {}
    for name in names:
        row = totals.get(name)
        edge = row["surplus"] / (row["good"] + row["bad"] + CONTEXT_PRIOR_SESSIONS) if row else 0
        weight = _clamp(CONTEXT_LIMITS, math.exp(CONTEXT_GAIN * edge))
        learned[name] = Estimate(round(weight, 3), in_words(row), rivals)
    return learned
