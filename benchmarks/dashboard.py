"""How long each page's data takes with a million guard decisions and 20,000 sessions, while a writer holds sessions.

Usage: python -m benchmarks.dashboard
"""

import multiprocessing
import statistics
import time
from tempfile import TemporaryDirectory

from mind.life import Life
from mind.memory.recall import Recall
from mind.reports import lists, pages
from mind.reports.health import health_history
from mind.reports.live import live_view
from mind.reports.triage import queue_view
from mind.runtime.pulse import watch
from mind.session.sequence import hold_session
from mind.simulation.demo import demo_home, fill
from storage.db.search import Search
from storage.home import Home
from storage.settings.config_file import set_value
from storage.tables.decisions import DecisionFilter

DECISIONS, SESSIONS, DAYS_OF_DECISIONS, ROUNDS = 1_000_000, 20_000, 90, 15
FLAGGED, EVERYTHING = DecisionFilter(["ask", "block"]), DecisionFilter(["ask", "block", "pass"])
FIRST_PAGE = slice(0, 15)
PAGES = {
    "Today": lambda life: (live_view(life), pages.today(life, watch(life))),
    "Review": lambda life: (queue_view(life), lists.decided_list(life, Search())[FIRST_PAGE]),
    "Activity, 90 days": lambda life: (
        pages.activity(life, 90),
        lists.session_list(life, Search())[FIRST_PAGE],
    ),
    "Amygdala": lambda life: (pages.amygdala(life), lists.decision_list(life, Search(), FLAGGED)[FIRST_PAGE]),
    "Amygdala, searching all": lambda life: (
        pages.amygdala(life),
        lists.decision_list(life, Search("ffprobe"), EVERYTHING)[FIRST_PAGE],
    ),
    "Memory": lambda life: (pages.memory(life), lists.memory_list(life, Search(), None)[FIRST_PAGE]),
    "Memory, searching": lambda life: (
        pages.memory(life),
        pages.memories_with(life, [found.id for found in Recall(life).search("rounding", 100)][FIRST_PAGE]),
    ),
    "Growth": pages.growth,
    "Health": lambda life: (watch(life), health_history(life)),
}


def enlarge(life: Life) -> None:
    """Copies the demo's sessions, work and reviews into the past, and its decisions over the last 90 days."""
    with life.database.lease() as db:
        [(sessions, reviews, decisions)] = db.execute(
            "SELECT (SELECT max(id) FROM sessions), (SELECT max(id) FROM reviews), (SELECT count(*) FROM decisions)"
        ).fetchall()
        copies = f"range(1, {-(-SESSIONS // sessions)}) copies(n)"
        db.execute(f"""
            INSERT INTO sessions SELECT * EXCLUDE (n) REPLACE (id - n * {sessions} AS id, day - (n * 31)::INT AS day,
                created_at - to_days(n * 31) AS created_at, started_at - to_days(n * 31) AS started_at,
                planned_at - to_days(n * 31) AS planned_at, folder || n AS folder, work - n * {reviews} AS work)
                FROM sessions, {copies} ORDER BY id;
            INSERT INTO work SELECT * EXCLUDE (n) REPLACE (id - n * {reviews} AS id,
                session - n * {sessions} AS session) FROM work, {copies};
            INSERT INTO reviews SELECT * EXCLUDE (n) REPLACE (id - n * {reviews} AS id,
                session - n * {sessions} AS session, 'accepted' AS status,
                created_at - to_days(n * 31) AS decided_at) FROM reviews, {copies};
            INSERT INTO decisions SELECT * EXCLUDE (n) REPLACE (md5(id || n)[:24] AS id,
                session - (n % {SESSIONS // sessions}) * {sessions} AS session,
                subject || ' # ' || hash(id, n) AS subject,
                timezone('UTC', now()) - to_seconds(hash(id, n) % {DAYS_OF_DECISIONS * 86400}) AS "at")
            FROM decisions, range(1, {-(-DECISIONS // decisions)}) copies(n) ORDER BY "at"
        """)
        print(
            db.execute("SELECT (SELECT count(*) FROM decisions), (SELECT count(*) FROM sessions)").fetchall()[
                0
            ]
        )


def keep_writing(root: str) -> None:
    """The steps of the session flow, without a pause between sessions."""
    while True:
        hold_session(Life(Home(root)), "day")


def sessions_held(home: Home) -> int:
    with Life(home).database.lease() as db:
        return int(db.execute("SELECT count(*) FROM sessions WHERE status != 'skipped'").fetchall()[0][0])


def time_pages(home: Home) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = {name: [] for name in PAGES}
    for _ in range(ROUNDS + 1):
        for name, load in PAGES.items():
            started = time.perf_counter()
            load(Life(home))
            seconds[name].append(time.perf_counter() - started)
    # The first round pays for the imports.
    return {name: times[1:] for name, times in seconds.items()}


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        like = Life(Home(folder))
        list(fill(like, seed=0, days=30))
        home = demo_home(like.home)
        for key, value in (("sessions_per_day", "100000"), ("usd_per_day", "1e6"), ("usd_per_month", "1e6")):
            set_value(home, f"budget.{key}", value)
        enlarge(Life(home))
        alone, held = time_pages(home), sessions_held(home)
        writer = multiprocessing.get_context("spawn").Process(
            target=keep_writing, args=[home.root], daemon=True
        )
        writer.start()
        beside = time_pages(home)
        assert writer.is_alive()
        writer.kill()
        held = sessions_held(home) - held
    print(f"The writer held {held} sessions.")
    print(f"{'':26}{'alone':>8}{'beside a writer':>17}{'slowest':>9}")
    for name in PAGES:
        print(
            f"{name:26}{statistics.median(alone[name]):8.2f}{statistics.median(beside[name]):17.2f}{max(beside[name]):9.2f}"
        )
