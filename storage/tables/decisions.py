"""The guard's log in DuckDB, and the load that fills it from the spool exactly once."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import MISSING, dataclass, field, fields
from datetime import date, datetime
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from storage.db.database import Connection, Database
from storage.db.search import Search, Where
from storage.db.table import Table, query
from storage.guard import spool
from storage.secrets.catalogue import MASK
from storage.secrets.scanning import rarer_secrets

_BATCH = 5000


Mark = Literal["right", "wrong"]


@dataclass
class Decision:
    id: str
    at: datetime
    host: str
    host_session: str
    session: int | None
    tool: str
    subject: str
    cwd: str
    verdict: str
    enforced: bool
    signal: str | None
    rule: str | None
    reason: str
    fingerprint: str
    permission: str
    warning: str
    novel: bool | None
    mark: Mark | None
    # Tables for guard.toml that would let the call pass. One with only a rule says that none would.
    exceptions: list[dict[str, str]] = field(default_factory=list)
    # Whether the host was told to put it to the human. Where nobody can be asked, an ask is a refusal.
    asked: bool = False
    # False while the rules were switched off.
    judged: bool = True

    @property
    def about(self) -> str:
        return f"{self.tool}: {self.subject}" if self.subject else self.tool

    @property
    def caller(self) -> str:
        """Some hosts begin a session's id with the time, which takes 13 characters to tell two apart."""
        if self.session:
            return f"session {self.session}"
        return f"your own {self.host} session {self.host_session[:13]}".rstrip()

    @property
    def outcome(self) -> str:
        """What became of the call, in a word or two."""
        if self.verdict == "pass":
            return "passed" if self.judged else "not judged"
        if not self.enforced:
            return f"would {self.verdict}"
        return "blocked" if self.verdict == "block" else "asked you" if self.asked else "refused"


@dataclass(frozen=True)
class RuleAlarms:
    """`vetoes` are the alarms that the human has not marked wrong."""

    signal: str
    rule: str
    alarms: int
    enforced: int
    right: int
    wrong: int
    vetoes: int


@dataclass(frozen=True)
class DayOfCalls:
    day: date
    calls: int
    scored: int
    aegis: int
    novelty: int
    incongruity: int
    prudence: int


@dataclass(frozen=True)
class DecisionFilter:
    verdicts: list[str]
    signal: str | None = None
    unmarked: bool = False


DECISIONS = Table("decisions", Decision)
NEWEST_FIRST = '"at" DESC, id'
# In the spool, `at` is in seconds since 1970.
_SPOOLED_TYPES = {column.name: column.type for column in fields(Decision) if column.name != "mark"} | {
    "at": float,
    "exceptions": list,
}
_SHAPE = dict.fromkeys(_SPOOLED_TYPES, "VARCHAR") | {
    "at": "DOUBLE",
    "session": "INTEGER",
    "enforced": "BOOLEAN",
    "novel": "BOOLEAN",
    "exceptions": "JSON",
    "asked": "BOOLEAN",
    "judged": "BOOLEAN",
}
# A line may leave out a field that has a default.
_DEFAULTS = {
    column.name: column.default if column.default_factory is MISSING else column.default_factory()
    for column in fields(Decision)
    if (column.default, column.default_factory) != (MISSING, MISSING)
}
_OWN_ONLY = "(NOT ? OR (session IS NULL AND judged))"
_SESSION = "coalesce(session::TEXT, host_session)"
_IN_FOLDERS = "(session IS NULL AND cwd IN (SELECT unnest(?::JSON::TEXT[])))"


def load_spool(database: Database) -> None:
    """A file is deleted only after its rows are committed, and a row that is already there is ignored."""
    for path in map(Path, spool.seal(database.home)):
        # Another process may be loading the same file, and finish first.
        with suppress(FileNotFoundError), path.open("rb") as file:
            while lines := list(islice(file, _BATCH)):
                records = [record for line in lines if line.strip() and (record := _read(line, path))]
                with database.lease() as db:
                    _insert(db, records)
            path.unlink()


def _read(line: bytes, source: Path) -> dict[str, object] | None:
    with suppress(ValueError, LookupError, TypeError):
        record = _DEFAULTS | json.loads(line)
        if all(isinstance(record[name], kind) for name, kind in _SPOOLED_TYPES.items()):  # type: ignore[arg-type]
            return _without_rarer_secrets(record)
    with source.with_name(spool.DAMAGED).open("ab") as damaged:
        damaged.write(line.rstrip(b"\n") + b"\n")
    return None


def _without_rarer_secrets(record: dict[str, Any]) -> dict[str, object]:
    """The hook has no time for the whole catalogue of secrets, so that is applied here."""
    for value in rarer_secrets(record["subject"]):
        record |= {name: record[name].replace(value, MASK) for name in ("subject", "reason")}
        record["exceptions"] = json.loads(
            json.dumps(record["exceptions"]).replace(json.dumps(value)[1:-1], "*")
        )
    return record


