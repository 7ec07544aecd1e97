import os
from datetime import timedelta
from pathlib import Path

import pytest

from mind.memory import remembering
from mind.runtime import retention
from mind.session.sequence import hold_session
from mind.work import review
from storage.db.table import query
from storage.tables import decisions
from storage.tables.decisions import DECISIONS, Decision
from storage.tables.heartbeats import HEARTBEATS, Heartbeat
from storage.tables.memories import MEMORIES
from storage.tables.outbox import OUTBOX, Message
from storage.tables.sessions import SESSIONS
from tests.support.commands import intrusive_json


def decide(life, name, days_ago=0, session=None, verdict="pass", mark=None, host="claude"):
    at, enforced = life.now() - timedelta(days=days_ago), verdict == "block"
    row = Decision(
        name, at, host, "", session, "Bash", "ls", "/", verdict, enforced, None, None, *[""] * 4, None, mark
    )
    with life.database.lease() as db:
        DECISIONS.insert(db, row)


def kept_after_clearing(life):
    retention.clear_away(life)
    with life.database.lease() as db:
        return {row.id for row in decisions.latest(db, None, flagged_only=False)}


@pytest.mark.parametrize(
    ("days", "kept"), [(10, {"new"}), (50, {"new", "older"}), (0, {"new", "older", "oldest"})]
)
def test_decision_days_decides_which_decisions_stay(live, days, kept):
    life = live(retention__decision_days=days)
    for name, days_ago in (("new", 1), ("older", 20), ("oldest", 400)):
        decide(life, name, days_ago)
    assert kept_after_clearing(life) == kept


def test_marked_decisions_and_each_hosts_last_call_stay(live):
    life = live()
    decide(life, "marked", 400, mark="wrong")
    decide(life, "plain", 300)
    decide(life, "last", 200)
    decide(life, "last of another host", 500, host="codex")
    assert kept_after_clearing(life) == {"marked", "last", "last of another host"}


def test_review_and_evolution_keep_what_they_need_for_as_long_as_they_need_it(working, clock):
    life = working("echo fixed > app.txt", retention__decision_days=5)
    session = hold_session(life)
    decide(life, "call", session=session.id)
    decide(life, "veto", session=session.id, verdict="block")
    clock.advance(days=10)
    decide(life, "last")
    assert kept_after_clearing(life) == {"call", "veto", "last"}
    review.reject(life, 1, "no")
    assert kept_after_clearing(life) == {"call", "veto", "last"}, "it can still be restored"
    review.restore(life, 1)
    review.accept(life, 1)
    assert kept_after_clearing(life) == {"veto", "last"}
    clock.advance(days=1000)
    assert kept_after_clearing(life) == {"last"}
    with life.database.lease() as db:
        assert SESSIONS.get(db, session.id) and MEMORIES.get(db, 1)


@pytest.mark.parametrize(("days", "stays"), [(10, False), (30, True), (0, True)])
def test_log_days_decides_which_logs_stay(live, home, clock, days, stays):
    life, then = live(retention__log_days=days), clock.now
    names = [
        "logs/a.log",
        "logs/a.log.1",
        "guard/sessions/7.json",
        "guard/baselines/x",
        "guard/spool/damaged.log",
    ]
    files = [Path(home.path(name)) for name in [*names, "guard/spool/familiar.jsonl"]]
    for path in files:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("text")
        os.utime(path, (then.timestamp(), then.timestamp()))
    with life.database.lease() as db:
        HEARTBEATS.insert(db, Heartbeat(then, "green", 0, 1, None, None))
        OUTBOX.insert(db, Message(1, "unsent", "desktop", "hi", then, then))
        OUTBOX.insert(db, Message(2, "sent", "desktop", "hi", then, then, sent_at=then))
    clock.advance(days=20)
    retention.clear_away(life)
    assert [path.exists() and path.read_text() == "text" for path in files] == [stays] * len(names) + [True]
    with life.database.lease() as db:
        assert len(HEARTBEATS.select(db)) == stays
        assert [message.topic for message in OUTBOX.select(db, "ORDER BY id")] == ["unsent"] + [
            "sent"
        ] * stays


def test_the_file_shrinks_when_most_of_it_has_gone(live, home):
    life = live()
    first = remembering.add(life, "Keep me.", source="human")
    decide(life, "last")
    sql = """INSERT INTO decisions SELECT d.* REPLACE (md5(i::TEXT) AS id, TIMESTAMP '2020-01-01' AS "at",
             sha256(i::TEXT) || sha256((-i)::TEXT) AS subject, if(i % 50000 = 0, 'right', NULL) AS mark)
             FROM decisions d, range(150000) t(i)"""
    with life.database.lease() as db:
        query(db, sql)
    before = os.path.getsize(home.database)
    assert len(kept_after_clearing(life)) == 4
    assert os.path.getsize(home.database) < before / 4
    assert remembering.add(life, "And me.", source="human") == first + 1


def test_the_nightly_consolidation_clears_away(live):
    life = live()
    decide(life, "old", 4000)
    decide(life, "last")
    assert intrusive_json("run", "consolidate")["cleared"] == 1
