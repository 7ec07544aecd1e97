"""The time from one session's end to the next agent's start, while the scheduler works through an agenda."""

import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmarks.rig import Rig, wait_until
from mind.calendar import night_of
from mind.work import agenda
from storage.tables import sessions

ITEMS = 12


def main(folder: Path) -> None:
    rig, project, starts = Rig(folder, folder / "home", with_clock=True), folder / "shop", folder / "starts"
    git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
    subprocess.run([*git, "init", "--quiet", project], check=True)
    subprocess.run([*git, "-C", project, "commit", "--quiet", "--allow-empty", "--message=Start"], check=True)
    for key, value in {
        "agent.host": "command",
        "agent.command": f'["sh", "-c", "date +%s.%N >> {starts}; echo made > made.txt"]',
        "budget.usd_per_session": "0.5",
        "schedule.pop_ins": "off",
        "work.projects": f'["{project}"]',
    }.items():
        rig.intrusive("config", "set", key, value).check_returncode()
    rig.set_clock(rig.now().replace(hour=12))
    life = rig.life()
    day = life.today()
    rig.start()
    try:
        for number in range(ITEMS):
            agenda.add(life, f"Job {number}", str(project), "medium", None)
        rig.set_clock(night_of(day, life.config.schedule)[0])
        wait_until(lambda: starts.exists() and len(starts.read_text().split()) >= ITEMS, "the agenda", 1200)
    finally:
        rig.stop()
    with life.database.lease() as db:
        ends = [s.ended_at.timestamp() for s in sessions.of_day(db, day) if s.agenda_item and s.ended_at]
    gaps = [float(start) - end for end, start in zip(ends, starts.read_text().split()[1:], strict=False)]
    print(f"{len(gaps)} gaps: median {statistics.median(gaps):.2f} s, longest {max(gaps):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
