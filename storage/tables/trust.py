"""Every change of trust, with its cause. A category's level is its latest event."""

from dataclasses import dataclass
from datetime import datetime

from storage.db.database import Connection
from storage.db.table import Table


@dataclass(frozen=True)
class TrustEvent:
    id: int
    at: datetime
    category: str
    before: float
    after: float
    cause: str


TRUST_EVENTS = Table("trust_events", TrustEvent)


def latest_events(db: Connection, per_category: int) -> list[TrustEvent]:
    """Oldest first."""
    clause = "QUALIFY row_number() OVER (PARTITION BY category ORDER BY id DESC) <= ? ORDER BY id"
    return TRUST_EVENTS.select(db, clause, per_category)
