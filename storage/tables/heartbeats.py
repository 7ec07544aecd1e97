"""The light and the machine's readings over time, and when each nightly flow last finished."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from storage.db.database import Connection
from storage.db.table import Table

HEARTBEAT_EVERY = timedelta(minutes=5)
# The flows whose last finish is recorded.
CONSOLIDATION, EVOLUTION = "consolidation", "evolution"


@dataclass(frozen=True)
class Heartbeat:
    at: datetime
    light: str
    load: float
    free_gb: float
    battery: float | None
    celsius: float | None


@dataclass(frozen=True)
class FlowFinish:
    flow: str
    finished_at: datetime


HEARTBEATS = Table("heartbeats", Heartbeat)
FLOW_FINISHES = Table("flow_finishes", FlowFinish)


def between(db: Connection, after: datetime, until: datetime) -> list[Heartbeat]:
    return HEARTBEATS.select(db, 'WHERE "at" > ? AND "at" <= ? ORDER BY "at"', after, until)


def last_before(db: Connection, moment: datetime) -> Heartbeat | None:
    return HEARTBEATS.first(db, 'WHERE "at" <= ? ORDER BY "at" DESC', moment)
