"""The index of restore points, in SQLite, which many hooks can write at once and a kill cannot tear.

A project's unsaved files are mostly the same from one call to the next. So a copy belongs to a span of that project's
points, and a point costs a row for what has changed, not for every file.
"""

import fcntl
import json
import os
import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from storage.errors import IntrusiveError
from storage.home import UNDO_FOLDER, Home
from storage.undo.objects import HELD, WRITTEN_IN_PLACE, Objects
from storage.undo.records import Copy, Point

if TYPE_CHECKING:
    from storage.undo.kept import KeptConnection

FORMAT = 1
_BUSY_SECONDS = 5
# The project of a copy that belongs to one point alone.
_NAMED = b""
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS points (
    id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, call_key TEXT NOT NULL, details TEXT NOT NULL,
    aftermath TEXT
);
CREATE TABLE IF NOT EXISTS projects (path BLOB PRIMARY KEY, latest INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS contents (digest BLOB PRIMARY KEY, bytes INTEGER NOT NULL);
-- `last` is null while the project's latest point still holds the copy.
CREATE TABLE IF NOT EXISTS copies (
    project BLOB NOT NULL, first INTEGER NOT NULL, last INTEGER, path BLOB NOT NULL, kind TEXT NOT NULL,
    stamp TEXT NOT NULL, mode INTEGER NOT NULL, mtime_ns INTEGER NOT NULL, size INTEGER NOT NULL,
    content BLOB NOT NULL, problem TEXT NOT NULL, is_settled INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS points_by_call ON points (call_key);
CREATE INDEX IF NOT EXISTS copies_by_end ON copies (project, last);
CREATE INDEX IF NOT EXISTS copies_by_path ON copies (path, stamp);
CREATE VIEW IF NOT EXISTS held AS
    SELECT copies.*, coalesce(last, (SELECT latest FROM projects WHERE projects.path = project)) AS until FROM copies;
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_END_HEARD = "end-heard"
_COPY = ", ".join(Copy._fields)
_POINT = "SELECT id, at, call_key, details, aftermath FROM points"
# The path that is the first parameter, and all below it. In bytes, "0" follows "/".
BELOW = "(path = ?1 OR (path > CAST(?1 || '/' AS BLOB) AND path < CAST(?1 || '0' AS BLOB)))"


class Sweep(NamedTuple):
    """A project's unsaved files at one point."""

    copies: dict[str, Copy]
    # Set if nothing was put off, and a watcher has heard every change since this time.
    watched_since: float | None = None
    # If known, the only paths in which it can differ from the sweep before.
    changed: Collection[str] | None = None


class Connection(sqlite3.Connection):
    # By project: its latest sweep, and the `data_version` up to which that holds.
    latest: dict[str, tuple[int, Sweep]]


class StoreError(IntrusiveError):
    pass


def index_path(home: Home) -> str:
    return home.path(UNDO_FOLDER, "index.sqlite")


def has_store(home: Home) -> bool:
    return os.path.exists(index_path(home))


def note_end_heard(home: Home) -> None:
    if not os.path.exists(path := home.path(UNDO_FOLDER, _END_HEARD)):
        home.folder(UNDO_FOLDER)
        os.close(os.open(path, os.O_CREAT, 0o600))


@contextmanager
def open_store(home: Home, kept: "KeptConnection | None" = None) -> Iterator["Store"]:
    """Nothing is pruned while it is open."""
    try:
        folder = home.folder(UNDO_FOLDER)
        with open(os.open(f"{folder}/lock", os.O_RDWR | os.O_CREAT, 0o600)) as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            with kept.borrowed(home) if kept else closing(connect(home)) as db:
                yield Store(home, db, lock.fileno())
    except sqlite3.Error as error:
        raise StoreError(f"The undo store in {home.path(UNDO_FOLDER)} cannot be used: {error}.") from None


def connect(home: Home) -> Connection:
    if not has_store(home):
        _create(home)
    db = sqlite3.connect(
        index_path(home), _BUSY_SECONDS, isolation_level=None, check_same_thread=False, factory=Connection
    )
    db.latest = {}
    db.execute("PRAGMA synchronous = NORMAL")
    if db.execute("PRAGMA user_version").fetchone()[0] != FORMAT:
        db.close()
        raise sqlite3.DatabaseError("it is damaged, or from a newer release")
    return db


def _create(home: Home) -> None:
    """Made apart and linked into place, so that no hook ever finds half an index."""
    draft = Objects(home.folder(UNDO_FOLDER, "objects")).new_draft()
    try:
        with closing(sqlite3.connect(draft, isolation_level=None)) as db:
            db.executescript(f"{_SCHEMA} PRAGMA journal_mode = WAL;")
        os.link(draft, index_path(home))
    except FileExistsError:
        pass
    finally:
        os.unlink(draft)


def _copy(row: Sequence[Any]) -> Copy:
    path, kind, stamp, mode, mtime_ns, size, content, problem, is_settled = row
    return Copy(
        os.fsdecode(path), kind, stamp, mode, mtime_ns, size, os.fsdecode(content), problem, is_settled
    )


def _row(copy: Copy) -> tuple[object, ...]:
    """Names are bytes, since a file's name need not be text."""
    return os.fsencode(copy.path), *copy[1:6], os.fsencode(copy.content), *copy[7:]


def _point(row: Sequence[Any]) -> Point:
    number, at, call_key, details, aftermath = row
    point = Point(
        number, at, call_key=call_key, aftermath=json.loads(aftermath or "null"), **json.loads(details)
    )
    return point._replace(
        projects=tuple(point.projects), folders=tuple(point.folders), missing=tuple(point.missing)
    )


class Store:
    def __init__(self, home: Home, db: Connection, lock: int) -> None:
        self.home, self.db, self._lock = home, db, lock
        self.objects = Objects(home.path(UNDO_FOLDER, "objects"))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def take_alone(self, *, wait: bool = False) -> bool:
        """False if anyone else has the store open. Either way, only closing it may follow a failed try."""
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def add(
        self,
        point: Point,
        named: Sequence[Copy],
        swept: Mapping[str, Sweep],
        contents: Mapping[str, int],
    ) -> int:
        """`swept` is by project, and `contents` has the size of each new object."""
        details = point._replace(projects=tuple(swept))._asdict()
        for own_column in ("id", "at", "call_key", "aftermath"):
            del details[own_column]
        with self.transaction():
            added = "INSERT INTO points (at, call_key, details) VALUES (?, ?, ?)"
            number = self.db.execute(added, (point.at, point.call_key, json.dumps(details))).lastrowid or 0
            sizes = [(digest.encode(), size) for digest, size in contents.items()]
            self.db.executemany("INSERT OR REPLACE INTO contents VALUES (?, ?)", sizes)
            self._insert(_NAMED, number, number, named)
            for project, sweep in swept.items():
                self._carry_on(project, number, sweep)
            version = self._data_version()
        self.db.latest |= {project: (version, sweep) for project, sweep in swept.items()}
        return number

    def _insert(self, project: bytes, first: int, last: int | None, copies: Sequence[Copy]) -> None:
        rows = [(project, first, last, *_row(copy)) for copy in copies]
        self.db.executemany(f"INSERT INTO copies VALUES (?, ?, ?{', ?' * len(Copy._fields)})", rows)

    def _carry_on(self, project: str, number: int, sweep: Sweep) -> None:
        name, before, now = os.fsencode(project), self.latest_sweep(project), sweep.copies
        # Another hook may have added a point since this sweep began.
        is_next = before.watched_since is not None and before.watched_since == sweep.watched_since
        paths = sweep.changed if is_next and sweep.changed is not None else before.copies.keys() | now.keys()
        differing = [path for path in paths if before.copies.get(path) != now.get(path)]
        self.db.executemany(
            "UPDATE copies SET last = (SELECT latest FROM projects WHERE path = ?1) "
            "WHERE path = ?2 AND stamp = ?3 AND +project = ?1 AND last IS NULL",
            [
                (name, os.fsencode(path), before.copies[path].stamp)
                for path in differing
                if path in before.copies
            ],
        )
        self._insert(name, number, None, [now[path] for path in differing if path in now])
        self.db.execute("INSERT OR REPLACE INTO projects VALUES (?, ?)", (name, number))

    def note_aftermath(self, point_id: int, stamps: Mapping[str, str]) -> None:
        self.db.execute("UPDATE points SET aftermath = ? WHERE id = ?", (json.dumps(stamps), point_id))

    def note_open_end(self, point_id: int) -> None:
        marked = "json_set(details, '$.is_open_ended', json('true'))"
        self.db.execute(f"UPDATE points SET details = {marked} WHERE id = ?", (point_id,))

    @cached_property
    def has_heard_an_end(self) -> bool:
        """Whether the hook for the end of a call is known to work, so that its silence means something."""
        return os.path.exists(self.home.path(UNDO_FOLDER, _END_HEARD))

    def _copies(self, where: str, *values: object) -> list[Copy]:
        return [_copy(row) for row in self.db.execute(f"SELECT {_COPY} FROM held WHERE {where}", values)]

    def latest_sweep(self, project: str) -> Sweep:
        version = self._data_version()
        if project not in self.db.latest or self.db.latest[project][0] != version:
            copies = self._copies("project = ? AND last IS NULL", os.fsencode(project))
            self.db.latest = {project: (version, Sweep({copy.path: copy for copy in copies}))}
        return self.db.latest[project][1]

    def _data_version(self) -> int:
        """Changes when another connection writes."""
        return int(self.db.execute("PRAGMA data_version").fetchone()[0])

    def known_copy(self, path: str, stamp: str) -> Copy | None:
        """A copy that spares reading the file again."""
        where = "path = ? AND stamp = ? AND is_settled AND problem = '' AND CAST(content AS TEXT) NOT LIKE ? LIMIT 1"
        return next(iter(self._copies(where, os.fsencode(path), stamp, f"{HELD}%")), None)

    def copies_at(
        self, point: Point, *, only_ending: bool = False, among: Collection[str] | None = None
    ) -> list[Copy]:
        """Of a project's files, `only_ending` leaves out what its next point holds too, and `among` all but those."""
        found: list[Copy] = []
        ended = "last = ?2" if only_ending else "last >= ?2 AND first <= ?2"
        is_latest = "SELECT 1 FROM projects WHERE path = ? AND latest = ?"
        for project in map(os.fsencode, point.projects):
            if among is not None:
                where = "path = ? AND +project = ? AND ? BETWEEN first AND until"
                found += [
                    c for path in among for c in self._copies(where, os.fsencode(path), project, point.id)
                ]
                continue
            found += self._copies(f"project = ?1 AND {ended}", project, point.id)
            if not only_ending or self.db.execute(is_latest, (project, point.id)).fetchone():
                found += self._copies("project = ? AND last IS NULL AND first <= ?", project, point.id)
        found += self._copies("project = ? AND last = ?", _NAMED, point.id)
        # Where there are two, the one that was saved counts.
        checked = sorted(map(self._checked, found), key=lambda copy: not copy.problem)
        return sorted({copy.path: copy for copy in checked}.values())

    def _checked(self, copy: Copy) -> Copy:
        is_held = copy.kind == "file" and not copy.problem and copy.content.startswith(HELD)
        if is_held and not self.objects.is_intact(copy.content):
            return copy._replace(problem=WRITTEN_IN_PLACE)
        return copy

    def is_held_after(self, point: Point, copy: Copy) -> bool:
        """Whether a later point found the file still as it was, which clears this call of having changed it."""
        return bool(
            self._copies(
                "path = ? AND stamp = ? AND until > ? LIMIT 1", os.fsencode(copy.path), copy.stamp, point.id
            )
        )

    def next_copy(self, point: Point, path: str) -> Copy | None:
        """The file as the first later point found it, where it had changed."""
        where = "path = ? AND first > ? ORDER BY first LIMIT 1"
        return next(iter(self._copies(where, os.fsencode(path), point.id)), None)

    def last_holders(self, path: str) -> set[int]:
        """For each version of this file, or of a file in this folder, the last point that holds it."""
        query = (
            f"SELECT max(until) FROM held WHERE {BELOW} AND kind IN ('file', 'link') "
            "GROUP BY path, content, problem"
        )
        return {number for (number,) in self.db.execute(query, [os.fsencode(path.rstrip("/"))])}

    def point(self, number: int) -> Point | None:
        return next(map(_point, self.db.execute(f"{_POINT} WHERE id = ?", (number,))), None)

    def point_of_call(self, call_key: str) -> Point | None:
        rows = self.db.execute(f"{_POINT} WHERE call_key = ? ORDER BY id DESC LIMIT 1", (call_key,))
        return next(map(_point, rows), None)

    def newest_first(self) -> Iterator[Point]:
        return map(_point, self.db.execute(f"{_POINT} ORDER BY id DESC"))

    def count(self) -> int:
        return int(self.db.execute("SELECT count(*) FROM points").fetchone()[0])

    def bytes_used(self) -> int:
        return int(self.db.execute("SELECT total(bytes) FROM contents").fetchone()[0])
