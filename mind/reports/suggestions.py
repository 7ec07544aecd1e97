"""What might be worth doing next: from the agenda, from what has worked, and from the mood."""

from mind.day import mood
from mind.day.odds import explained
from mind.day.thoughts import next_odds
from mind.life import Life
from mind.reports.views import SLOTS, View, record_view
from storage.tables import memories
from storage.tables.agenda import AGENDA, live_items


def agenda_view(life: Life, *, closed_too: bool = False) -> list[View]:
    with life.database.lease() as db:
        items = AGENDA.select(db, "ORDER BY id") if closed_too else live_items(db, life.now())
    expired = {
        item.id
        for item in items
        if item.status == "open" and item.expires_at and item.expires_at <= life.now()
    }
    return [record_view(life, item) | ({"status": "expired"} if item.id in expired else {}) for item in items]


def suggest(life: Life) -> list[View]:
    with life.database.lease() as db:
        day = mood.todays(life, db)
        items = [item for item in live_items(db, life.now()) if item.status == "open"]
        working = [
            memory
            for memory in memories.procedures(db)
            if memory.successes > memory.failures and not memory.archived
        ]
        favourites = [
            odds for slot in SLOTS for odds in explained(next_odds(life, db, day, slot))[:1] if odds["chance"]
        ]
    working.sort(key=lambda memory: memory.failures - memory.successes)
    return [
        *({"from": "agenda", "text": item.text} for item in items[:3]),
        *({"from": "what has worked", "text": memory.text} for memory in working[:2]),
        *(
            {"from": f"a {day.current_mood} mood", "text": life.catalog.thoughts[odds["id"]].prompt}
            for odds in favourites
        ),
    ]
