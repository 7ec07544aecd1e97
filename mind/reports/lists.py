"""The long lists. Each knows its length, and reads only the rows that are asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from mind.life import Life
from mind.reports import alarms, review
from mind.reports.history import JudgedSession, judged
from storage.db.database import Connection
from storage.db.search import Search, Where
from storage.db.table import Table
from storage.tables import decisions, memories, reviews, sessions
from storage.tables.adaptations import ADAPTATIONS, Adaptation
from storage.tables.decisions import DECISIONS, DecisionFilter
from storage.tables.memories import MEMORIES, Memory, Store
from storage.tables.reviews import REVIEWS
from storage.tables.sessions import SESSIONS

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Record = TypeVar("Record", bound="DataclassInstance")
Row = TypeVar("Row")


@dataclass(frozen=True)
class Listing(Generic[Row]):
    total: int
    read: Callable[[slice], list[Row]]

    def __len__(self) -> int:
        return self.total

    def __getitem__(self, rows: slice) -> list[Row]:
        return self.read(rows) if self.total else []


def _listing(
    life: Life,
    table: Table[Record],
    where: Where,
    order: str,
    shown: Callable[[Connection, list[Record]], list[Row]],
) -> Listing[Row]:
    def read(rows: slice) -> list[Row]:
        with life.database.lease() as db:
            return shown(db, table.page(db, where, order, rows))

    with life.database.lease() as db:
        return Listing(table.count(db, where), read)


def _plain(life: Life, table: Table[Record], where: Where, order: str) -> Listing[Record]:
    return _listing(life, table, where, order, lambda _, rows: [*map(life.localised, rows)])


def session_list(life: Life, search: Search, result: str | None = None) -> Listing[JudgedSession]:
    where = sessions.matching(search, result)
    return _listing(life, SESSIONS, where, sessions.NEWEST_FIRST, lambda db, rows: judged(life, db, rows))


def decision_list(life: Life, search: Search, wanted: DecisionFilter) -> Listing[alarms.DecisionView]:
    with life.database.lease() as db:
        where = alarms.matching(life, db, search, wanted)
    return _listing(life, DECISIONS, where, decisions.NEWEST_FIRST, partial(alarms.with_repositories, life))


def decided_list(life: Life, search: Search) -> Listing[review.Item]:
    where = reviews.decided(search)
    return _listing(
        life, REVIEWS, where, reviews.LAST_DECIDED_FIRST, lambda db, rows: review.items_of(life, db, rows)
    )


def memory_list(life: Life, search: Search, store: Store | None) -> Listing[Memory]:
    """The pinned ones, and then the newest."""
    return _plain(life, MEMORIES, memories.matching(search, store), memories.PINNED_FIRST)


def adaptation_list(life: Life) -> Listing[Adaptation]:
    return _plain(life, ADAPTATIONS, Where(), "id DESC")
