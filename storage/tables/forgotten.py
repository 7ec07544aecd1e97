"""Digests of forgotten text, which can recognise the words but not give them back."""

from collections.abc import Iterable
from dataclasses import dataclass

from storage.db.database import Connection
from storage.db.table import Table, query


@dataclass
class Trace:
    digest: str
    words: int
    # A digest for each run of words, by which a part of a long passage is known.
    runs: list[str]


FORGOTTEN = Table("forgotten", Trace)


def add(db: Connection, traces: Iterable[Trace]) -> None:
    shape = [{"digest": "VARCHAR", "words": "INTEGER", "runs": "JSON"}]
    sql = "INSERT OR IGNORE INTO forgotten SELECT one.* FROM (SELECT unnest(from_json(?, ?)) AS one)"
    query(db, sql, list({trace.digest: vars(trace) for trace in traces}.values()), shape)


def remove(db: Connection, digest: str) -> None:
    query(db, "DELETE FROM forgotten WHERE digest = ?", digest)
