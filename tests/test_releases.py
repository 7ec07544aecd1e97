"""What a release stored opens whole in this one. scripts/make_release_fixture.py writes each fixture."""

import json
import re
import tarfile
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pytest

from mind.life import Life
from mind.memory import remembering
from mind.reports.history import session_view
from mind.reports.review import list_view, show_view
from mind.transfer.manifest import checksum
from mind.transfer.restore import restore
from safety.guard import Guard
from safety.senses.novelty_file import NoveltyFile
from safety.undo.history import list_points
from storage.db import database, dump
from storage.home import Home
from storage.pause import read_pause
from storage.settings.achievements import load_achievements
from storage.tables import adaptations, steps
from storage.tables.memories import MEMORIES
from storage.tables.sessions import SESSIONS
from storage.undo.store import open_store
from tests.support.views import guard_log_of
from world.workspaces.scratch import Scratch

RELEASES = sorted(path.parent for path in (Path(__file__).parent / "fixtures").glob("*/data.tar.xz"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, tmp_path):
    with tarfile.open(request.param / "data.tar.xz") as archive:
        archive.extractall(tmp_path / "release", filter="data")
    return tmp_path / "release"


@pytest.fixture(params=["home", "export"])
def life(request, release, home):
    if request.param == "home":
        return Life(Home(release / "home"))
    restore(home, release / "export", dry_run=False)
    return Life(home)


def as_stored_now(db, table, release):
    """Its rows, with the facts that a release kept in them and that are now stored elsewhere."""
    if (release / "export/tables/goals.jsonl").exists():  # Nothing has moved since 0.3.0.
        return [json.loads(row) for batch in dump.json_rows(db, table) for row in batch]
    views = {"work": "full_work", "reviews": "full_reviews", "sessions": "judged_sessions"}
    source = (views | {"flow_marks": "flow_finishes"}).get(table, table)
    rows = [json.loads(row) for batch in dump.json_rows(db, source) for row in batch]
    for row in rows:
        if table == "work":
            row |= row["evidence"]
        elif table == "sessions":
            row |= {"warnings": row["other_warnings"], "check_output": steps.check_output(db, row["id"])}
    return rows


def test_every_value_of_every_table_is_there(life, release):
    guard_log_of(life)
    for path in (release / "export/tables").iterdir():
        stored = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        with life.database.lease() as db:
            found = as_stored_now(db, path.stem, release)
        assert len(found) == len(stored) > 0, path.name
        for then, now in zip(stored, found, strict=True):
            then.pop("folder", None)  # It follows the home.
            assert {key: now[key] for key in then} == then, path.name


def test_the_records_read_as_they_did(life):
    with life.database.lease() as db:
        # The home was made as /fixture, and is not opened there.
        db.execute("UPDATE sessions SET folder = regexp_replace(folder, '^/fixture', ?)", [life.home.root])
        session, memory, learned = SESSIONS.get(db, 1), MEMORIES.get(db, 1), adaptations.in_force(db)
    assert (session.started_at, session.tags) == (datetime(2026, 6, 10, 1, 17, tzinfo=UTC), ["verse"])
    assert session_view(life, session).summary == "Wrote a haiku on snø."
    assert (memory.text, memory.pinned) == ("Never touch the billing code.", True)
    assert learned.weights["night"]["write-a-haiku"]["weight"] == 1.2
    assert [item.title for item in list_view(life)] == ["A haiku"]
    assert "+Snow on the commit" in show_view(life, 1).diff
    log = guard_log_of(life)
    assert {row.id: row.verdict for row in log} == {"loaded": "block", "spooled": "pass"}
    assert remembering.add(life, "One more.", source="human") == 2


def test_the_files_read_as_they_did(life):
    assert (life.config.agent.name, life.config.schedule.timezone) == ("Fossil", "Europe/Oslo")
    assert life.catalog.moods["meticulous"].emoji == "🔬"
    assert life.catalog.thoughts["write-a-haiku"].prompt == "Write a haiku."
    assert load_achievements(life.home)["poet"].name == "Poet"
    assert Guard(life.home.root).check_command("npm publish", "/").rule == "no-publishing"
    assert read_pause(life.home).reason == "you paused it"
    assert len(NoveltyFile(life.home, None).novelty.shapes) == 2
    assert Path(life.home.path("work/1-write-a-haiku/haiku.txt")).read_text() == "Snow on the commit\n"


@pytest.mark.parametrize("release", RELEASES[:1], ids=lambda path: path.name, indirect=True)
@pytest.mark.parametrize("is_edited", [False, True])
def test_waiting_work_is_still_known_to_be_the_agents_unless_the_human_edited_it(life, release, is_edited):
    haiku = Path(life.home.path("work/1-write-a-haiku/haiku.txt"))
    if is_edited:
        haiku.write_text("Mine now\n")
    folder = Scratch(str(haiku.parent))
    assert folder.files() == ["haiku.txt"]
    assert folder.discard(folder.tip(), for_good=True) == (["haiku.txt"] if is_edited else [])
    assert haiku.exists() == is_edited


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda path: path.name, indirect=True)
def test_the_undo_store_still_gives_its_file(release):
    """Release 0.1.0 had none."""
    [point] = list_points(home := Home(release / "home"))
    assert (point.subject, point.paths) == ("rm notes.md", ["/fixture/shop/notes.md"])
    with open_store(home) as store:
        [copy] = store.copies_at(store.point(point.id))
        assert b"".join(store.objects.read(copy.content)) == b"My only copy.\n"


def test_a_fixture_holds_nothing_of_the_machine_that_made_it(release):
    assert not (release / "home/secrets").exists()
    for path in release.rglob("*"):
        assert path.is_dir() or not re.search(rb"/(tmp|home|Users|root|var)/", path.read_bytes()), path


@pytest.mark.parametrize("folder", RELEASES, ids=lambda path: path.name)
def test_released_migrations_never_change(folder):
    released = list(json.loads((folder / "migrations.json").read_text()).items())
    current = [(script.name, checksum(script)) for script in database.MIGRATIONS]
    assert current[: len(released)] == released, "add a new migration instead"


def test_this_version_has_a_fixture():
    assert version("intrusive-thoughts") in [folder.name for folder in RELEASES]
