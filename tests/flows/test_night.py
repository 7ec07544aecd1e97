"""A night under the real scheduler, with every process on a clock that the test moves."""

import os
import shutil
import struct
import subprocess
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest

from mind.calendar import night_of
from mind.life import Life
from mind.reports.agenda import agenda_view
from mind.work import agenda
from storage.tables import sessions
from tests.support.commands import intrusive, intrusive_json, processes_of, running_up, wait_until
from tests.support.homes import configure, only_thought, zone_where_it_is_noon
from tests.support.projects import make_repository

CLOCK_SOURCE = Path(__file__).parents[2] / "benchmarks/clock.c"


@pytest.fixture
def set_clock(tmp_path, monkeypatch):
    """Sets the wall clock of each process that is started from here on, also while it runs."""
    if not (shutil.which("cc") and psutil.LINUX):
        pytest.skip("the virtual clock needs Linux and a C compiler")
    library, offset = tmp_path / "clock.so", tmp_path / "clock"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, CLOCK_SOURCE, "-ldl"], check=True)
    offset.write_bytes(bytes(8))
    monkeypatch.setenv("DRILL_CLOCK", str(offset))
    monkeypatch.setenv("LD_PRELOAD", str(library))

    def set_to(moment):
        with offset.open("r+b") as file:
            file.write(struct.pack("q", round((moment - datetime.now(UTC)).total_seconds())))

    return set_to


def test_a_night_works_through_the_agenda_survives_a_kill_and_ends_with_the_budget(home, tmp_path, set_clock):
    projects = [
        str(make_repository(Path(os.environ["HOME"], name), {"a.txt": "a\n"})) for name in ("shop", "site")
    ]
    starts, hung = tmp_path / "starts", tmp_path / "hung"
    line = (
        f"echo $INTRUSIVE_SESSION >> {starts}; "
        f"if grep -q 'Job number 4' && [ ! -e {hung} ]; then touch {hung}; sleep 600; fi; "
        """echo done > job-$INTRUSIVE_SESSION.txt; echo '{"cost_usd": 0.75}'"""
    )
    only_thought(home)
    configure(home, agent__host="command", agent__command=["sh", "-c", line], work__projects=projects)
    configure(home, schedule__timezone=zone_where_it_is_noon().key, schedule__pop_ins="off")
    # The one planned time is moved below, so that only the night's start can begin the work.
    configure(home, schedule__night_sessions=1, budget__usd_per_day=7.5, budget__sessions_per_day=20)
    life = Life(home)
    for number in range(1, 13):
        agenda.add(life, f"Job number {number}.", projects[number % 2], "medium", None)
    day = life.today()
    night_start, _ = night_of(day, life.config.schedule)

    def held():
        with life.database.lease() as db:
            return sessions.of_day(db, day)

    with running_up(home) as up:
        with life.database.lease() as db:
            db.execute(
                "UPDATE plan SET planned_at = ?", [(night_start + timedelta(hours=3)).replace(tzinfo=None)]
            )
        assert held() == [], "nothing starts before the night"
        set_clock(night_start)
        wait_until(hung.exists, 600)
        [agent] = [process for process in processes_of(home) if process.info["cmdline"] == ["sleep", "600"]]
        next(parent for parent in agent.parents() if "prefect" in " ".join(parent.cmdline())).kill()
        # Past the minute in which the scheduler would not try again.
        set_clock(held()[-1].started_at + timedelta(minutes=3))
        wait_until(lambda: sum(session.status == "done" for session in held()) == 9, 600)
        set_clock(night_start + timedelta(hours=3))
        wait_until(lambda: held()[-1].status == "skipped", 600)
        runs = {run["id"]: run["state_name"] for run in up.api("/flow_runs/filter")}

    *worked, planned = held()
    assert [session.agenda_item for session in worked] == [1, 2, 3, 4, 4, 5, 6, 7, 8, 9]
    assert all(session.project == projects[session.agenda_item % 2] for session in worked)
    assert all(session.started_at >= night_start for session in worked)
    assert [runs[session.flow_run] for session in worked] == ["Done"] * 3 + ["Crashed"] + ["Done"] * 6
    assert len({session.flow_run for session in worked}) == len(worked) and worked[3].cause == "killed"
    assert Counter(starts.read_text().split()) == {str(session.id): 1 for session in worked}
    assert (planned.planned_at, planned.cause) == (night_start + timedelta(hours=3), "budget")
    assert len(agenda_view(life)) == 12 and processes_of(home) == []


def test_the_agenda_can_be_run_now_whole_or_one_item(home):
    configure(home, agent__host="command", agent__command=["sh", "-c", "touch made"])
    life = Life(home)
    for text in ("One", "Two", "Three"):
        agenda.add(life, text, None, "medium", None)
    one = intrusive("run", "night", "--item", 2)
    assert "agenda-2" in one.stdout and "  build\n" in one.stderr
    assert "review show 1" in intrusive("run", "night", "--item", 2, check=False).stderr
    assert [session["thought"] for session in intrusive_json("run", "night", "--all")] == [
        "agenda-1",
        "agenda-3",
    ]
