"""Each thing that a session did. A row is written before its step begins."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from storage.db.database import Connection
from storage.db.table import Table, query

Role = Literal["build", "repair", "opinion"]
Result = Literal["running", "done", "passed", "failed", "timed-out", "interrupted"]


@dataclass
class Step:
    id: int
    session: int
    name: str
    started_at: datetime
    ended_at: datetime | None = None
    result: Result = "running"
    output: str = ""
    # What it was given: an agent's prompt, or a shell line.
    prompt: str = ""
    # The rest is for a step that an agent took. A cost of None is unknown.
    role: Role | None = None
    host: str | None = None
    cost_usd: float | None = 0.0
    input_tokens: int | None = None
    output_tokens: int | None = None
    # It ran on a subscription, so its cost is a list price that nobody pays.
    notional: bool = False
    # The kind of refusal that the provider ended it with, and when that host is worth trying again.
    refusal: str | None = None
    retry_at: datetime | None = None
    # The last reading of each of the subscription's windows: name, used, and resets_at in seconds since 1970.
    quota: list[dict[str, Any]] = field(default_factory=list)


STEPS = Table("steps", Step, written_once=("session", "name", "started_at"))


def of_session(db: Connection, session: int) -> list[Step]:
    return STEPS.select(db, "WHERE session = ? ORDER BY id", session)


def present_steps(db: Connection) -> dict[int, str]:
    """By running session, the name of its latest step."""
    sql = """SELECT session, arg_max(name, id) FROM steps
             WHERE session IN (SELECT id FROM sessions WHERE status = 'running') GROUP BY session"""
    return dict(query(db, sql))


def interrupt(db: Connection, session: int, now: datetime) -> None:
    sql = "UPDATE steps SET result = 'interrupted', ended_at = ? WHERE session = ? AND result = 'running'"
    query(db, sql, now, session)
