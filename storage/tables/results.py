"""Sessions that are over, with the human's verdicts, as one frame for analysis."""

from datetime import date
from typing import TYPE_CHECKING

from storage.db.database import Connection
from storage.db.table import frame

if TYPE_CHECKING:
    import polars as pl


def results_since(db: Connection, day: date = date.min) -> "pl.DataFrame":
    """Oldest first. `woke_as` is the morning's mood, and `vetoes` leaves out alarms that the human marked wrong."""
    sql = """SELECT s.id, s.day, slot, thought, s.status, verdict, result, check_result, cost_usd, self_reported, vibe,
                    coalesce(started_at, created_at) AS "at", coalesce(days.mood, s.mood) AS woke_as,
                    agenda_item IS NOT NULL AS is_agenda, self_reported OR duration_seconds IS NOT NULL AS agent_ran,
                    coalesce(vetoes, 0) AS vetoes
             FROM judged_sessions s LEFT JOIN days USING (day) LEFT JOIN (
                 SELECT session, count(*) AS vetoes FROM decisions
                 WHERE enforced AND verdict = 'block' AND mark IS DISTINCT FROM 'wrong' GROUP BY session
             ) d ON d.session = s.id
             WHERE s.day >= ? AND thought IS NOT NULL AND s.status NOT IN ('waiting', 'running', 'skipped')
             ORDER BY "at", s.id"""
    return frame(db, sql, day)
