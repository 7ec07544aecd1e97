"""From evidence to weights.

Each thought has a discounted Beta estimate of how often it pays off, and is ranked by that estimate plus some of its
uncertainty, so that a little-tried thought gets the benefit of the doubt.
"""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import polars as pl

from mind.day.influence import FLOOR
from mind.evolution.evidence import in_words, totals_by
from storage.tables.adaptations import Learned

PRIOR_SESSIONS = 2
OPTIMISM = 0.5
# How strongly a better estimate is preferred, and the evidence in a pool at which half of that applies.
SHARPNESS, HALF_SHARP_AT = 50, 50
LARGEST_SHARE = 1 / 3
# Moods and hours are only shaded, so that every mood keeps its place.
SHADE_LIMITS, SHADE_GAIN, SHADE_PRIOR_SESSIONS = (0.6, 1.5), 2, 20


def thought_weights(evidence: pl.DataFrame, pool: Sequence[str]) -> dict[str, Learned]:
    """They average about 1. A thought that has had no turn keeps its own weight."""
    totals = totals_by(evidence.filter(pl.col("thought").is_in(pool)), "thought")
    records = [(row["good"], row["good"] + row["bad"]) for row in totals.values() if row["good"] + row["bad"]]
    if not records:
        return {name: Learned(weight=1, evidence=in_words(totals.get(name))) for name in pool}
    # Each thought counts once. If the human takes everything, an untried thought is then as promising as a proven one.
    usual = (fmean(good / count for good, count in records) * len(records) + 0.5) / (len(records) + 1)
    amount = sum(count for _, count in records)
    sharpness = SHARPNESS * amount / (amount + HALF_SHARP_AT)
    appeal = {name: math.exp(sharpness * _promise(totals.get(name), usual)) for name in pool}
    shares = _shares(appeal, max(LARGEST_SHARE, 1.5 / len(pool)))
    return {
        name: Learned(
            weight=FLOOR + (1 - FLOOR) * len(pool) * share if name in totals else 1,
            evidence=in_words(totals.get(name)),
        )
        for name, share in shares.items()
    }


def _promise(totals: dict[str, Any] | None, usual: float) -> float:
    good, bad = (totals["good"], totals["bad"]) if totals else (0, 0)
    count = good + bad + PRIOR_SESSIONS
    estimate = (good + PRIOR_SESSIONS * usual) / count
    return estimate + OPTIMISM * math.sqrt(estimate * (1 - estimate) / (count + 1))


def _shares(appeal: dict[str, float], largest: float) -> dict[str, float]:
    """In proportion to appeal, with what the best would take beyond `largest` going to the next best."""
    ranked, shares, left = sorted(appeal, key=lambda name: -appeal[name]), {}, 1.0
    for place, name in enumerate(ranked):
        shares[name] = min(largest, left * appeal[name] / sum(appeal[rival] for rival in ranked[place:]))
        left = max(0, left - shares[name])
    return shares


def shades(evidence: pl.DataFrame, column: str, names: Sequence[str]) -> dict[str, Learned]:
    """By how much better its sessions went than the same thoughts did elsewhere."""
    good, amount = pl.col("good"), pl.col("good") + pl.col("bad")
    expected = (good.sum() / amount.sum()).over("slot", "thought").fill_nan(0)
    totals = totals_by(evidence.with_columns(surplus=good - amount * expected), column, "surplus")
    learned = {}
    for name in names:
        row = totals.get(name)
        edge = row["surplus"] / (row["good"] + row["bad"] + SHADE_PRIOR_SESSIONS) if row else 0
        weight = min(max(math.exp(SHADE_GAIN * edge), SHADE_LIMITS[0]), SHADE_LIMITS[1])
        learned[name] = Learned(weight=weight, evidence=in_words(row))
    return learned
