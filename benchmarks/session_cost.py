"""What a session costs apart from its agent and checks: memory with a huge file, and time in a large project.

python -m benchmarks.session_cost [memory | time]
"""

import multiprocessing
import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.sittings import become_a_new_user, commit_all, life_with, shell
from mind.life import Life
from mind.reports.review import show_view
from mind.session.sequence import hold_session
from storage.home import Home
from world.processes import python_module

FILES, ROUNDS, HUGE_BYTES = 10_000, 5, 100_000_000
HUGE_FILES = {
    "text": "seq -f 'Line %.0f of a long report, with a few more words.' 3000000",
    "one line": "base64 -w0 /dev/urandom",
    "random bytes": "cat /dev/urandom",
}
# The check and the agent take a few milliseconds, so all of a session's time is counted as ours.
CHECK = "sh tests/test_answer.sh"
FIX = "echo 42 > answer.txt; echo 'grep -q 42 answer.txt' >> tests/test_answer.sh"
SESSION = "from benchmarks.session_cost import *; hold_session(Life(Home(sys.argv[1])))"


def make_project(folder: Path, files: int) -> Path:
    for number in range(files):
        path = folder / "src" / f"part_{number // 100}" / f"module_{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"def step_{n}(x):\n    return x + {number}\n\n\n" for n in range(50)))
    shell("echo 41 > answer.txt; mkdir tests; echo 'test -s answer.txt' > tests/test_answer.sh", folder)
    commit_all(folder)
    shell("git gc -q", folder)
    return folder


def peak_megabytes(argv: Sequence[str], home: Path) -> float:
    """Resident memory, summed over the whole process tree every few milliseconds."""
    env, peak = os.environ | {"INTRUSIVE_HOME": str(home)}, 0
    process = psutil.Popen(argv, env=env, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            # Until a child has started its own program, it reports its parent's memory as its own.
            programs = {tuple(p.cmdline()): p.memory_info().rss for p in [process, *process.children(True)]}
            peak = max(peak, sum(programs.values()))
        time.sleep(0.005)
    if process.returncode:
        raise SystemExit(f"{argv} failed.")
    return peak / 1e6


def measure_memory(folder: Path) -> None:
    for kind, source in HUGE_FILES.items():
        project, home = make_project(folder / kind, 10), folder / f"home for {kind}"
        life_with(home, project, f"{FIX}; {source} | head -c {HUGE_BYTES} > huge.txt", CHECK)
        peaks = {"session": peak_megabytes([sys.executable, "-c", SESSION, str(home)], home)}
        # The target moves, so accepting has to check the merged result.
        shell("git commit -q --allow-empty -m Later", project)
        for command in ("show", "accept"):
            peaks[command] = peak_megabytes(python_module("cli", "review", command, "1"), home)
        assert (project / "huge.txt").stat().st_size == HUGE_BYTES
        print(f"{kind} (target 300 MB):", ", ".join(f"{name} {peak:.0f} MB" for name, peak in peaks.items()))


def cpu_seconds() -> float:
    return sum(psutil.Process().cpu_times()[:4])


def time_session(home: Path) -> dict[str, float]:
    life, seconds = Life(Home(str(home))), {}

    def timed(name, _, action):
        started = time.perf_counter()
        returned = action()
        seconds[name] = time.perf_counter() - started
        return returned

    started, cpu = time.perf_counter(), cpu_seconds()
    hold_session(life, run=timed)
    seconds |= {"session": time.perf_counter() - started, "session, CPU": cpu_seconds() - cpu}
    item = show_view(life, 1)
    assert (item.check, item.proof) == ("passed", "shown")
    return seconds


def measure_time(folder: Path) -> None:
    project, rounds = make_project(folder / "large", FILES), []
    for number in range(ROUNDS + 1):
        started = time.perf_counter()
        shell(f"git worktree add -q --detach ../plain-{number}", project)
        plain = time.perf_counter() - started
        # A new home knows no baseline, and a new process has nothing loaded, as in a flow.
        life_with(home := folder / f"home-{number}", project, FIX, CHECK)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            seconds = fresh.submit(time_session, home).result()
        rounds.append(seconds | {"git worktree add": plain, "ratio": seconds["session"] / plain})
        for worktree in [folder / f"plain-{number}", *home.glob("work/*")]:
            shell(f"git worktree remove --force {shlex.quote(str(worktree))}", project)
        # The next home names its branch as this one did.
        shell(
            "git for-each-ref --format='delete %(refname)' --no-merged main | git update-ref --stdin", project
        )
    print(f"At {FILES:,} files, in seconds (target 3 for the session):")
    # The first round pays for what is done once on a machine.
    for name in rounds[0]:
        print(f"  {name:18}{statistics.median(seconds[name] for seconds in rounds[1:]):6.2f}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        become_a_new_user(Path(scratch, "user"))
        for part in sys.argv[1:] or ("memory", "time"):
            {"memory": measure_memory, "time": measure_time}[part](Path(scratch))
