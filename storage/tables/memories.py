"""The three stores of memory. DuckDB is the truth; the search index is derived from it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from storage.db.database import Connection
from storage.db.table import Table, query
from storage.files import write_atomically
from storage.home import Home

Store = Literal["episodic", "semantic", "procedural"]
STORES: tuple[Store, ...] = ("episodic", "semantic", "procedural")


@dataclass
class Memory:
    """Its text never changes. `strength` multiplies its stability, and 0 in a link to another memory means none."""

    id: int
    store: Store
    text: str
    source: str
    at: datetime
    importance: float = 0.5
    project: str = ""
    thread: str = ""
    author: str = ""
    ref: str | None = None
    pinned: bool = False
    strength: float = 1
    recalled_at: datetime | None = None
    archived: bool = False
    merged_into: int = 0
    replaced_by: int = 0
    cites: list[int] = field(default_factory=list)
    successes: int = 0
    failures: int = 0


MEMORIES = Table("memories", Memory)
_GIVEN = dict.fromkeys(("store", "text", "source", "project", "thread", "author", "ref"), "VARCHAR")
_GIVEN |= {"at": "TIMESTAMPTZ", "importance": "DOUBLE", "pinned": "BOOLEAN"}


def announce_change(home: Home) -> None:
    """Tells processes that hold memories in arrays to read them again. Call it inside the lease that changes them."""
    write_atomically(home.runtime_file("memories.version"), os.urandom(8).hex(), durable=False)


def version(home: Home) -> bytes:
    try:
        with open(home.path("run", "memories.version"), "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""


def insert(db: Connection, memories: Sequence[Memory]) -> list[int]:
    """Returns the ids that they were given."""
    rows = [
        {name: getattr(memory, name) for name in _GIVEN} | {"at": memory.at.isoformat()}
        for memory in memories
    ]
    sql = """INSERT INTO memories BY NAME SELECT * REPLACE (timezone('UTC', "at") AS "at")
             FROM (SELECT unnest(from_json(?, ?), recursive := true)) RETURNING id"""
    return [row[0] for row in query(db, sql, rows, [_GIVEN])]


def set_links(db: Connection, column: Literal["merged_into", "replaced_by"], targets: dict[int, int]) -> None:
    sql = f"""UPDATE memories SET {column} = link[2], archived = true
              FROM (SELECT unnest(from_json(?, '[["INTEGER"]]')) AS link) WHERE id = link[1]"""
    query(db, sql, [list(pair) for pair in targets.items()])


def archive(db: Connection, ids: list[int]) -> None:
    query(
        db,
        "UPDATE memories SET archived = true WHERE id IN (SELECT unnest(from_json(?, '[\"INTEGER\"]')))",
        ids,
    )


def copies_of(db: Connection, memory: Memory) -> list[Memory]:
    """Itself, and every other with the same text in the same project."""
    return MEMORIES.select(db, "WHERE lower(text) = lower(?) AND project = ?", memory.text, memory.project)


def delete(db: Connection, memory: Memory) -> int:
    """With its copies, and any summary that quotes it. A summary takes what it sums up. Returns how many went."""
    doomed = {copy.id: copy for copy in copies_of(db, memory)}
    if memory.source == "consolidation":
        doomed |= {member.id: member for member in MEMORIES.select(db, "WHERE merged_into = ?", memory.id)}
    for keeper in {copy.merged_into for copy in doomed.values()} - doomed.keys():
        doomed |= {
            summary.id: summary
            for summary in MEMORIES.select(db, "WHERE id = ? AND source = 'consolidation'", keeper)
        }
    listed = "IN (SELECT unnest(from_json($1, '[\"INTEGER\"]')))"
    query(db, f"DELETE FROM memories WHERE id {listed}", [*doomed])
    # What it had replaced or absorbed stands by itself again, until the next consolidation.
    for link in ("merged_into", "replaced_by"):
        query(db, f"UPDATE memories SET {link} = 0, archived = false WHERE {link} {listed}", [*doomed])
    return len(doomed)


def after(db: Connection, memory_id: int, limit: int) -> list[Memory]:
    return MEMORIES.select(db, "WHERE id > ? ORDER BY id LIMIT ?", memory_id, limit)


def newest(db: Connection, limit: int) -> list[Memory]:
    """Oldest first."""
    return MEMORIES.select(db, "ORDER BY id DESC LIMIT ?", limit)[::-1]


def pinned(db: Connection, project: str) -> list[Memory]:
    return MEMORIES.select(db, "WHERE pinned AND project IN ('', ?) ORDER BY id", project)


def foremost(db: Connection, store: Store | None, limit: int) -> list[Memory]:
    """The pinned, and then the newest of each store in turn."""
    clause = """WHERE id IN (SELECT id FROM memories WHERE NOT archived AND store = coalesce(?, store)
                             ORDER BY NOT pinned, row_number() OVER (PARTITION BY store, pinned ORDER BY id DESC), id
                             LIMIT ?) ORDER BY NOT pinned, id DESC"""
    return MEMORIES.select(db, clause, store, limit)


def with_ids(db: Connection, ids: list[int]) -> list[Memory]:
    """In the order given."""
    return [memory for number in ids if (memory := MEMORIES.get(db, number))]


def lessons_in_thread(db: Connection, thread: str, limit: int) -> list[Memory]:
    """The human's verdicts and the procedures about one thought in one project, newest first."""
    clause = "WHERE thread = ? AND (source = 'review' OR store = 'procedural') AND NOT archived"
    return MEMORIES.select(db, f"{clause} ORDER BY importance DESC, id DESC LIMIT ?", thread, limit)


def procedures(db: Connection) -> list[Memory]:
    return MEMORIES.select(db, "WHERE store = 'procedural' AND source = 'consolidation' AND replaced_by = 0")


def columns(db: Connection) -> dict[str, Any]:
    """What ranking needs of every memory, as arrays in order of id."""
    sql = """SELECT id, list_position(['episodic', 'semantic', 'procedural'], store) - 1 AS store,
                    epoch("at") AS "at", epoch(coalesce(recalled_at, "at")) AS fresh_at, importance, strength,
                    pinned, archived, merged_into, replaced_by, hash(project) AS project, hash(author) AS author,
                    if(thread = '' OR source != 'import', 0, hash(thread)) AS thread
             FROM memories ORDER BY id"""
    return dict(db.execute(sql).fetchnumpy())


def name_codes(db: Connection, column: Literal["project", "author"]) -> dict[str, int]:
    return dict(query(db, f"SELECT DISTINCT {column}, hash({column}) FROM memories"))


def imported_keys(db: Connection, project: str) -> list[tuple[Any, ...]]:
    sql = """SELECT text, ref, thread, author, "at" FROM memories WHERE source = 'import' AND project = ?"""
    return query(db, sql, project)


def supersede_procedure(db: Connection, thread: str, newest: int) -> None:
    """Its earlier versions fold into it, so that a search shows one."""
    sql = """UPDATE memories SET merged_into = $2, replaced_by = $2, archived = true
             WHERE store = 'procedural' AND source = 'consolidation' AND thread = $1 AND id != $2"""
    query(db, sql, thread, newest)


def retract(db: Connection, thread: str, opening: str) -> bool:
    """Deletes the latest verdict in that thread that starts with these words. Whether there was one."""
    clause = "WHERE source = 'review' AND thread = ? AND starts_with(text, ?) ORDER BY id DESC"
    if memory := MEMORIES.first(db, clause, thread, opening):
        delete(db, memory)
    return memory is not None
