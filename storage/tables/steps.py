"""Each thing that a session did. A row is written before its step begins."""

import json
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
    # The host itself said that the run is billed by the token.
    billed: bool = False


STEPS = Table("steps", Step, written_once=("session", "name", "started_at"))


def of_session(db: Connection, session: int) -> list[Step]:
    return STEPS.select(db, "WHERE session = ? ORDER BY id", session)


def check_output(db: Connection, session: int) -> str:
    """The output of the session's last check."""
    last = STEPS.first(db, "WHERE session = ? AND name = 'check' ORDER BY id DESC", session)
    return last.output if last else ""


def last_on_host(db: Connection, host: str, limit: int) -> list[Step]:
    """Runs of an agent that are over, newest first."""
    return STEPS.select(db, "WHERE host = ? AND result != 'running' ORDER BY id DESC LIMIT ?", host, limit)


def last_with_sign_of_plan(db: Connection, host: str, since: datetime, after_session: int) -> Step | None:
    """The latest run that said it was billed, or showed a subscription's quota."""
    clause = """WHERE host = ? AND started_at > ? AND session > ? AND (billed OR quota::TEXT != '[]')
                ORDER BY id DESC"""
    return STEPS.first(db, clause, host, since, after_session)


def with_quota(
    db: Connection, host: str, since: datetime, after_session: int
) -> list[tuple[list[dict[str, Any]], datetime]]:
    """Each run's readings and when it ended, oldest first."""
    sql = """SELECT quota, ended_at FROM steps
             WHERE host = ? AND ended_at > ? AND session > ? AND quota::TEXT != '[]' ORDER BY id"""
    return [(json.loads(quota), at) for quota, at in query(db, sql, host, since, after_session)]


def present_steps(db: Connection) -> dict[int, str]:
    """By running session, the name of its latest step."""
    sql = """SELECT session, arg_max(name, id) FROM steps
             WHERE session IN (SELECT id FROM sessions WHERE status = 'running') GROUP BY session"""
    return dict(query(db, sql))


def interrupt(db: Connection, session: int, now: datetime) -> None:
    sql = "UPDATE steps SET result = 'interrupted', ended_at = ? WHERE session = ? AND result = 'running'"
    query(db, sql, now, session)
