"""A home of format 7 with work on a real project, as release 0.1.0 left it."""

import json
import os
from pathlib import Path

import pytest

from mind.life import Life
from mind.reports.review import list_view, show_view
from mind.runtime import upkeep
from mind.session.sequence import hold_session
from mind.work import delivery, review
from mind.work.leaks import UNSEARCHED
from storage.db.database import connect, migrate, prepare
from storage.errors import IntrusiveError
from storage.tables.sessions import SESSIONS
from tests.support.homes import configure
from tests.support.projects import commit_files, git, make_repository
from world.workspaces.authorship import Authorship
from world.workspaces.loose_files import in_checkout

TOKEN = "ghp_" + "R7mQ2xLd9VbN4cTz8KwYh3FsJ6uPaE1gXo5B"
AT = "2026-06-09 02:17:00"
SESSION = {
    "day": "2026-06-08",
    "slot": "night",
    "status": "done",
    "created_at": AT,
    "started_at": AT,
    "host": "command",
    "odds": "[]",
    "reason": "",
    "summary": "Did it.",
    "self_reported": False,
    "energy": 0,
    "vibe": 0,
    "tags": "[]",
}
REVIEW = {
    "created_at": AT,
    "detail": "",
    "permissions": "[]",
    "fingerprint": "",
    "reason": "",
    "settled": False,
}


def insert(db, table, **row):
    db.execute(
        f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()]
    )


@pytest.fixture
def project(tmp_path):
    return make_repository(tmp_path / "shop", {"app.txt": "broken\n"})


@pytest.fixture
def life(home, project, clock):
    configure(
        home, work__projects=[str(project)], agent__host="command", agent__command=["touch", "more.txt"]
    )
    os.unlink(home.database)
    with connect(home.database) as db:
        prepare(db)
        migrate(db, 0, 7)

        def worked(number, thought, **facts):
            folder, branch = home.path("work", f"{number}-{thought}"), f"intrusive/{number}-{thought}"
            git(project, "worktree", "add", "-b", branch, folder)
            tip = commit_files(folder, {f"{number}.txt": f"new\n{TOKEN if number == 3 else ''}"})
            notes = {"seen": git(folder, "rev-parse", "HEAD^{tree}"), "foreign": [], "start": None}
            Path(git(folder, "rev-parse", "--absolute-git-dir"), "intrusive.json").write_text(
                json.dumps(notes)
            )
            place = {
                "folder": folder,
                "project": str(project),
                "branch": branch,
                "base": git(project, "rev-parse", "HEAD"),
            }
            paid = {"cap_usd": 0.75, "cost_usd": 0.2, "duration_seconds": 60, "changes": "1 file, +1 -0"}
            insert(db, "sessions", **SESSION | place | paid | facts, id=number, thought=thought, tip=tip)
            return REVIEW | {"session": number, "thought": thought, "folder": folder}

        insert(
            db,
            "agenda",
            id=4,
            text="Add a file",
            author="human",
            created_at=AT,
            status="open",
            priority="low",
        )
        first = worked(
            1, "agenda-4", task="Add a file", check_result="passed", warnings='["skips tests in a.py"]'
        )
        insert(db, "reviews", **first, id=7, kind="work", status="pending", title="Add a file: 1 file, +1 -0")
        second = worked(2, "chore") | {"status": "rejected", "decided_at": AT}
        git(project, "worktree", "remove", second["folder"])
        insert(db, "reviews", **second, id=8, kind="work", title="chore: 1 file, +1 -0")
        refused = {"reason": "its work was rejected", "fingerprint": "abc"}
        insert(db, "reviews", **second | refused, id=9, kind="request", title="Bash: make deploy")
        failed = {"status": "failed", "check_result": "timed-out", "reason": "the check timed out"}
        insert(
            db, "reviews", **worked(3, "chore", **failed), id=10, kind="work", status="pending", title="chore"
        )
        insert(db, "sessions", **SESSION | {"status": "skipped", "reason": "overdue by 3 h: asleep"}, id=4)
    return Life(home, clock)


def test_what_was_read_out_of_other_columns_has_its_own(life):
    with life.database.lease() as db:
        found = [(s.dispatched, s.cause, s.agenda_item, s.work) for s in SESSIONS.select(db, "ORDER BY id")]
    assert found == [
        (True, None, 4, 7),
        (True, None, None, 8),
        (True, "check", None, 10),
        (False, "overdue", None, None),
    ]
    assert [(item.id, item.check) for item in list_view(life)] == [(7, "passed"), (10, "failed")]


def test_waiting_work_is_shown_and_accepted(life, project):
    upkeep.settle(life)
    item = show_view(life, 7)
    assert (item.title, item.warnings) == (
        "Add a file",
        [{"kind": "weakened-tests", "text": "The diff skips tests in a.py."}],
    )
    assert "+new" in item.diff and [(step.name, step.cost_usd) for step in item.steps] == [
        ("build", 0.2),
        ("check", 0),
    ]
    review.accept(life, 7)
    with life.database.lease() as db:
        assert db.execute("SELECT status FROM agenda").fetchall() == [("done",)]
    assert (project / "1.txt").exists() and not Path(item.folder).exists()


def test_its_work_is_searched_for_credentials_once_and_never_pushed_with_one(life, project, tmp_path):
    git(project, "clone", "--bare", "--single-branch", ".", str(remote := tmp_path / "remote"))
    git(project, "remote", "add", "origin", str(remote))
    assert UNSEARCHED in show_view(life, 10).warnings
    with pytest.raises(IntrusiveError, match=r"`secret` warning, for 3\.txt:2"):
        delivery.publish(life, 10)
    assert git(remote, "branch", "--format=%(refname:short)") == "main"
    assert [[warning["kind"] for warning in item.warnings] for item in list_view(life)] == [
        ["weakened-tests"],
        ["secret"],
    ]


def test_rejected_work_is_restored_with_its_request(life, project):
    review.restore(life, 8)
    assert [item.id for item in list_view(life)] == [7, 8, 9, 10]
    review.accept(life, 8)
    assert (project / "2.txt").exists()


def test_unfinished_work_is_continued_under_its_id(life):
    session = hold_session(life)
    assert (session.continues, session.work, show_view(life, 10).changes) == (3, 10, "2 files, +2 -0")


def test_a_folder_that_was_there_before_the_agent_is_still_not_its_work(life, project, home):
    folder = Path(home.path("work", "3-chore"))
    (folder / "private").mkdir()
    for name in ("private/key.txt", "new.txt"):
        (folder / name).write_text("text\n")
    notes = Path(git(folder, "rev-parse", "--absolute-git-dir"), "intrusive.json")
    notes.write_text(json.dumps({"foreign": ["private/"]}))
    authorship = Authorship(str(folder), notes, in_checkout)
    assert authorship.by_agent(authorship.survey()) == ["new.txt"]
    assert "private/key.txt" in json.loads(notes.read_text())["foreign"]
