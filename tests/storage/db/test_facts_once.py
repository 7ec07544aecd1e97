"""A home of format 15, in which sessions, work and reviews each held a copy of the same facts."""

import json
import os

import pytest

from mind.life import Life
from mind.reports.review import show_view
from mind.session.sequence import hold_session
from storage.db.database import connect, migrate, prepare
from storage.evidence import Evidence
from storage.tables.reviews import REVIEWS
from storage.tables.sessions import SESSIONS
from storage.tables.work import WORK
from tests.storage.db.test_format_8 import REVIEW, SESSION, insert
from tests.support.homes import configure, only_thought

PLACE = {"folder": "/work/1-chore", "project": "/shop", "branch": "intrusive/1-chore", "base": "a0"}
LARGE, UNREAD = {"kind": "large", "text": "Too large."}, "Its output could not be read."


@pytest.fixture
def life(home):
    configure(home)
    os.unlink(home.database)
    with connect(home.database) as db:
        prepare(db)
        migrate(db, 0, 15)
        session = SESSION | PLACE | {"thought": "agenda-4", "agenda_item": 4, "work": 1, "changes": "1 file"}
        insert(
            db, "sessions", **session, id=1, tip="b1", check_result="timed-out", warnings='["Skips a test."]'
        )
        said = json.dumps([LARGE["text"], UNREAD])
        insert(db, "sessions", **session, id=2, tip="b2", check_result="passed", warnings=said)
        insert(db, "sessions", **session, id=3, tip="b2")  # It neither changed nor checked the work.
        evidence = {'"check"': "passed", "proof": "shown", "warnings": json.dumps([LARGE])}
        evidence["findings"] = json.dumps(["Newly passing: a.", UNREAD])
        version = {
            "title": "Fix",
            "tip": "b2",
            "changes": "1 file",
            "commits": '["b1", "b2"]',
            "url": "pull/1",
        }
        insert(db, "work", **PLACE | evidence | version, id=1)
        item = REVIEW | {
            "status": "pending",
            "session": 3,
            "thought": "agenda-4",
            "agenda_item": 4,
            "title": "Fix",
        }
        insert(db, "reviews", **item, id=1, kind="work", folder=PLACE["folder"])
        insert(db, "reviews", **item, id=2, kind="request", folder=PLACE["folder"])
        insert(db, "reviews", **item, id=3, kind="agenda")
        insert(
            db,
            "reviews",
            **item | {"session": None, "thought": "chore", "agenda_item": None},
            id=4,
            kind="request",
        )
    return Life(home)


def test_work_reads_its_version_from_the_session_that_checked_it(life):
    with life.database.lease() as db:
        work = WORK.get(db, 1)
    assert {key: getattr(work, key) for key in PLACE} == PLACE
    assert (work.session, work.title, work.tip, work.commits, work.url) == (
        2,
        "Fix",
        "b2",
        ["b1", "b2"],
        "pull/1",
    )
    assert work.evidence == Evidence("passed", "shown", [LARGE], ["Newly passing: a."])
    assert work.findings == ["Newly passing: a.", UNREAD]


def test_each_session_keeps_its_own_check_and_warnings(life):
    with life.database.lease() as db:
        found = [(s.tip, s.check_result, s.warnings) for s in SESSIONS.select(db, "ORDER BY id")]
    assert found == [
        ("b1", "failed", ["Skips a test."]),
        ("b2", "passed", ["Too large.", UNREAD]),
        ("b2", None, []),
    ]


def test_a_review_reads_what_its_session_knows_and_saving_it_stores_no_copy(life):
    with life.database.lease() as db:
        found = [
            (r.thought, r.agenda_item, REVIEWS.save(db, r).folder) for r in REVIEWS.select(db, "ORDER BY id")
        ]
        stored = db.execute("SELECT thought, agenda_item FROM reviews ORDER BY id").fetchall()
    in_the_folder = ("agenda-4", 4, PLACE["folder"])
    assert found == [in_the_folder, in_the_folder, ("agenda-4", 4, None), ("chore", None, None)]
    assert stored == [(None, None)] * 3 + [("chore", None)]


def test_evidence_that_was_stored_before_a_field_was_added_reads_with_its_default(live, home):
    only_thought(home)
    life = live(agent__host="command", agent__command=["touch", "new.txt"])
    hold_session(life)
    with life.database.lease() as db:
        db.execute("""UPDATE sessions SET evidence = '{"check": "passed"}'""")
    assert (show_view(life, 1).check, show_view(life, 1).warnings) == ("passed", [])
