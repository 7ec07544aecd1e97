"""The three stores of memory. DuckDB is the truth; the search index is derived from it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from storage.db.database import Connection
from storage.db.search import Search, Where
from storage.db.table import Table, query
from storage.files import write_atomically
from storage.home import Home

Store = Literal["episodic", "semantic", "procedural"]
STORES: tuple[Store, ...] = ("episodic", "semantic", "procedural")


@dataclass
class Memory:
    """Only forgetting changes its text. `strength` multiplies its stability.

    0 in a link to another memory means none, and `replaced_by` may name one that has been forgotten. A pinned
    memory keeps its links, which take effect again when it is unpinned.
    """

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
    # In a record, the words that it is about: a reply, a reason, a refused command or a conclusion.
    gist: str = ""
    # In a session's record.
    offers_work: bool = False
    # In the record of a decision: the item, and the status that it was given.
    review: int | None = None
    verdict: str | None = None

    @property
    def is_record(self) -> bool:
        """Whether we worded it. Any other is a statement, kept as the human, the agent or an import gave it."""
        return self.source in ("session", "review", "guard", "consolidation")

    @property
    def own_words(self) -> str:
        """What it says, without the wording that it shares with other records."""
        return self.gist or self.text


MEMORIES = Table("memories", Memory)
PINNED_FIRST = 'NOT pinned, "at" DESC, id DESC'
_GIVEN = dict.fromkeys(("store", "text", "source", "project", "thread", "author", "ref"), "VARCHAR")
_GIVEN |= {"at": "TIMESTAMPTZ", "importance": "DOUBLE", "pinned": "BOOLEAN"}
_GIVEN |= {"gist": "VARCHAR", "offers_work": "BOOLEAN", "review": "INTEGER", "verdict": "VARCHAR"}
_GIVEN |= {"successes": "INTEGER", "failures": "INTEGER"}
_LISTED = "IN (SELECT unnest(from_json($1, '[\"INTEGER\"]')))"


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
              FROM (SELECT unnest(from_json(?, '[["INTEGER"]]')) AS link) WHERE id = link[1] AND NOT pinned"""
    query(db, sql, [list(pair) for pair in targets.items()])


def archive(db: Connection, ids: list[int]) -> None:
    query(db, f"UPDATE memories SET archived = true WHERE id {_LISTED} AND NOT pinned", ids)


def copies_of(db: Connection, memory: Memory) -> list[Memory]:
    """Itself, and every other with the same text in the same project."""
    return MEMORIES.select(db, "WHERE lower(text) = lower(?) AND project = ?", memory.text, memory.project)


def retire(db: Connection, ids: list[int], successor: int) -> None:
    """One that was replaced before keeps its own successor."""
    sql = f"""UPDATE memories SET merged_into = 0, archived = true, replaced_by = if(replaced_by = 0, $2, replaced_by)
              WHERE id {_LISTED}"""
    query(db, sql, ids, successor)


def delete(db: Connection, ids: list[int]) -> None:
    """What they had absorbed stands by itself again, until the next consolidation."""
    query(db, f"DELETE FROM memories WHERE id {_LISTED}", ids)
    sql = f"""UPDATE memories SET merged_into = 0, archived = replaced_by != 0 AND NOT pinned
              WHERE merged_into {_LISTED}"""
    query(db, sql, ids)


def after(db: Connection, memory_id: int, limit: int) -> list[Memory]:
    return MEMORIES.select(db, "WHERE id > ? ORDER BY id LIMIT ?", memory_id, limit)


def newest(db: Connection, limit: int) -> list[Memory]:
    """Oldest first."""
    return MEMORIES.select(db, "ORDER BY id DESC LIMIT ?", limit)[::-1]


def pinned(db: Connection) -> list[Memory]:
    return MEMORIES.select(db, "WHERE pinned ORDER BY id")


def matching(search: Search, store: Store | None) -> Where:
    """A duplicate that was merged into another memory is that memory."""
    where = search.where(texts="text", time='"at"').also("pinned OR merged_into = 0")
    return where.also("store = ?", store) if store else where


def with_ids(db: Connection, ids: list[int]) -> list[Memory]:
    """In the order given."""
    return sorted(MEMORIES.with_keys(db, ids), key=lambda memory: ids.index(memory.id))


def lessons_in_thread(db: Connection, thread: str, limit: int) -> list[Memory]:
    """The human's verdicts and the procedures about one thought in one project, newest first."""
    clause = "WHERE thread = ? AND (source = 'review' OR store = 'procedural') AND NOT archived"
    return MEMORIES.select(db, f"{clause} ORDER BY importance DESC, id DESC LIMIT ?", thread, limit)


def facts_in_thread(db: Connection, thread: str, limit: int) -> list[Memory]:
    """What the agent asked to remember while at one thought in one project, newest first."""
    clause = "WHERE thread = ? AND source = 'agent' AND NOT archived ORDER BY id DESC LIMIT ?"
    return MEMORIES.select(db, clause, thread, limit)


def versions_of_procedure(db: Connection, thread: str) -> list[Memory]:
    return MEMORIES.select(
        db, "WHERE store = 'procedural' AND source = 'consolidation' AND thread = ?", thread
    )


def procedures(db: Connection) -> list[Memory]:
    return MEMORIES.select(db, "WHERE store = 'procedural' AND source = 'consolidation' AND replaced_by = 0")


def columns(db: Connection) -> dict[str, Any]:
    """What ranking needs of every memory, as arrays in order of id. A pin outranks any link."""
    sql = """SELECT id, list_position(['episodic', 'semantic', 'procedural'], store) - 1 AS store,
                    epoch("at") AS "at", epoch(coalesce(recalled_at, "at")) AS fresh_at, importance, strength,
                    pinned, archived AND NOT pinned AS archived, if(pinned, 0, merged_into) AS merged_into,
                    if(pinned, 0, replaced_by) AS replaced_by, hash(project) AS project, hash(author) AS author,
                    source = 'import' AND thread != '' AS is_conversation, source NOT IN ('human', 'import') AS is_own,
                    if(source = 'consolidation', 0, hash(project, thread, is_own, is_conversation)) AS thread
             FROM memories ORDER BY id"""
    return dict(db.execute(sql).fetchnumpy())


def name_codes(db: Connection, column: Literal["project", "author"]) -> dict[str, int]:
    return dict(query(db, f"SELECT DISTINCT {column}, hash({column}) FROM memories"))


def imported_keys(db: Connection, project: str) -> list[tuple[Any, ...]]:
    sql = """SELECT text, ref, thread, author, "at" FROM memories WHERE source = 'import' AND project = ?"""
    return query(db, sql, project)


def supersede_procedure(db: Connection, thread: str, newest: int) -> None:
    """Its earlier versions fold into it, so that a search shows one. A pinned one stays as the human read it."""
    sql = """UPDATE memories SET merged_into = $2, replaced_by = $2, archived = true
             WHERE store = 'procedural' AND source = 'consolidation' AND thread = $1 AND id != $2 AND NOT pinned"""
    query(db, sql, thread, newest)


def reversed_verdicts(db: Connection) -> list[int]:
    """The records of decisions that no longer stand."""
    sql = """SELECT id FROM memories m WHERE source = 'review' AND NOT pinned
             AND NOT EXISTS (SELECT 1 FROM reviews r WHERE r.id = m.review AND r.status = m.verdict)"""
    return [number for (number,) in query(db, sql)]
