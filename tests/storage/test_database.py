import subprocess
import sys
from pathlib import Path

import pytest

from storage import database
from storage.database import Database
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
