"""How large a year of guard decisions and logs makes the database, and what moving it costs."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from mind.life import Life
from mind.runtime import retention
from mind.transfer.export import export
from mind.transfer.restore import restore
from storage.db.dump import snapshot
from storage.db.table import query
from storage.home import Home
from storage.settings.config_file import set_value

DAYS, DECISIONS_A_DAY, START = 370, 2000, datetime(2026, 1, 1, tzinfo=UTC)
# Clearing away every night would make the run take minutes.
STEP_DAYS = 10
# Commands of 70 to 330 characters, most of them random, which compress worse than real ones. One in 2,000 is marked.
_DECISIONS = """INSERT INTO decisions BY NAME
    SELECT left(md5(random()::TEXT), 24) AS id, $1::TIMESTAMP + to_seconds(i * 43) AS "at", 'claude' AS host,
           md5($1::TEXT || i // 200) AS host_session, 'Bash' AS tool, '/projects/shop' AS cwd,
           'cd /projects/shop && pytest -q tests/' || array_to_string(
               list_transform(range(1 + i % 3 * (i % 5)), lambda n: md5(n || random()::TEXT)), ' ') AS subject,
           'pass' AS verdict, false AS enforced, '' AS reason, left(md5(random()::TEXT), 16) AS fingerprint,
           '' AS permission, '' AS warning, false AS novel, if(i % 2000 = 0, 'right', NULL) AS mark
    FROM range($2) t(i)"""
_HEARTBEATS = """INSERT INTO heartbeats
    SELECT $1::TIMESTAMP + to_minutes(i * 5), 'green', random(), 100 + random(), NULL, NULL FROM range($2) t(i)"""


def megabytes(life: Life) -> float:
    return os.path.getsize(life.home.database) / 1e6


@contextmanager
def timed(what: str) -> Iterator[None]:
    started = time.monotonic()
    yield
    print(f"{what}: {time.monotonic() - started:.1f} s")


def live(life: Life, first_day: datetime, days: int) -> None:
    with life.database.lease() as db:
        query(db, _DECISIONS, first_day, days * DECISIONS_A_DAY)
        query(db, _HEARTBEATS, first_day, days * 288)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home, now, largest = Home(Path(scratch, "home")), START, 0.0
        life = Life(home, lambda: now)
        for day in range(STEP_DAYS, DAYS + 1, STEP_DAYS):
            live(life, now, STEP_DAYS)
            now += timedelta(days=STEP_DAYS)
            retention.clear_away(life)
            largest = max(largest, megabytes(life))
            if day % 90 == 0 or day == DAYS:
                print(f"day {day:3}: {megabytes(life):3.0f} MB, and at most {largest:.0f} MB so far")
        with timed("the snapshot that an export holds the database for"), snapshot(life.database):
            pass
        with timed("export"):
            export(life, Path(scratch, "export"))
        with timed("import"):
            restore(Home(Path(scratch, "restored")), Path(scratch, "export"), dry_run=False)
        set_value(home, "retention.decision_days", "14")
        retention.clear_away(Life(home, life.now))
        print(f"the night after decision_days is set to 14: {megabytes(life):.0f} MB")


if __name__ == "__main__":
    main()
