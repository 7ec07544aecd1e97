"""A night under the real scheduler, with every process on a clock that the test moves."""

import os
import shutil
import struct
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest

from mind.calendar import night_of
from mind.life import Life
from mind.work import agenda
from storage.tables import sessions
from tests.support.commands import intrusive, processes_of, running_up, wait_until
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
        f"echo $INTRUSIVE_SESSION >> {starts}; touch job-$INTRUSIVE_SESSION; "
        f"if [ $INTRUSIVE_SESSION = 5 ]; then touch {hung}; exec sleep 600; fi; "
        """echo '{"cost_usd": 0.75, "summary": "![x](http://example.com/x.png) ```"}'"""
    )
    only_thought(home)
    configure(home, agent__host="command", agent__command=["sh", "-c", line], work__projects=projects)
    configure(home, schedule__timezone=zone_where_it_is_noon().key, schedule__pop_ins="off")
    configure(home, schedule__night_sessions=2, schedule__jitter_minutes=0, budget__usd_per_day=7.5)
    # Between two hourly health runs and after the evening's flows, so that moving the clock starts none of those.
    configure(home, schedule__night_start="02:51", schedule__night_end="03:35")
    life = Life(home)
    for number in range(1, 13):
        agenda.add(life, f"Job {number}", projects[number % 2], "medium", None)
    day = life.today()
    night_start, night_end = night_of(day, life.config.schedule)
    (tmp_path / "tasks.py").write_text("raise SystemExit('the wrong tasks.py was imported')")

    def held():
        with life.database.lease() as db:
            return sessions.of_day(db, day)

    def states_of_runs(**parameters):
        runs = up.api("/flow_runs/filter")
        return {
            run["id"]: run["state_name"] for run in runs if parameters.items() <= run["parameters"].items()
        }

    set_clock(night_start - timedelta(minutes=9))
    with running_up(home, cwd=tmp_path) as up:
        now = intrusive("run", "night", "--item", 12, cwd=tmp_path)
        assert "agenda-12" in now.stdout and "  build\n" in now.stderr
        assert "review show 1" in intrusive("run", "night", "--item", 12, check=False).stderr
        assert len(held()) == 1, "nothing starts by itself before the night"

        set_clock(night_start)
        wait_until(hung.exists, 600)
        [agent] = [process for process in processes_of(home) if process.info["cmdline"] == ["sleep", "600"]]
        next(parent for parent in agent.parents() if "prefect" in " ".join(parent.cmdline())).kill()
        # Too late for the first planned time, so no new run comes of the plan.
        set_clock(night_start + timedelta(minutes=22))
        wait_until(lambda: sum(session.status == "done" for session in held()) == 9, 600)

        set_clock(night_end)
        workshop = next(
            d for d in up.api("/deployments/filter") if d["entrypoint"].endswith("night_workshop")
        )
        repeat = {"parameters": {"planned_at": night_end.isoformat()}, "state": {"type": "SCHEDULED"}}
        up.api(f"/deployments/{workshop['id']}/create_flow_run", repeat)
        wait_until(lambda: set(states_of_runs(planned_at=night_end.isoformat()).values()) == {"Skipped"}, 600)
        wait_until(lambda: states_of_runs()[held()[4].flow_run] == "Crashed", 600)
        states = states_of_runs()
        pages = [artifact["data"] for artifact in up.api("/artifacts/filter")]
    assert processes_of(home) == []

    worked = [session for session in held() if session.dispatched]
    assert [session.agenda_item for session in worked] == [12, 1, 2, 3, 4, 4, 5, 6, 7, 8]
    assert all(session.project == projects[session.agenda_item % 2] for session in worked)
    assert all(session.started_at >= night_start for session in worked[1:])
    assert [states[session.flow_run] for session in worked] == ["Done"] * 4 + ["Crashed"] + ["Done"] * 5
    assert len({session.flow_run for session in worked}) == len(worked) and worked[5].continues == 5
    assert starts.read_text().split() == [str(session.id) for session in worked]
    skipped = [(session.planned_at, session.cause) for session in held() if not session.dispatched]
    assert skipped == [(night_start, "agenda"), (night_end, "budget")]
    for start in ("# Ritual", "# Morning brief"):
        assert any(page.startswith(start) for page in pages)
    assert any("````text\n![x](http://example.com/x.png) ```\n````" in page for page in pages)
