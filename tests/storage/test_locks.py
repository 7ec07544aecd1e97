import threading
from types import SimpleNamespace

import pytest
from filelock import Timeout

from storage import locks
from storage.db import database
from storage.db.database import Database
from storage.errors import DatabaseError
from storage.locks import fair_lock, lock


def test_a_lease_gives_up_when_nobody_gets_a_turn(home, monkeypatch):
    monkeypatch.setattr(database, "STALL_SECONDS", 0.05)
    with Database(home).lease(), pytest.raises(DatabaseError, match="stayed busy"), Database(home).lease():
        pass


def test_a_waiter_outlasts_the_limit_while_others_get_turns_and_no_longer(home, monkeypatch):
    """Each look at the clock is a whole limit later, and for the first five, someone else has had a turn."""
    looks, real_lock, waiter = [], lock, threading.current_thread()

    def take_a_turn():
        with fair_lock(home, "database", 1):
            pass

    def monotonic():
        if threading.current_thread() is not waiter:
            return 0
        looks.append(None)
        if len(looks) <= 5:
            (other := threading.Thread(target=take_a_turn)).start()
            other.join()
        return len(looks)

    def never_for_the_waiter(home, name):
        return real_lock(home, "taken" if threading.current_thread() is waiter else name)

    monkeypatch.setattr(locks, "time", SimpleNamespace(monotonic=monotonic))
    monkeypatch.setattr(locks, "lock", never_for_the_waiter)
    with real_lock(home, "taken"), pytest.raises(Timeout), fair_lock(home, "database", 0.2):
        pass
    assert len(looks) == 7


def test_a_crowd_takes_turns_and_loses_nothing(home):
    def write(number):
        with Database(home).lease() as db:
            db.execute("INSERT INTO plan VALUES (make_timestamp(?::BIGINT), '2026-01-01', 'day')", [number])

    crowd = [threading.Thread(target=write, args=[number]) for number in range(16)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in crowd:
            step(thread)
    with Database(home).lease() as db:
        assert db.execute("SELECT count(*) FROM plan").fetchone() == (16,)
