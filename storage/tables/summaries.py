"""Totals and short lists for the dashboard. However large a table grows, little leaves the database."""

from datetime import date, datetime
from typing import TYPE_CHECKING

from storage.db.database import Connection
from storage.db.table import frame, query

if TYPE_CHECKING:
    import polars as pl


def sessions_by_day(db: Connection, since: date) -> "pl.DataFrame":
    """`assumed_usd` is what sessions of unknown cost are counted at."""
    sql = """SELECT day, result, count(*) AS sessions, coalesce(sum(cost_usd) FILTER (NOT notional), 0) AS usd,
                     coalesce(sum(coalesce(input_tokens, 0) + coalesce(output_tokens, 0)), 0)::BIGINT AS tokens,
                     coalesce(sum(cap_usd) FILTER (dispatched AND cost_usd IS NULL), 0) AS assumed_usd
              FROM judged_sessions WHERE day >= ? GROUP BY ALL ORDER BY ALL"""
    return frame(db, sql, since)


def days_lived(db: Connection) -> list[date]:
    """Those that the journal has an entry for, newest first."""
    sql = "SELECT day FROM days UNION SELECT day FROM sessions UNION SELECT day FROM journal_pages ORDER BY 1 DESC"
    return [day for (day,) in query(db, sql)]


def verdicts_by_week(db: Connection, since: date) -> "pl.DataFrame":
    sql = """SELECT date_trunc('week', day)::DATE AS week, count(*) AS judged,
                    count(*) FILTER (verdict = 'accepted') AS accepted
             FROM judged_sessions WHERE verdict IN ('accepted', 'rejected') AND day >= ? GROUP BY 1 ORDER BY 1"""
    return frame(db, sql, since)


def trust_by_day(db: Connection, since: datetime) -> "pl.DataFrame":
    sql = """SELECT max("at") AS "at", category, arg_max(after, id) AS level FROM trust_events WHERE "at" >= ?
             GROUP BY "at"::DATE, category ORDER BY 1"""
    return frame(db, sql, since)


def memories_by_source(db: Connection) -> "pl.DataFrame":
    sql = """SELECT source, if(pinned, 'pinned', if(archived, 'archived', 'active')) AS state, count(*) AS memories
             FROM memories GROUP BY ALL ORDER BY ALL"""
    return frame(db, sql)


def progress_marks(db: Connection) -> tuple[object, ...]:
    """These differ once a session has begun, taken a step or ended, or the inbox has changed."""
    sql = """SELECT (SELECT max(id) FROM sessions),
                    (SELECT list(dispatched ORDER BY id) FROM sessions WHERE status = 'running'),
                    (SELECT max(id) FROM steps), (SELECT max(id) FROM remarks),
                    (SELECT bit_xor(hash(id, status)) FROM reviews)"""
    return tuple(query(db, sql)[0])
