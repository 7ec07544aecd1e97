"""Deletes records that have outlived their use, and gives the space back."""

import os
from datetime import date, datetime

from storage.db.database import Connection, Database, attach, building, connect
from storage.db.table import query

# DuckDB fills freed blocks again, so the file is rewritten only when it is mostly waste.
WASTE_WORTH_A_REWRITE = 0.5
SMALL_ENOUGH_BYTES = 16_000_000
_IN_THE_HOME = "database_name = current_database()"


def drop_decisions(db: Connection, before: datetime, vetoes_count_from: date) -> int:
    """Keeps what the human marked, what an open review shows, what evolution counts, and each host's last call."""
    sql = """WITH open_reviews AS (
                 SELECT session, folder FROM full_reviews WHERE status = 'pending'
                 OR (NOT settled AND (kind, status) IN (('work', 'rejected'), ('request', 'accepted')))
             )
             DELETE FROM decisions d WHERE d."at" < ? AND mark IS NULL
             AND NOT EXISTS (
                 SELECT 1 FROM sessions s WHERE s.id = d.session AND (
                     s.status = 'running' OR s.id IN (SELECT session FROM open_reviews)
                     OR s.folder IN (SELECT folder FROM open_reviews)))
             AND NOT (enforced AND verdict = 'block'
                      AND EXISTS (SELECT 1 FROM sessions s WHERE s.id = d.session AND s.day >= ?))
             AND d.id NOT IN (SELECT arg_max(id, "at") FROM decisions GROUP BY host)"""
    return int(query(db, sql, before, vetoes_count_from)[0][0])


def drop_logs(db: Connection, before: datetime) -> int:
    statements = (
        "DELETE FROM outbox WHERE if(refused_by = '', sent_at, not_before) < ?",
        'DELETE FROM heartbeats WHERE "at" < ?',
    )
    return sum(query(db, sql, before)[0][0] for sql in statements)


def is_mostly_waste(database: Database) -> bool:
    """Free blocks are waste, and so are deleted rows in blocks that still hold others."""
    with database.lease() as db:
        [(used,)] = query(
            db, f"SELECT used_blocks * block_size FROM pragma_database_size() WHERE {_IN_THE_HOME}"
        )
        [(stored,)] = query(db, "SELECT estimated_size FROM duckdb_tables() WHERE table_name = 'decisions'")
        [(alive,)] = query(db, "SELECT count(*) FROM decisions")
    size = os.path.getsize(database.home.database)
    useful = used * (alive / stored if stored else 1)
    return bool(size > SMALL_ENOUGH_BYTES and useful < size * (1 - WASTE_WORTH_A_REWRITE))


def rewrite(database: Database) -> None:
    """DuckDB's VACUUM frees nothing, so this copies every row to a new file."""
    home = database.home
    with database.locked(), building(home) as draft, connect(home.database) as connection:
        attach(connection, draft, "rewritten")
        connection.execute("CHECKPOINT; COPY FROM DATABASE intrusive TO rewritten; DETACH rewritten")
