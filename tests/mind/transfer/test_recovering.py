"""Real damage to a real database, and the way back."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from random import Random

import duckdb
import pytest

from mind.life import Life
from mind.runtime import outage, pulse
from mind.session.sequence import hold_session
from mind.transfer.export import export
from mind.transfer.recovering import recover
from mind.transfer.restore import restore
from mind.work import review
from storage.db import backups
from storage.errors import DatabaseError, DatabaseLostError, IntrusiveError
from storage.guard import spool
from storage.locks import lock
from storage.pause import read_pause
from storage.tables.reviews import REVIEWS, Review
from storage.tables.sessions import SESSIONS
from tests.support.commands import intrusive, intrusive_json
from tests.support.homes import configure, only_thought, python_agent, zone_where_it_is_noon
from tests.support.projects import git, make_repository

ROWS = 20_000


def overwrite(path, offset):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(Random(1).randbytes(64))


def spoil_a_block(path):
    """One that opening the file does not read."""
    with duckdb.connect(path) as db:
        [(block,)] = db.execute("SELECT max(block_id) FROM pragma_storage_info('imported')").fetchall()
    overwrite(path, 3 * 4096 + block * 262_144 + 1000)


def spoil_the_log(path):
    insert = "INSERT INTO imported VALUES (repeat('x', 500))"
    killed = f"import duckdb, os; db = duckdb.connect({path!r}); db.execute({insert!r}); os._exit(0)"
    subprocess.run([sys.executable, "-c", killed], check=True)
    overwrite(f"{path}.wal", 300)


DAMAGE = {
    "missing": os.unlink,
    "empty": lambda path: os.truncate(path, 0),
    "truncated": lambda path: os.truncate(path, os.path.getsize(path) // 3),
    "header": lambda path: overwrite(path, 0),
    "second header": lambda path: overwrite(path, 4200),
    "block": spoil_a_block,
    "log": spoil_the_log,
    "unreadable": lambda path: (os.unlink(path), os.mkdir(path)),
    "foreign": lambda path: (os.unlink(path), duckdb.connect(path).close()),
}


@pytest.fixture
def told(tmp_path):
    return tmp_path / "told"


@pytest.fixture
def life(live, told):
    life = live(notify__command=["sh", "-c", f"cat >> {told}"])
    with life.database.lease() as db:
        db.execute(f"INSERT INTO imported SELECT md5(i::TEXT) FROM range({ROWS}) t(i)")
    return life


def rows(life):
    with life.database.lease() as db:
        return db.execute("SELECT count(*) FROM imported").fetchone()[0]


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_stops_everything_is_told_once_spares_the_backup_and_can_be_undone(
    life, home, clock, told, kind
):
    backup = backups.back_up(life.database, clock())
    life.database.verify()
    DAMAGE[kind](home.database)
    clock.advance(days=1, hours=5)
    for attempt in (pulse.watch, hold_session, rows, lambda _: backups.back_up(life.database, clock())):
        with pytest.raises(DatabaseLostError, match="intrusive recover"), outage.reported(life):
            attempt(life)
    assert told.read_text().count("needs you. database: no session can run") == 1
    assert list(backup.parent.iterdir()) == [backup]

    remains = {path.name: path.read_bytes() for path in Path(home.root).glob("*.duckdb*") if path.is_file()}
    done = recover(life, empty=False)
    assert {path.name: path.read_bytes() for path in map(Path, done.kept) if path.is_file()} == remains
    assert (rows(life), done.backup) == (ROWS, str(backup))
    assert hold_session(life).cause == "paused"
    assert "budget" in read_pause(home).reason


def test_the_commands_say_red_or_name_the_way_back_and_the_controls_work(life, home, told):
    configure(home, schedule__timezone=zone_where_it_is_noon().key)
    spoil_a_block(home.database)
    [check] = intrusive_json("status")["checks"]
    assert (check["part"], check["light"]) == ("database", "red") and "checksum" in check["detail"]
    doctor = intrusive("doctor", check=False)
    assert doctor.returncode == 1 and "● red" in doctor.stdout
    for command in ("day", "run night", "up", "resume"):
        refused = intrusive(*command.split(), check=False)
        assert refused.returncode == 1 and "intrusive recover" in refused.stderr
    for command in ("pause", "down", "config set agent.name Ember"):
        intrusive(*command.split())
    assert told.read_text().count("needs you") == 1
    assert "no sound backup" in intrusive("recover", check=False).stderr
    assert "empty database" in intrusive("recover", "--empty").stdout
    assert intrusive_json("status")["paused"] and rows(life) == 0


def test_a_released_home_is_not_given_a_new_database_but_bare_settings_are(home, tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "fixtures/0.1.0/data.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    os.unlink(home.database)
    with pytest.raises(DatabaseLostError, match="is missing"):
        rows(Life(home))
    shutil.rmtree(home.path("work"))
    assert rows(Life(home)) == 0


def test_a_released_home_that_was_opened_once_is_known_to_have_had_a_database(home, tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "fixtures/0.1.0/data.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    rows(Life(home))
    os.unlink(home.database)
    for folder in ("work", "backups", "run"):
        shutil.rmtree(home.path(folder))
    with pytest.raises(DatabaseLostError, match="is missing"):
        rows(Life(home))


def test_a_home_that_lost_its_settings_too_can_be_recovered(life, home, clock):
    backups.back_up(life.database, clock())
    os.unlink(home.database)
    os.unlink(home.config)
    recover(Life(home), empty=False)
    assert rows(life) == ROWS


def test_three_days_of_backups_are_kept_and_a_damaged_one_is_passed_over(life, home, clock):
    made = []
    for hours in (0, 24, 24, 24, 1, 1):
        clock.advance(hours=hours)
        made.append(backups.back_up(life.database, clock()))
    assert backups.newest_first(home) == [made[5], made[2], made[1]]
    assert made[5].stat().st_mode & 0o777 == 0o600
    spoil_a_block(str(made[5]))
    os.unlink(home.database)
    done = recover(life, empty=False)
    assert done.backup == str(made[2]) and made[5].name in done.notes[0]


def test_a_sound_or_busy_database_is_never_replaced(life, home):
    with pytest.raises(IntrusiveError, match="is sound"):
        recover(life, empty=True)
    with lock(home, "session"), pytest.raises(IntrusiveError, match="session is running"):
        recover(life, empty=True)
    with duckdb.connect(home.database):
        refused = intrusive("recover", "--empty", check=False).stderr
    assert "Could not set lock" in refused and "intrusive recover" not in refused
    with pytest.raises(DatabaseError) as mistake, life.database.lease() as db:
        db.begin()
    assert not isinstance(mistake.value, DatabaseLostError)
    assert rows(life) == ROWS


def test_a_failed_alert_is_shown_and_tried_again_and_a_second_loss_is_news(home, tmp_path, told):
    works = tmp_path / "works"
    notify = ["sh", "-c", f"test -e {works} && cat >> {told}"]
    configure(home, notify__command=notify, schedule__timezone=zone_where_it_is_noon().key)
    life, error = Life(home), DatabaseError("gone")
    assert [check.light for check in outage.report(life, error)] == ["red", "yellow"]
    works.touch()
    assert len(outage.report(life, error)) == 2
    os.utime(home.path("run", "outage", "command"), (0, 0))
    assert len(outage.report(life, error)) == 1
    pulse.watch(life)
    outage.report(life, error)
    assert told.read_text().count("gone") == 2


@pytest.mark.parametrize("way", ["backup", "empty", "export"])
def test_ids_go_on_and_later_work_is_named_and_left_alone(home, live, clock, tmp_path, way):
    shop = make_repository(tmp_path / "shop", {"a.txt": "a\n"})
    only_thought(home)
    agent = python_agent("import os; open(os.urandom(4).hex(), 'w').write('x')")
    life = live(work__projects=[str(shop)], **agent)
    backups.back_up(life.database, clock())
    export(life, tmp_path / "export")
    later = hold_session(life)
    review.note_shown(life, later.work, later.tip)
    git(shop, "branch", "intrusive/7-chore")
    os.truncate(home.database, 100)

    if way == "export":
        notes = restore(home, tmp_path / "export", dry_run=False).notes
    else:
        notes = recover(life, empty=way == "empty").notes
    assert all(
        name in "\n".join(notes) for name in (later.folder, later.branch, "intrusive/7-chore", "paused")
    )
    assert read_pause(home).reason
    intrusive("resume")
    fresh = hold_session(life)
    assert (fresh.id, fresh.work, fresh.status) == (8, later.work + 1, "done")
    assert git(later.folder, "rev-parse", "HEAD") == later.tip
    assert len(intrusive_json("history")) == 2 and intrusive_json("review", "list", "--all")
    intrusive("brief")


def test_spooled_decisions_keep_their_session_and_an_approval_is_asked_for_again(life, home, clock):
    with life.database.lease() as db:
        REVIEWS.insert(db, Review(1, "request", clock(), "Push", status="accepted", decided_at=clock()))
    backups.back_up(life.database, clock())
    spool.append(home, {"session": None})
    spool.append(home, {"session": 41})
    os.unlink(home.database)
    recover(life, empty=False)
    with life.database.lease() as db:
        assert (SESSIONS.next_id(db), REVIEWS.get(db, 1).status) == (42, "pending")
