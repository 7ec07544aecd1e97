"""Maps a dataclass to the table whose columns have the same names."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, fields, is_dataclass
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any, Generic, TypeVar, get_origin

from storage.db.database import Connection
from storage.db.search import Where

if TYPE_CHECKING:
    import polars as pl
    from _typeshed import DataclassInstance

Record = TypeVar("Record", bound="DataclassInstance")
# Parsing takes as long as running a small query. Values are never part of the text, so there are few.
_PARSED: dict[str, Any] = {}


def query(db: Connection, sql: str, *values: object) -> list[tuple[Any, ...]]:
    """Times are stored as UTC without a zone, and carry their zone everywhere else."""
    if sql not in _PARSED:
        [_PARSED[sql]] = db.extract_statements(sql)
    rows = db.execute(_PARSED[sql], [_stored(value) for value in values]).fetchall()
    return [tuple(v.replace(tzinfo=UTC) if isinstance(v, datetime) else v for v in row) for row in rows]


def frame(db: Connection, sql: str, *values: object) -> "pl.DataFrame":
    import polars as pl

    rows = pl.DataFrame(db.sql(sql, params=[_stored(value) for value in values]))
    return rows.with_columns(pl.col(pl.Datetime).dt.replace_time_zone("UTC"))


def _stored(value: object) -> object:
    if isinstance(value, datetime):
        return value.astimezone(UTC).replace(tzinfo=None)
    if isinstance(value, list | dict) or is_dataclass(value):
        return json.dumps(value, default=_for_json)
    return value


def _for_json(value: Any) -> object:
    if isinstance(value, datetime):
        value = value.astimezone(UTC).replace(tzinfo=None)
    return value.isoformat() if isinstance(value, date) else asdict(value)


def _reader_for(kind: Any) -> Callable[[Any], Any]:
    if isinstance(kind, type) and is_dataclass(kind):
        return lambda text: kind(**json.loads(text))
    return json.loads if get_origin(kind) in (list, dict) else lambda value: value


class Table(Generic[Record]):
    """The record's first field is its key. List, dict and dataclass fields are stored as JSON.

    With a `view`, records are read from that. The fields in `joined` come from its other tables, and are never written.
    """

    def __init__(
        self,
        name: str,
        record: type[Record],
        written_once: tuple[str, ...] = (),
        view: str = "",
        joined: tuple[str, ...] = (),
    ) -> None:
        self.name = name
        self._record = record
        self._source = view or name
        self._names = [field.name for field in fields(record) if field.name not in joined]
        self._changeable = [name for name in self._names[1:] if name not in written_once]
        self._readers = [_reader_for(field.type) for field in fields(record)]
        self._columns = ", ".join(f'"{field.name}"' for field in fields(record))

    def insert(self, db: Connection, record: Record) -> Record:
        columns = ", ".join(f'"{name}"' for name in self._names)
        placeholders = ", ".join("?" * len(self._names))
        values = (getattr(record, name) for name in self._names)
        query(db, f"INSERT INTO {self.name} ({columns}) VALUES ({placeholders})", *values)
        return record

    def add_all(self, db: Connection, records: Sequence[Record]) -> None:
        """In one statement. A row that has appeared under the same key in the meantime is kept."""
        shape = {name: kind for name, kind, *_ in query(db, f"DESCRIBE {self.name}")}
        rows = json.dumps([vars(record) for record in records], default=_for_json)
        sql = f"INSERT OR IGNORE INTO {self.name} SELECT one.* FROM (SELECT unnest(from_json(?, ?)) AS one)"
        query(db, sql, rows, [shape])

    def save(self, db: Connection, record: Record) -> Record:
        """INSERT OR REPLACE would take four times as long."""
        return record if self.update(db, record, self._changeable) else self.insert(db, record)

    def update(self, db: Connection, record: Record, names: list[str]) -> bool:
        """Writes only these columns, which is quicker for a wide row. Returns whether the row exists."""
        assignments = ", ".join(f'"{name}" = ?' for name in names)
        values = [getattr(record, name) for name in (*names, self._names[0])]
        sql = f'UPDATE {self.name} SET {assignments} WHERE "{self._names[0]}" = ?'
        [(updated,)] = query(db, sql, *values)
        return bool(updated)

    def select(self, db: Connection, clause: str = "", *values: object) -> list[Record]:
        rows = query(db, f"SELECT {self._columns} FROM {self._source} {clause}", *values)
        return [self._read(row) for row in rows]

    def count(self, db: Connection, where: Where) -> int:
        return int(query(db, f"SELECT count(*) FROM {self._source} WHERE {where.sql}", *where.values)[0][0])

    def page(self, db: Connection, where: Where, order: str, rows: slice) -> list[Record]:
        clause = f"WHERE {where.sql} ORDER BY {order} LIMIT ? OFFSET ?"
        return self.select(db, clause, *where.values, rows.stop - rows.start, rows.start)

    def first(self, db: Connection, clause: str, *values: object) -> Record | None:
        return next(iter(self.select(db, f"{clause} LIMIT 1", *values)), None)

    def get(self, db: Connection, key: object) -> Record | None:
        return self.first(db, f'WHERE "{self._names[0]}" = ?', key)

    def with_keys(self, db: Connection, keys: list[Any]) -> list[Record]:
        key = f'"{self._names[0]}"'
        return self.select(db, f"WHERE {key} IN (SELECT unnest(?::JSON::INTEGER[])) ORDER BY {key}", keys)

    def next_id(self, db: Connection) -> int:
        return int(query(db, f"SELECT coalesce(max(id), 0) + 1 FROM {self.name}")[0][0])

    def _read(self, row: tuple[Any, ...]) -> Record:
        return self._record(*(read(value) for read, value in zip(self._readers, row, strict=True)))
