"""The database of a simulation, which makes some 50,000 small queries in a scratch home that nothing else uses."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, cast

from duckdb import StatementType

from storage.db.database import Connection, Database, attach, building, connect, migrate, prepare
from storage.home import Home


class InMemoryDatabase(Database):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._connection = connect(":memory:")
        prepare(self._connection)
        migrate(self._connection, 0)
        # Its tables are small, so planning a query well costs more than it saves. One transaction lasts its whole
        # life, since a fault ends the simulation anyway.
        self._connection.execute("SET threads = 1; PRAGMA disable_optimizer; BEGIN")
        self._remembering = _Remembering(self._connection)

    @contextmanager
    def lease(self) -> Iterator[Connection]:
        yield cast(Connection, self._remembering)

    kept_open = lease

    def write_to_home(self) -> None:
        self._connection.commit()
        with building(self.home) as draft:
            attach(self._connection, draft, "home")
            self._connection.execute("COPY FROM DATABASE memory TO home; DETACH home")


class _Answer(NamedTuple):
    rows: list[Any]

    def fetchall(self) -> list[Any]:
        return self.rows


class _Remembering:
    """Answers a repeated query from memory, until a statement that names one of its tables changes something."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        kinds = dict(
            connection.execute("SELECT table_name, table_type FROM information_schema.tables").fetchall()
        )
        self._table_names = re.compile(rf"\b(?:{'|'.join(kinds)})\b")
        self._views = {name for name, kind in kinds.items() if kind == "VIEW"}
        self._answers: dict[str, dict[tuple[Any, ...], _Answer]] = defaultdict(dict)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    def execute(self, statement: Any, values: list[Any] | None = None) -> Any:
        is_text = isinstance(statement, str)
        tables = set(self._table_names.findall(statement if is_text else statement.query))
        if is_text or statement.type != StatementType.SELECT:
            for table in tables:
                self._answers.pop(table, None)
        elif len(tables) == 1 and not tables & self._views:
            answers, key = self._answers[tables.pop()], (statement.query, *(values or ()))
            if key not in answers:
                answers[key] = _Answer(self._connection.execute(statement, values).fetchall())
            return answers[key]
        return self._connection.execute(statement, values)
