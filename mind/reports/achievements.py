"""Achievements and streaks. Each is defined as data: which sessions count, how they are counted, and a goal."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from itertools import groupby

import polars as pl

from mind.calendar import ONE_DAY
from mind.life import Life
from storage.settings.achievements import Achievement, Qualifying, load_achievements
from storage.tables.awards import AWARDS
from storage.tables.results import results_since

# Work that waits in review does not count yet, since the human may turn it down.
_WENT_WELL = pl.col("result").is_in(["accepted", "done", "self-reported"]) & pl.col("verdict").ne_missing(
    "pending"
)


@dataclass(frozen=True)
class Progress:
    id: str
    name: str
    emoji: str
    description: str
    tier: str
    goal: int
    best: int
    streak: int | None
    earned_at: datetime | None


def _qualifies(where: Qualifying) -> pl.Expr:
    wanted = where.model_dump(exclude_none=True)
    return pl.all_horizontal(_WENT_WELL, *(pl.col(name).eq_missing(value) for name, value in wanted.items()))


def _runs(flags: Iterable[bool]) -> tuple[int, int]:
    """The longest run of true, and the one that is still going."""
    lengths = [flag * len(list(run)) for flag, run in groupby(flags)] or [0]
    return max(lengths), lengths[-1]


def progress(achievement: Achievement, results: pl.DataFrame, today: date) -> tuple[int, int | None]:
    """The best count so far, and for a streak its present length."""
    counted = results.filter(_qualifies(achievement.where))
    match achievement.count:
        case "sessions":
            return len(counted), None
        case "in-one-day":
            return max(counted["day"].value_counts()["count"], default=0), None
        case "different-moods" | "different-thoughts":
            return counted[achievement.count[len("different-") : -1]].drop_nulls().n_unique(), None
        case "in-a-row":
            # A session that still waits for the verdict that it needs neither extends a streak nor ends it.
            is_open = pl.col("verdict").is_null() | (pl.col("verdict") == "pending")
            known = results.filter(
                ~is_open if achievement.where.verdict else pl.col("verdict").ne_missing("pending")
            )
            return _runs(known.with_columns(counts=_qualifies(achievement.where))["counts"])
        case "days-in-a-row":
            days = set(counted["day"])
            # Today is not over, so it cannot have broken the streak yet.
            first, last = min(days, default=today), today if today in days else today - ONE_DAY
            return _runs(first + offset * ONE_DAY in days for offset in range((last - first).days + 1))


def achievements_view(life: Life) -> list[Progress]:
    """Every achievement with its progress. `earned_at` is None until it has been awarded."""
    definitions = {name: entry for name, entry in load_achievements(life.home).items() if entry.enabled}
    with life.database.lease() as db:
        results = results_since(db)
        earned = {entry.id: entry for entry in AWARDS.select(db, "ORDER BY earned_at")}
    kinds = {name: thought.kind for name, thought in life.catalog.thoughts.items()}
    results = results.with_columns(
        kind=pl.col("thought").replace_strict(kinds, default=None, return_dtype=pl.String),
        mood="woke_as",
        check="check_result",
        agenda="is_agenda",
    )
    counts = {name: progress(entry, results, life.today()) for name, entry in definitions.items()}
    kept = {
        name: Achievement(name=entry.name, description=entry.description)
        for name, entry in earned.items()
        if name not in definitions
    }
    return [
        Progress(
            name,
            entry.name,
            entry.emoji,
            entry.description,
            entry.tier,
            entry.goal,
            *counts.get(name, (entry.goal, None)),
            life.local(earned[name].earned_at) if name in earned else None,
        )
        for name, entry in (definitions | kept).items()
    ]
