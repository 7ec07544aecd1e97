"""Spares DuckDB work on a connection that nothing else writes through, and that is never rolled back.

A small query costs by the columns that it names. So rows are also kept here: DuckDB is asked only for the keys of
those that match, and is told only the columns that changed. An answer stands until something that it read is written.
"""

import re
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from functools import cache
from typing import Any

from duckdb import Statement, StatementType

from storage.db.database import Connection

Row = tuple[Any, ...]
# What `Table` writes. Its first column is the key. Any other statement is run as it is.
_SELECT = re.compile(r'SELECT (?P<columns>"\w+"(?:, "\w+")+) FROM (?P<table>\w+)(?P<clause>.*)', re.DOTALL)
_INSERT = re.compile(r'INSERT INTO (?P<table>\w+) \((?P<columns>[\w", ]+)\) VALUES \([?, ]+\)')
_UPDATE = re.compile(r'UPDATE (?P<table>\w+) SET (?P<columns>(?:"\w+" = \?(?:, )?)+ WHERE "\w+") = \?')
_OVERWRITES = re.compile(r"(?i)\bOR REPLACE\b|\bON CONFLICT\b")


@dataclass(frozen=True)
class Answer:
    rows: list[Row]

    def fetchall(self) -> list[Row]:
        return self.rows


@dataclass(frozen=True)
class _Shape:
    form: re.Pattern[str]
    table: str
    columns: list[str]
    clause: str


class Mirror:
    """Stands in for the connection."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._views = dict(
            connection.sql("SELECT view_name, sql FROM duckdb_views WHERE NOT internal").fetchall()
        )
        keys = """SELECT table_name, constraint_column_names[1] FROM duckdb_constraints
            WHERE constraint_type = 'PRIMARY KEY' AND len(constraint_column_names) = 1"""
        self._keys: dict[str, str] = dict(connection.sql(keys).fetchall())
        self._tables = {name for (name,) in connection.sql("SELECT table_name FROM duckdb_tables").fetchall()}
        self._rows: dict[str, dict[object, dict[str, object]]] = {table: {} for table in self._keys}
        self._answers: dict[str, dict[Row, list[Row]]] = {}
        self._parsed: Callable[[str], Statement] = cache(lambda sql: connection.extract_statements(sql)[0])
        self._words, self._shape = cache(self._words_of), cache(self._shape_of)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    def execute(self, statement: Statement | str, values: Sequence[object] = ()) -> Answer | Connection:
        if isinstance(statement, str):
            for table in self._tables:
                self._forget(table)
            return self._connection.execute(statement, values)
        sql = statement.query
        if shape := self._shape(sql):
            act = {_SELECT: self._select, _INSERT: self._insert, _UPDATE: self._update}[shape.form]
            return Answer(act(sql, shape, values))
        if statement.type == StatementType.SELECT:
            return Answer(self._ask(sql, values))
        words = self._words(sql)
        for table in words & self._tables:
            if statement.type == StatementType.UPDATE:
                self._forget_columns(table, words)
            elif statement.type == StatementType.INSERT and not _OVERWRITES.search(sql):
                self._drop_answers(table)
            else:
                self._forget(table)
        return Answer(self._run(sql, values))

    def _select(self, sql: str, shape: _Shape, values: Sequence[object]) -> list[Row]:
        known, (key_column, *others) = self._rows[shape.table], shape.columns
        source = f"FROM {shape.table}{shape.clause}"
        rows = [
            known.setdefault(key, {key_column: key})
            for (key,) in self._ask(f'SELECT "{key_column}" {source}', values)
        ]
        if missing := [name for name in others if any(name not in row for row in rows)]:
            columns = ", ".join(f'"{name}"' for name in (key_column, *missing))
            for key, *found in self._run(f"SELECT {columns} {source}", values):
                known[key].update(zip(missing, found, strict=True))
        return [tuple(row[name] for name in shape.columns) for row in rows]

    def _insert(self, sql: str, shape: _Shape, values: Sequence[object]) -> list[Row]:
        counted = self._run(sql, values)
        self._rows[shape.table][values[0]] = dict(zip(shape.columns, values, strict=True))
        self._drop_answers(shape.table)
        return counted

    def _update(self, sql: str, shape: _Shape, values: Sequence[object]) -> list[Row]:
        *given, (key_column, key) = zip(shape.columns, values, strict=True)
        row = self._rows[shape.table].get(key, {})
        changed = {name: value for name, value in given if name not in row or row[name] != value}
        if not changed:
            return [(1,)]
        assignments = ", ".join(f'"{name}" = ?' for name in changed)
        counted = self._run(
            f'UPDATE {shape.table} SET {assignments} WHERE "{key_column}" = ?', [*changed.values(), key]
        )
        row.update(changed)
        self._drop_answers(shape.table, changed.keys())
        return counted

    def _ask(self, sql: str, values: Sequence[object]) -> list[Row]:
        answers, given = self._answers.setdefault(sql, {}), tuple(values)
        if given not in answers:
            answers[given] = self._run(sql, values)
        return answers[given]

    def _run(self, sql: str, values: Sequence[object]) -> list[Row]:
        return self._connection.execute(self._parsed(sql), values).fetchall()

    def _forget(self, table: str) -> None:
        self._rows.get(table, {}).clear()
        self._drop_answers(table)

    def _forget_columns(self, table: str, columns: Set[str]) -> None:
        for row in self._rows.get(table, {}).values():
            for name in (row.keys() & columns) - {self._keys[table]}:
                del row[name]
        self._drop_answers(table, columns)

    def _drop_answers(self, table: str, columns: Set[str] | None = None) -> None:
        for sql in [sql for sql in self._answers if table in self._words(sql)]:
            if columns is None or {"*", *columns} & self._words(sql):
                del self._answers[sql]

    def _words_of(self, sql: str) -> frozenset[str]:
        """With those of the views that it reads. `*` stands for all columns, as does the lack of a SELECT."""
        words = set(re.findall(r"\w+|(?<!\()\*", sql.lower()))
        words |= set() if "select" in words else {"*"}
        for view in words & self._views.keys():
            words |= self._words(self._views[view].partition(" AS ")[2])
        return frozenset(words)

    def _shape_of(self, sql: str) -> _Shape | None:
        for form in (_SELECT, _INSERT, _UPDATE):
            if found := form.fullmatch(sql):
                columns = re.findall(r'"(\w+)"', found["columns"])
                if columns[-1 if form is _UPDATE else 0] == self._keys.get(found["table"]):
                    return _Shape(form, found["table"], columns, found.groupdict().get("clause", ""))
        return None
