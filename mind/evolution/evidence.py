"""How much each session counts for and against its thought, and the same in plain words."""

from datetime import date
from typing import Any

import polars as pl

from mind.day.influence import BAND_OF_HOUR, EVIDENCE_WINDOW
from mind.wording import counted

HALF_LIFE_DAYS = 25
# In units of one verdict by the human, which replaces the check, the outcome and the agent's own report.
FAILURE, VETO, CHECK_PASSED, COSTLY, OWN_REPORT = 0.4, 0.3, 0.3, 0.2, 0.05
COSTLY_FROM_MEANS = 2
# All that other projects say of a thought is worth at most this many verdicts. That is halved once the project has
# the second number of its own.
MOST_BORROWED, HALF_BORROWED_AT = 2, 15

_ACCEPTED, _REJECTED = (pl.col("verdict").eq_missing(word) for word in ("accepted", "rejected"))
_UNJUDGED = ~(_ACCEPTED | _REJECTED)
_DONE = pl.col("status") == "done"
_REPORTED = _UNJUDGED & pl.col("self_reported")
# Each signal: when it applies, what it adds (above zero) or takes, and how it reads.
_SIGNALS = {
    "accepted": (_ACCEPTED, 1, "accepted"),
    "rejected": (_REJECTED, -1, "rejected"),
    "passed": (
        _UNJUDGED & _DONE & pl.col("check_result").eq_missing("passed"),
        CHECK_PASSED,
        "passed the check",
    ),
    "failed": (
        _UNJUDGED & pl.col("status").is_in(["failed", "timed-out", "nothing", "blocked"]),
        -FAILURE,
        "failed or came to nothing",
    ),
    "vetoed": (pl.col("vetoes") > 0, -VETO, "had a call blocked"),
    "costly": (
        (pl.col("cost_usd") > COSTLY_FROM_MEANS * pl.col("cost_usd").mean().over("slot")).fill_null(False),
        -COSTLY,
        "cost over twice the usual",
    ),
    "praised": (_REPORTED & (pl.col("vibe") > 0), OWN_REPORT, "went well by its own report"),
    "regretted": (_REPORTED & (pl.col("vibe") < 0), -OWN_REPORT, "went badly by its own report"),
}


def weighed(results: pl.DataFrame, today: date, timezone: str) -> pl.DataFrame:
    """Adds a column for each signal, the `hour` band, and `good` and `bad`, which fade with age.

    Agenda items are the human's own choice, and an agent that never started says nothing about its thought.
    """
    age = (pl.lit(today) - pl.col("day")).dt.total_days().clip(0)
    fading = pl.lit(0.5).pow(age / HALF_LIFE_DAYS)
    worth = {name: signal[1] for name, signal in _SIGNALS.items()}
    local_hour = pl.col("at").dt.convert_time_zone(timezone).dt.hour()
    return (
        results.filter(pl.col("agent_ran"), ~pl.col("is_agenda"))
        .with_columns(**{name: signal[0] for name, signal in _SIGNALS.items()})
        .with_columns(
            good=fading * pl.sum_horizontal(pl.col(name) * w for name, w in worth.items() if w > 0),
            bad=fading * pl.sum_horizontal(pl.col(name) * -w for name, w in worth.items() if w < 0),
            hour=local_hour.replace_strict(BAND_OF_HOUR, return_dtype=pl.String),
        )
    )


def for_project(evidence: pl.DataFrame, project: str | None) -> pl.DataFrame:
    """Marks the sessions of other projects as `borrowed`, and discounts them. Those of no project count in full."""
    if project is None:
        return evidence.with_columns(borrowed=False)
    amount = pl.col("good") + pl.col("bad")
    borrowed, is_own = (pl.col("project") != project).fill_null(False), pl.col("project").eq_missing(project)
    share = MOST_BORROWED / (MOST_BORROWED + (amount * borrowed).sum().over("thought"))
    share *= HALF_BORROWED_AT / (HALF_BORROWED_AT + (amount * is_own).sum())
    return evidence.with_columns(
        pl.col("good", "bad") * pl.when(borrowed).then(share).otherwise(1), borrowed=borrowed
    )


def totals_by(evidence: pl.DataFrame, column: str, *more: str) -> dict[str, dict[str, Any]]:
    sums = evidence.group_by(column, maintain_order=True).agg(
        pl.len(), pl.col("good", "bad", *_SIGNALS, *more).sum()
    )
    return {row[column]: row for row in sums.iter_rows(named=True)}


def in_words(totals: dict[str, Any] | None) -> str:
    if totals is None:
        return f"not tried in the last {EVIDENCE_WINDOW.days} days"
    facts = [f"{totals[name]} {signal[2]}" for name, signal in _SIGNALS.items() if totals[name]]
    return f"of {counted(totals['len'], 'session')}, {', '.join(facts) or 'none has a verdict yet'}"
