"""The database of a simulation, which makes many small queries in a home that no other process uses."""

from collections.abc import Iterator
from contextlib import contextmanager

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

    @contextmanager
    def lease(self) -> Iterator[Connection]:
        yield self._connection

    kept_open = lease

    def write_to_home(self) -> None:
        self._connection.commit()
        with building(self.home) as draft:
            attach(self._connection, draft, "home")
            self._connection.execute("COPY FROM DATABASE memory TO home; DETACH home")
