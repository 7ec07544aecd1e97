"""One hook call with undo on, as a whole process, beside cc-safety-net, in a large project with unsaved files.

Usage: python -m benchmarks.undo_speed PATH_TO_CC_SAFETY_NET [FILES ...]   (default: 10000 100000)

A file is edited before every call, so each call that saves has something new to copy. No command is run.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

from safety.installing.lasting_paths import shim_argv
from safety.resident import is_listening
from safety.undo.history import list_points
from storage.home import Home
from storage.setup import create_home
from tests.support.projects import make_repository, write_files

PEER, SERVED, ALONE = "cc-safety-net", "resident", "no resident"
UNSAVED, ROUNDS, AGENTS = 50, 30, 8
COMMANDS = {
    "only reads": "grep -n total src/0/0/0.py | head",
    "names its file": "echo done > notes/0.md",
    "cannot be followed": "go test ./... 2>&1 | tail -20",
}
_edits = count()


def make_project(folder: Path, files: int) -> Path:
    sources = {f"src/{n // 1000}/{n // 10 % 100}/{n}.py": f"total = {n}\n" * 40 for n in range(files)}
    make_repository(folder, sources | {".gitignore": "data/\nnode_modules/\n"})
    edited = dict.fromkeys(list(sources)[:: files // 20], "edited\n" * 500)
    others = {f"{place}/{n}.md": f"{place} {n}\n" * 500 for place in ("notes", "data") for n in range(15)}
    write_files(folder, edited | others | {"node_modules/x/index.js": "x"})
    time.sleep(1.1)  # Git reads again every file that is as new as its index.
    subprocess.run(["git", "-C", folder, "status"], capture_output=True, check=True)
    return folder


def caller(argv: list[str], project: Path, command: str, env: dict[str, str]) -> Callable[[], float]:
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
    payload = json.dumps(call | {"cwd": str(project), "session_id": "benchmark"}).encode()

    def milliseconds() -> float:
        time.sleep(0.03)  # What the last call does after answering must not slow this one.
        (project / "notes/0.md").write_text(f"edit {next(_edits)}\n" * 500)
        started = time.perf_counter()
        subprocess.run(argv, input=payload, env=env, cwd=project, capture_output=True, check=True)
        return 1000 * (time.perf_counter() - started)

    return milliseconds


def one_at_a_time(callers: dict[str, Callable[[], float]]) -> dict[str, float]:
    rounds = [{name: call() for name, call in callers.items()} for _ in range(ROUNDS + 2)][2:]
    return {name: statistics.median(times[name] for times in rounds) for name in callers}


def worst_of_many(call: Callable[[], float]) -> float:
    with ThreadPoolExecutor(AGENTS) as agents:
        return statistics.quantiles(agents.map(lambda _: call(), range(AGENTS * 25)), n=100)[98]


def report(label: str, times: dict[str, float]) -> None:
    figures = (f"{name} {ms:.0f} ms ({ms / times[PEER]:.2f}×)" for name, ms in times.items())
    print(f"  {label:34} {', '.join(figures)}", flush=True)


def measure(peer: str, scratch: Path, files: int) -> None:
    project, env = (
        make_project(scratch / "project", files),
        {"PATH": os.environ["PATH"], "HOME": str(scratch), "INTRUSIVE_RESIDENT": "0"},
    )
    homes = {SERVED: Home(scratch / "served"), ALONE: Home(scratch / "alone")}
    for home in homes.values():
        create_home(home)
    argvs = {PEER: [peer, "hook", "--coding-cli"]} | {
        n: shim_argv("claude", home) for n, home in homes.items()
    }
    serve = [sys.executable, "-I", "-m", "safety.resident"]
    print(f"{files:,} files, {UNSAVED} unsaved")
    with subprocess.Popen(serve, env=env | {"INTRUSIVE_HOME": homes[SERVED].root}) as resident:
        try:
            while resident.poll() is None and not is_listening(homes[SERVED]):
                time.sleep(0.1)
            for label, command in COMMANDS.items():
                callers = {name: caller(argv, project, command, env) for name, argv in argvs.items()}
                report(label, one_at_a_time(callers))
            report(
                f"the same, {AGENTS} agents, 99th percentile",
                {n: worst_of_many(c) for n, c in callers.items()},
            )
        finally:
            resident.terminate()
    saved = {name: list_points(home, limit=1)[0].saved for name, home in homes.items()}
    assert set(saved.values()) == {UNSAVED}, f"the last points hold {saved}"


def main() -> None:
    for files in map(int, sys.argv[2:] or ["10000", "100000"]):
        with tempfile.TemporaryDirectory() as scratch:
            measure(sys.argv[1], Path(scratch).resolve(), files)


if __name__ == "__main__":
    main()
