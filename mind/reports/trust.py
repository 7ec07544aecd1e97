"""Each category's trust, and what moved it."""

from dataclasses import dataclass

from mind.day import mood
from mind.life import Life
from mind.limits.trust import Standing, standings
from storage.tables.trust import TrustEvent, latest_events


@dataclass(frozen=True)
class Category(Standing):
    events: list[TrustEvent]


@dataclass(frozen=True)
class Trust:
    autonomy: str
    mood: str
    mood_risk: float
    categories: list[Category]


def trust_view(life: Life) -> Trust:
    with life.database.lease() as db:
        mood_id = mood.as_it_stands(life, db).current_mood
        present, events = standings(life, db, mood_id), latest_events(db, per_category=5)
    categories = [
        Category(
            **vars(standing), events=[life.localised(e) for e in events if e.category == standing.category]
        )
        for standing in present
    ]
    return Trust(life.config.autonomy.level, mood_id, life.catalog.mood(mood_id).risk, categories)
