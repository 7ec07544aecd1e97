"""Totals and short lists for the dashboard. However large a table grows, little leaves the database."""

from datetime import date, datetime
from typing import TYPE_CHECKING

from storage.db.database import Connection
from storage.db.table import frame

if TYPE_CHECKING:
    import polars as pl


def sessions_by_day(db: Connection, since: date) -> "pl.DataFrame":
    """`assumed_usd` is what sessions of unknown cost are counted at."""
    sql = """SELECT day, result, count(*) AS sessions, coalesce(sum(cost_usd) FILTER (NOT notional), 0) AS usd,
                     coalesce(sum(coalesce(input_tokens, 0) + coalesce(output_tokens, 0)), 0)::BIGINT AS tokens,
                     coalesce(sum(cap_usd) FILTER (dispatched AND cost_usd IS NULL), 0) AS assumed_usd
              FROM judged_sessions WHERE day >= ? GROUP BY ALL ORDER BY ALL"""
    return frame(db, sql, since)


def session_list(db: Connection, since: date, limit: int) -> "pl.DataFrame":
    """Newest first."""
    sql = """SELECT id, coalesce(started_at, planned_at, created_at) AS "at", slot, mood, thought, result,
                     if(notional, NULL, cost_usd) AS cost_usd,
                     left(if(status = 'done', summary, reason), 300) AS note, flow_run
              FROM judged_sessions WHERE day >= ? ORDER BY id DESC LIMIT ?"""
    return frame(db, sql, since, limit)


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
