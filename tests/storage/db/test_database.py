import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from storage.db import database
from storage.db.database import Database
from storage.errors import DatabaseError


def test_a_failed_lease_writes_nothing(home):
    with pytest.raises(ZeroDivisionError), Database(home).lease() as db:
        db.execute("INSERT INTO plan VALUES (now(), '2026-01-01', 'day')")
        raise ZeroDivisionError
    with Database(home).lease() as db:
        assert db.execute("SELECT count(*) FROM plan").fetchone() == (0,)


def test_the_file_is_free_for_other_processes_after_a_lease(home):
    with Database(home).lease():
        pass
    subprocess.run([sys.executable, "-c", f"import duckdb; duckdb.connect({home.database!r})"], check=True)


def test_a_database_from_a_newer_release_is_refused_untouched(home):
    with Database(home).lease() as db:
        db.execute("INSERT INTO migrations VALUES (999, 'future')")
    before = Path(home.database).read_bytes()
    with pytest.raises(DatabaseError, match="newer release"), Database(home).lease():
        pass
    assert Path(home.database).read_bytes() == before


def test_an_older_database_is_migrated_with_its_rows(home, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(database, "MIGRATIONS", database.MIGRATIONS[:1])
        with Database(home).lease() as db:
            db.execute("INSERT INTO plan VALUES (now(), '2026-01-01', 'day')")
    later = Path(home.path("999_later.sql"))
    later.write_text("ALTER TABLE plan ADD COLUMN note TEXT DEFAULT 'new';")
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, later])
    with Database(home).lease() as db:
        assert db.execute("SELECT slot, note FROM plan").fetchall() == [("day", "new")]


def test_migrations_are_numbered_without_gaps():
    numbers = [int(script.name[:3]) for script in database.MIGRATIONS]
    assert numbers == list(range(1, len(numbers) + 1))


def test_a_damaged_file_is_named_and_kept(home):
    Path(home.folder(), "intrusive.duckdb").write_text("not a database" * 1000)
    with pytest.raises(DatabaseError, match=r"intrusive\.duckdb cannot be used"), Database(home).lease():
        pass
    assert Path(home.database).read_text().startswith("not a database")


@pytest.fixture
def add_migration(home, tmp_path, monkeypatch):
    """Starts from a database with one row."""
    with Database(home).lease() as db:
        db.execute("INSERT INTO plan VALUES ('2026-01-01', '2026-01-01', 'day')")

    def add(sql):
        script = tmp_path / f"{len(database.MIGRATIONS) + 1:03}_later.sql"
        script.write_text(sql)
        monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, script])

    return add


def backups_of(home):
    return sorted(Path(home.path("backups")).glob("*"))


def slots_in(path):
    with duckdb.connect(path, read_only=True) as db:
        return [slot for (slot,) in db.execute("SELECT slot FROM plan ORDER BY 1").fetchall()]


def test_a_new_or_current_database_is_not_backed_up(home):
    for _ in range(2):
        with Database(home).lease():
            assert backups_of(home) == []


def test_the_backup_holds_rows_that_were_only_in_the_write_ahead_log(home, add_migration):
    insert = "INSERT INTO plan VALUES ('2026-01-02', '2026-01-02', 'night')"
    killed = f"import duckdb, os; db = duckdb.connect({home.database!r}); db.execute({insert!r}); os._exit(0)"
    subprocess.run([sys.executable, "-c", killed], check=True)
    assert Path(f"{home.database}.wal").stat().st_size
    add_migration("DELETE FROM plan")
    with Database(home).lease():
        [backup] = backups_of(home)
    assert (slots_in(backup), slots_in(home.database)) == (["day", "night"], [])
    assert backup.stat().st_mode & 0o777 == 0o600


def test_a_failed_backup_stops_the_migration(home, add_migration):
    Path(home.path("backups")).write_text("a file in the way")
    add_migration("DELETE FROM plan")
    with pytest.raises(DatabaseError, match="not started because the backup"), Database(home).lease():
        pass
    assert slots_in(home.database) == ["day"]


def test_a_failed_migration_loses_nothing_however_often_it_is_tried(home, add_migration):
    add_migration("DELETE FROM plan; SELECT * FROM nowhere")
    for _ in range(2):
        with pytest.raises(DatabaseError, match=r"(?s)nowhere.*backups/format-"), Database(home).lease():
            pass
    assert [slots_in(path) for path in (home.database, *backups_of(home))] == [["day"], ["day"]]


def test_only_the_latest_backups_are_kept(home, add_migration):
    for _ in range(5):
        add_migration("SELECT 1")
        with Database(home).lease():
            pass
    current = len(database.MIGRATIONS)
    assert [path.name for path in backups_of(home)] == [f"format-{current - n:03}.duckdb" for n in (3, 2, 1)]
