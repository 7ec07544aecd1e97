"""How leads enter the draw."""

from mind.day.odds import Candidate
from mind.life import Life
from storage.db.database import Connection
from storage.settings.config import Slot


def weigh(life: Life, db: Connection, candidates: list[Candidate], slot: Slot, project: str | None) -> None:
    """Comes last, since a red base comes first only if a thought that serves it can still be drawn."""
