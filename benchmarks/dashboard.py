"""How long each page's data takes with a million guard decisions and 20,000 sessions, while a writer holds sessions.

Usage: python -m benchmarks.dashboard
"""

import multiprocessing
import statistics
import time
from tempfile import TemporaryDirectory

from benchmarks.large_home import large_home
from mind.life import Life
from mind.memory.recall import Recall
from mind.reports import lists, pages
from mind.reports.health import health_history
from mind.reports.live import live_view
from mind.reports.triage import queue_view
from mind.runtime.pulse import watch
from mind.session.sequence import hold_session
from storage.db.search import Search
from storage.home import Home
from storage.tables.decisions import DecisionFilter

DECISIONS, SESSIONS, ROUNDS = 1_000_000, 20_000, 15
FLAGGED, EVERYTHING = DecisionFilter(["ask", "block"]), DecisionFilter(["ask", "block", "pass"])
FIRST_PAGE = slice(0, 15)
PAGES = {
    "Today": lambda life: (live_view(life), pages.today(life, watch(life)), queue_view(life)),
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
        home, new = large_home(f"{folder}/large", SESSIONS, DECISIONS), time_pages(Home(f"{folder}/new"))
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
    print(f"{'':26}{'new home':>9}{'alone':>8}{'beside a writer':>17}{'slowest':>9}")
    for name in PAGES:
        typical = [statistics.median(times[name]) for times in (new, alone, beside)]
        print("{:26}{:9.2f}{:8.2f}{:17.2f}{:9.2f}".format(name, *typical, max(beside[name])))
