"""Sessions that are over, with the human's verdicts: what evolution and the draw go by."""

from datetime import date, datetime
from typing import TYPE_CHECKING

from storage.db.database import Connection
from storage.db.table import frame, query
from storage.settings.agent import Slot

if TYPE_CHECKING:
    import polars as pl


def results_since(db: Connection, day: date = date.min) -> "pl.DataFrame":
    """Oldest first. `woke_as` is the morning's mood, and `vetoes` leaves out alarms that the human marked wrong."""
    sql = """SELECT s.id, s.day, slot, thought, project, s.status, verdict, result, check_result, cost_usd,
                    self_reported, vibe, coalesce(started_at, created_at) AS "at",
                    coalesce(days.mood, s.mood) AS woke_as,
                    agenda_item IS NOT NULL AS is_agenda, self_reported OR duration_seconds IS NOT NULL AS agent_ran,
                    coalesce(vetoes, 0) AS vetoes
             FROM judged_sessions s LEFT JOIN days USING (day) LEFT JOIN (
                 SELECT session, count(*) AS vetoes FROM decisions
                 WHERE enforced AND verdict = 'block' AND mark IS DISTINCT FROM 'wrong' GROUP BY session
             ) d ON d.session = s.id
             WHERE s.day >= ? AND thought IS NOT NULL AND s.status NOT IN ('waiting', 'running', 'skipped')
             ORDER BY "at", s.id"""
    return frame(db, sql, day)


def recent_draws(db: Connection, slot: Slot, project: str | None, limit: int) -> list[str]:
    """The thoughts that the dice chose in that project or in none, newest first."""
    sql = """SELECT thought FROM sessions
             WHERE slot = ? AND (project IS NULL OR project = ?) AND odds::TEXT != '[]' AND status != 'skipped'
             ORDER BY id DESC LIMIT ?"""
    return [thought for (thought,) in query(db, sql, slot, project, limit)]


def rejections_since(db: Connection, project: str | None, moment: datetime) -> dict[str, int]:
    """For each thought whose latest verdict since then was a rejection, the id of that work."""
    sql = """SELECT thought, id, status FROM full_reviews JOIN full_work USING (id)
             WHERE decided_at > ? AND status IN ('accepted', 'rejected', 'reverted') AND agenda_item IS NULL
             AND (project IS NULL OR project = ?) ORDER BY decided_at, id"""
    last = {thought: (work, status) for thought, work, status in query(db, sql, moment, project)}
    return {thought: work for thought, (work, status) in last.items() if status != "accepted"}
