"""How learned weights enter the draws. Quick commands load this, so it does without polars."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta

from mind.day.odds import Candidate
from mind.life import Life
from storage.db.database import Connection
from storage.tables import adaptations
from storage.tables.adaptations import Area, Learned
from storage.tables.days import moods_before

EVIDENCE_WINDOW = timedelta(days=120)
# However badly a thought has done, it keeps this much of its weight, and so gets another chance.
FLOOR = 0.03
MOST_OF_RECENT_DRAWS, RECENT_DRAWS = 7, 20
# With fewer thoughts than this, some thought has to take a third of the picks.
SMALLEST_POOL_THAT_RESTS = 4
# For this long after a rejection, a thought weighs at most this share of the likeliest other one.
REJECTION_COUNTS_FOR, SHARE_OF_LIKELIEST = timedelta(days=7), 0.8
MOOD_MISSED_AFTER_DAYS, MOOD_MEMORY_DAYS = 21, 49
HOUR_BANDS = {"morning": range(4, 12), "afternoon": range(12, 17), "evening": [*range(17, 24), *range(4)]}
BAND_OF_HOUR = {hour: band for band, hours in HOUR_BANDS.items() for hour in hours}


def weights_in(life: Life, db: Connection, area: Area, project: str | None = None) -> dict[str, Learned]:
    adaptation = adaptations.in_force(db) if life.config.evolution.mode != "off" else None
    return adaptations.weights_for(adaptation.weights, area, project) if adaptation else {}


def apply(candidates: list[Candidate], learned: dict[str, Learned]) -> None:
    for candidate in candidates:
        if entry := learned.get(candidate.id):
            candidate.weigh("learned", entry["weight"], entry["evidence"])


def rest_favourites(
    candidates: list[Candidate], learned: dict[str, Learned], recent_draws: Sequence[str]
) -> None:
    """Drops a favourite to the floor weight once it has had its share of the recent draws."""
    for candidate in candidates:
        entry, draws = learned.get(candidate.id), recent_draws.count(candidate.id)
        if entry and entry["weight"] > 1 and draws >= MOST_OF_RECENT_DRAWS:
            candidate.weigh(
                "resting", FLOOR / entry["weight"], f"it had {draws} of the last {len(recent_draws)} draws"
            )


def hold_back_rejected(
    candidates: list[Candidate], rejected: Mapping[str, int], final_weights: Mapping[str, float]
) -> None:
    """Caps a thought that was just rejected below the likeliest other one, without waiting for evolution."""
    rivals = (weight for name, weight in final_weights.items() if name not in rejected)
    most = SHARE_OF_LIKELIEST * max(rivals, default=0)
    for candidate in candidates:
        if candidate.id in rejected and (weight := final_weights[candidate.id]) > most > 0:
            note = f"you turned down work {rejected[candidate.id]}, so another thought comes first"
            candidate.weigh("rejected", most / weight, note)


def favour_absent_moods(life: Life, db: Connection, candidates: list[Candidate], day: date) -> None:
    """Doubles the weight of a long-absent mood each week, since evolution can only judge a mood that occurs."""
    if life.config.evolution.mode == "off":
        return
    earlier = moods_before(db, day, MOOD_MEMORY_DAYS)
    for candidate in candidates:
        if (away := [*earlier, candidate.id].index(candidate.id)) >= MOOD_MISSED_AFTER_DAYS:
            multiplier = round(2 ** (1 + (away - MOOD_MISSED_AFTER_DAYS) / 7), 2)
            candidate.weigh("missed", multiplier, f"its absence from the last {away} mornings")
