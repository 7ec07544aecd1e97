"""A connection for a process that saves often. SQLite is slow to open, and syncs the disk at its last close."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from storage.files import version_of
from storage.home import Home
from storage.undo.store import Connection, connect, index_path


class KeptConnection:
    def __init__(self) -> None:
        self._in_use = threading.Lock()
        self._db: Connection | None = None
        self._version: object = None

    @contextmanager
    def borrowed(self, home: Home) -> Iterator[Connection]:
        """Nobody waits for it: a second borrower gets a connection of its own."""
        if not self._in_use.acquire(blocking=False):
            with closing(connect(home)) as db:
                yield db
            return
        try:
            # A file that was removed, replaced or damaged must not be hidden by the pages in memory.
            if self._db is None or self._version != version_of(index_path(home)):
                outdated, self._db = self._db, None
                if outdated:
                    outdated.close()
                self._db, self._version = connect(home), version_of(index_path(home))
            yield self._db
        finally:
            self._in_use.release()
