"""The fault drill: kills at random under load, then a full disk, a torn spool line and jumps of the clock.

Usage: python -m benchmarks.faults [--short] [--seed N]   (Linux, with chromium and a C compiler)
It exits with 1 if a record was lost or doubled, an agent's work or a saved file was lost, a session ran twice, or the
stack did not recover.
"""

import argparse
import json
import re
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import psutil

from benchmarks.rig import Rig, enter_namespaces, wait_until
from mind.limits.pausing import failures_in_a_row
from safety.installing.lasting_paths import shim_argv
from safety.undo.history import list_points, restore_point
from storage.guard import spool
from storage.pause import read_pause
from storage.tables.days import PLAN, Planned

WRITERS = 16
# How each kind of process is known, and how often it is killed.
KINDS = {
    "shim": ("safety/shim.py", 20),
    "command line": ("record-", 20),
    "resident": ("-I -m safety.resident", 10),
    "dashboard": ("-I -m streamlit_app.server", 8),
    "flow": ("prefect.", 12),
    "agent": ("sh -c echo", 8),
    "check": (": check; sleep", 6),
    "keeper": ("-I -m world.keeper", 4),
    "scheduler": ("-I -m flows.serve", 5),
    "prefect": ("-I -m prefect server", 4),
    "up": ("-I -m cli up", 3),
}
RECORDS = """SELECT regexp_extract(subject, 'record-[0-9]+') FROM decisions UNION ALL
             SELECT summary FROM sessions WHERE self_reported UNION ALL
             SELECT text FROM memories WHERE source = 'human' UNION ALL
             SELECT text FROM wal WHERE kind = 'observation'"""


class Load:
    """Half of the writers call the shim, and half the command line. Each record has a name of its own."""

    def __init__(self, rig: Rig, seed: int, rest_seconds: float) -> None:
        self.acknowledged: list[str] = []
        self.tracebacks: list[str] = []
        # Files that were overwritten after the hook had been shown that.
        self.overwritten: list[Path] = []
        self._rig, self._numbers, self._done, self._rest = rig, count(), threading.Event(), rest_seconds
        self._threads = [
            threading.Thread(target=self._write, args=[index % 2, Random(f"{seed} {index}")], daemon=True)
            for index in range(WRITERS)
        ]
        for thread in self._threads:
            thread.start()

    def _write(self, is_shim: bool, rng: Random) -> None:
        while not self._done.wait(rng.uniform(0, self._rest / (8 if is_shim else 1))):
            name = f"record-{next(self._numbers)}"
            if is_shim:
                (file := self._rig.folder / "files" / name).write_text(name)
                call = {"command": f"echo new > {file}"}
                payload = json.dumps({"tool_name": "Bash", "tool_input": call, "cwd": "/"})
                argv = shim_argv("claude", self._rig.home)
                done = subprocess.run(argv, input=payload, env=self._rig.env, capture_output=True, text=True)
            else:
                commands = [("log", "drill", "day"), ("memory", "add"), ("wal", "add", "observation")]
                done = self._rig.intrusive(*rng.choice(commands), name)
            # A shim that cannot record a call still answers it, and says so on stderr.
            if done.returncode == 0 and not done.stderr:
                self.acknowledged.append(name)
                if is_shim:
                    file.write_text("new")
                    self.overwritten.append(file)
            self.tracebacks += [done.stderr] if "Traceback" in done.stderr else []

    def stop(self) -> None:
        self._done.set()
        for thread in self._threads:
            thread.join()