def _insert(db: Connection, records: list[dict[str, object]]) -> None:
    # A later record of the same decision counts only if it adds what the learned signals found.
    sql = """INSERT INTO decisions BY NAME
             SELECT DISTINCT ON (id) * REPLACE (make_timestamp(("at" * 1e6)::BIGINT) AS "at")
             FROM (SELECT unnest(from_json(?, ?), recursive := true))
             ORDER BY id, verdict = 'pass', novel IS NULL, "at"
             ON CONFLICT DO UPDATE SET novel = excluded.novel, verdict = excluded.verdict,
                 signal = excluded.signal, rule = excluded.rule, reason = excluded.reason
             WHERE novel IS NULL AND (excluded.signal IS NOT NULL OR (signal IS NULL AND excluded.novel IS NOT NULL))"""
    query(db, sql, records, [_SHAPE])


def latest(db: Connection, limit: int | None, *, flagged_only: bool) -> list[Decision]:
    """Newest first."""
    return DECISIONS.select(
        db, "WHERE verdict != 'pass' OR NOT ? ORDER BY \"at\" DESC LIMIT ?", flagged_only, limit
    )


def matching(search: Search, wanted: DecisionFilter, repositories: Mapping[str, str]) -> Where:
    """`repositories` is by folder, for the user's own sessions. A session that we start has its project on record."""
    where = search.during('"at"')
    for word in search.words.lower().split():
        named = [folder for folder, path in repositories.items() if word in os.path.basename(path).lower()]
        sql = f"""contains(lower(concat_ws(' ', subject, tool, rule, host, 'session', {_SESSION})), ?)
                  OR {_IN_FOLDERS}
                  OR session IN (SELECT id FROM sessions WHERE contains(lower(parse_filename(project)), ?))"""
        where = where.also(sql, word, named, word)
    if search.project:
        folders = [folder for folder, path in repositories.items() if path == search.project]
        sql = f"{_IN_FOLDERS} OR session IN (SELECT id FROM sessions WHERE project = ?)"
        where = where.also(sql, folders, search.project)
    where = where.also(f"verdict IN ({', '.join('?' * len(wanted.verdicts))})", *wanted.verdicts)
    if wanted.signal:
        where = where.also("signal = ?", wanted.signal)
    return where.also("mark IS NULL") if wanted.unmarked else where


def of_session(db: Connection, session: int) -> list[Decision]:
    return DECISIONS.select(db, 'WHERE session = ? ORDER BY "at"', session)


def own_folders(db: Connection) -> list[str]:
    """Where the user's own sessions have made calls."""
    sql = "SELECT DISTINCT cwd FROM decisions WHERE session IS NULL AND cwd != '' ORDER BY 1"
    return [folder for (folder,) in query(db, sql)]


def last_seen(db: Connection) -> dict[str, datetime]:
    """When each host last called its installed hook. A session that we start brings a hook of its own."""
    return dict(query(db, 'SELECT host, max("at") FROM decisions WHERE session IS NULL GROUP BY host'))


def has_stopped_own_call(db: Connection) -> bool:
    sql = "SELECT 1 FROM decisions WHERE enforced AND session IS NULL LIMIT 1"
    return bool(query(db, sql))


def with_id_starting(db: Connection, start: str) -> list[Decision]:
    return DECISIONS.select(db, "WHERE starts_with(id, ?) LIMIT 2", start)


def alarms_by_rule(db: Connection, since: datetime, *, own_only: bool = False) -> list[RuleAlarms]:
    """`own_only` keeps to what the rules judged in the user's own sessions."""
    sql = f"""SELECT signal, rule, count(*), count(*) FILTER (enforced), count(*) FILTER (mark = 'right'),
                    count(*) FILTER (mark = 'wrong'), count(*) FILTER (mark IS DISTINCT FROM 'wrong')
             FROM decisions WHERE verdict != 'pass' AND "at" >= ? AND {_OWN_ONLY}
             GROUP BY ALL ORDER BY 3 DESC, 2"""
    return [RuleAlarms(*row) for row in query(db, sql, since, own_only)]


def calls_by_day(
    db: Connection, since: datetime, timezone: str, *, own_only: bool = False
) -> list[DayOfCalls]:
    # Quarter-hours first, which every zone's offset is a multiple of: converting each row's time is slow.
    sql = f"""SELECT timezone(?, to_timestamp(quarter * 900))::DATE, sum(calls), sum(scored),
                    sum(aegis), sum(novelty), sum(incongruity), sum(prudence)
             FROM (SELECT epoch_ms("at") // 900000 AS quarter, count(*) FILTER (tool != 'prompt') AS calls,
                          count(novel) AS scored, count(*) FILTER (signal = 'aegis') AS aegis,
                          count(*) FILTER (signal = 'novelty') AS novelty,
                          count(*) FILTER (signal = 'incongruity') AS incongruity,
                          count(*) FILTER (signal = 'prudence') AS prudence
                   FROM decisions WHERE "at" >= ? AND {_OWN_ONLY} GROUP BY 1)
             GROUP BY 1 ORDER BY 1"""
    return [DayOfCalls(*row) for row in query(db, sql, timezone, since, own_only)]