class Drill:
    def __init__(self, rig: Rig, rng: Random) -> None:
        self.rig, self.rng, self.started_agents = rig, rng, rig.folder / "started"
        self.kills, self.resumes = Counter[str](), 0
        self.project, self.written = rig.folder / "shop", rig.folder / "written"
        for folder in (self.project, rig.folder / "files"):
            folder.mkdir()
        (self.project / "test_base.sh").write_text("true\n")
        for command in (
            "init -q",
            "add .",
            "-c user.name=Drill -c user.email=drill@example.com commit -qm Begin",
        ):
            self.git(*command.split())
        agent = (
            f"echo $INTRUSIVE_SESSION $INTRUSIVE_ROLE >> {self.started_agents}; sleep 3; file=file-$INTRUSIVE_SESSION; "
            f"echo test -f $file > test_$file.sh && echo work > $file && echo $file >> {self.written}; echo Done."
        )
        rig.intrusive("init", "--timezone", "UTC")
        settings = {
            "agent.host": "command",
            "agent.command": json.dumps(["sh", "-c", agent]),
            "work.projects": json.dumps([str(self.project)]),
            "work.check": ": check; sleep 1; for test in test_*.sh; do sh $test || exit; done",
            "work.max_waiting": "100",
        }
        settings |= {
            "budget.sessions_per_day": "1000",
            "budget.usd_per_day": "1000",
            "budget.usd_per_month": "1000",
        }
        for key, value in settings.items():
            rig.intrusive("config", "set", key, value).check_returncode()

    def git(self, *arguments: str) -> str:
        return subprocess.check_output(["git", "-C", self.project, *arguments], env=self.rig.env, text=True)

    def plan_session(self) -> None:
        """Unless one is due already. It also plays the human, who lifts the pause after three killed agents."""
        life = self.rig.life()
        with life.database.lease() as db:
            is_stopped = failures_in_a_row(life, db, str(self.project))
        if is_stopped or read_pause(life.home).reason:
            self.resumes += self.rig.intrusive("resume").returncode == 0
        due = "FROM plan ANTI JOIN sessions USING (planned_at) WHERE planned_at <= ?"
        if not self.rig.sql(due, life.now().replace(tzinfo=None)):
            with life.database.lease() as db:
                PLAN.save(db, Planned(life.now().replace(microsecond=0), life.today(), "night"))

    def command_lines(self, kind: str) -> dict[psutil.Process, str]:
        if kind != "check":
            return {process: " ".join(process.info["cmdline"]) for process in self.rig.processes()}
        # A check's environment does not name the home.
        lines = {}
        for process in psutil.Process(self.rig.up.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                lines[process] = " ".join(process.cmdline())
        return lines

    def kill(self, kind: str) -> None:
        mark, planned_at = KINDS[kind][0], 0.0
        deadline = time.monotonic() + 400
        while time.monotonic() < deadline:
            if kind in ("flow", "agent", "check") and time.monotonic() > planned_at + 5:
                planned_at = time.monotonic()
                self.plan_session()
            lines = self.command_lines(kind)
            victims = [
                p
                for p, line in lines.items()
                if mark in line and ("world.keeper" in line) == (kind == "keeper")
            ]
            with suppress(IndexError, psutil.NoSuchProcess):
                victim = self.rng.choice(victims)
                # At any point of its work, and not only as it starts.
                time.sleep(
                    self.rng.uniform(
                        0, {"flow": 12, "shim": 0, "check": 0.5, "command line": 0.6}.get(kind, 2)
                    )
                )
                victim.kill()
                self.kills[kind] += 1
                break
            time.sleep(0.01 if kind == "shim" else 0.3)
        else:
            raise SystemExit(f"No {kind} came back to be killed.")
        if kind == "up":  # As a service manager would.
            self.rig.up.wait()
            self.rig.start()

    def fill_disk(self, seconds: float) -> None:
        self.plan_session()
        ballast = Path(self.rig.home.root).with_name("ballast")
        deadline = time.monotonic() + seconds
        with ballast.open("wb", buffering=0) as file:
            while time.monotonic() < deadline:
                try:
                    file.write(bytes(1 << 16))
                except OSError:
                    time.sleep(0.05)
        ballast.unlink()

    def tear_spool(self) -> None:
        with open(spool.open_path(self.rig.home, spool.DECISIONS), "ab") as file:
            file.write(b'\n{"id": "torn", "at": 17')

    def expect_recovery(self, after: str) -> None:
        started = time.monotonic()
        done = "SELECT count(*) FROM sessions WHERE status = 'done' AND NOT self_reported"
        before = self.rig.sql(done)

        def has_worked() -> bool:
            self.plan_session()
            time.sleep(3)
            return self.rig.sql(done) > before

        wait_until(has_worked, f"a session to finish after {after}")
        wait_until(lambda: self.rig.status()["light"] != "red", f"the light to recover after {after}")
        print(
            f"After {after}, a scheduled session was done within {time.monotonic() - started:.0f} s",
            flush=True,
        )

    def restore(self, file: Path) -> str:
        for point in list_points(self.rig.home, str(file))[:1]:
            if point.not_saved:
                return "recorded as not saved"
            restore_point(self.rig.home, point.id, [str(file)], force=True)
        return "restored" if file.read_text() == file.name else "lost"

    def faults(self, load: Load) -> list[str]:
        self.rig.intrusive("status")
        stored = Counter(name for (name,) in self.rig.sql(RECORDS))
        starts = Counter(re.findall(r"(\d+) build", self.started_agents.read_text()))
        kept = {*self.git("log", "--all", "--format=", "--name-only").split()}
        kept |= {path.name for path in Path(self.rig.home.path("work")).glob("*/file-*")}
        restored = Counter(map(self.restore, load.overwritten))
        print(f"Overwritten files: {dict(restored)}")
        print(f"{self.kills.total()} kills: {dict(self.kills)}")
        print(
            f"{len(load.acknowledged)} records acknowledged; {len(starts)} agents started; {self.resumes} resumes"
        )
        twice = "SELECT planned_at FROM sessions WHERE planned_at NOTNULL GROUP BY 1 HAVING count(*) > 1"
        return [
            *(f"{name} was lost" for name in load.acknowledged if not stored[name]),
            *(f"{name} is in no commit and no folder" for name in {*self.written.read_text().split()} - kept),
            *([f"{restored['lost']} overwritten files did not come back"] if restored["lost"] else []),
            *(f"{name} was doubled" for name, times in stored.items() if name and times > 1),
            *(f"session {number} ran twice" for number, times in starts.items() if times > 1),
            *(f"{at} was held twice" for (at,) in self.rig.sql(twice)),
            *(
                f"session {n} was left running"
                for (n,) in self.rig.sql("SELECT id FROM sessions WHERE status = 'running'")
            ),
            *(f"a process was left: {process.info['cmdline']}" for process in self.rig.processes()),
            *(f"a command crashed: {text}" for text in load.tracebacks[:3]),
        ]


def run(folder: Path, is_short: bool, seed: int) -> list[str]:
    rig, rng = Rig(folder, folder / "disk" / "home", with_clock=True), Random(seed)
    drill = Drill(rig, rng)
    order = [kind for kind, (_, times) in KINDS.items() for _ in range(1 if is_short else times)]
    rig.start()
    load = Load(rig, seed, rest_seconds=40 if is_short else 16)
    try:
        with rig.open_dashboard(seconds_a_page=30) as drawn:
            for kind in rng.sample(order, len(order)):
                drill.kill(kind)
            if not is_short:
                drill.expect_recovery("the kills")
            drill.fill_disk(15 if is_short else 60)
            drill.tear_spool()
            drill.expect_recovery(f"{('the kills, ' if is_short else '')}a full disk and a torn line")
            for hours in (-2,) if is_short else (26, -2):
                rig.set_clock(rig.now() + timedelta(hours=hours))
                drill.expect_recovery(f"a jump of {hours:+} h")
            drawn.clear()
            wait_until(lambda: drawn, "the dashboard")
    finally:
        load.stop()
        rig.stop()
    return drill.faults(load)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="kill each kind once")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    enter_namespaces("--mount")
    with TemporaryDirectory() as scratch:
        (disk := Path(scratch, "disk")).mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "drill", disk], check=True)
        try:
            found = run(Path(scratch), options.short, options.seed)
        except SystemExit:
            subprocess.run(f"tail -n 25 {scratch}/up.log {disk}/home/logs/*.log", shell=True)
            raise
        finally:
            subprocess.run(["umount", "--lazy", disk], check=True)
    print("\n".join(found) or "Nothing was lost or doubled, and no session ran twice.")
    raise SystemExit(bool(found))
