"""One hook call as a whole process, as the quick start leaves it, beside cc-safety-net and a bare interpreter.

Usage: python -m benchmarks.guard_speed PATH_TO_CC_SAFETY_NET [FILES ...]   (default: 10000 100000)

Nothing is set up but `guard install --host claude`, and the command that it registered is timed. The project has
50 unsaved files, and one is edited before every call. No command is run.
"""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import psutil

from safety import autostart
from safety.undo.history import list_points
from storage.home import Home
from tests.support.projects import make_repository, write_files
from world.processes import python_module

PEER, BARE, OURS = "cc-safety-net", "python -I -S", "ours"
ROUNDS, FIRST_CALL_ROUNDS = 40, 7
UNSAVED, IGNORED_FILES, AGENTS = 50, 25_000, 8
# A model takes longer than this to answer a prompt with its first call.
THINKING_SECONDS = 3
NOT_FOLLOWED = "go test ./... 2>&1 | tail -20"
COMMANDS = {
    "only reads": "grep -n total src/0/0/0.py | head",
    "names its file": "echo done > notes/0.md",
    "cannot be followed": NOT_FOLLOWED,
}
RISKY_COMMANDS = {"is stopped": "docker compose down --volumes", "has to ask git": "git reset --hard"}
_numbers = count()


def make_project(folder: Path, files: int) -> Path:
    sources = {f"src/{n // 1000}/{n // 10 % 100}/{n}.py": f"total = {n}\n" * 40 for n in range(files)}
    make_repository(folder, sources | {".gitignore": "data/\nnode_modules/\n"})
    edited = dict.fromkeys(list(sources)[:: files // 20], "edited\n" * 500)
    others = {f"{place}/{n}.md": f"{place} {n}\n" * 500 for place in ("notes", "data") for n in range(15)}
    write_files(folder, edited | others | {"node_modules/x/index.js": "x"})
    time.sleep(1.1)  # Git reads again every file that is as new as its index.
    subprocess.run(["git", "-C", folder, "status"], capture_output=True, check=True)
    return folder


class QuickStart:
    def __init__(self, peer: str, scratch: Path, project: Path) -> None:
        self.project, self.home, self.session = project, Home(scratch / "home"), "first"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(scratch), "INTRUSIVE_HOME": self.home.root}
        install = python_module("cli", "guard", "install", "--host", "claude")
        subprocess.run(install, env=self.env, capture_output=True, check=True)
        hooks = json.loads((scratch / ".claude/settings.json").read_text())["hooks"]
        self.hooks = {event: shlex.split(groups[0]["hooks"][0]["command"]) for event, groups in hooks.items()}
        self.argvs = {
            PEER: [peer, "hook", "--coding-cli"],
            BARE: [self.hooks["PreToolUse"][0], "-I", "-S", "-c", "pass"],
            OURS: self.hooks["PreToolUse"],
        }

    def _milliseconds(self, argv: list[str], event: dict[str, object]) -> float:
        payload = json.dumps(event | {"cwd": str(self.project), "session_id": self.session}).encode()
        started = time.perf_counter()
        subprocess.run(argv, input=payload, env=self.env, cwd=self.project, capture_output=True, check=True)
        return 1000 * (time.perf_counter() - started)

    def new_session(self, *, has_resident: bool, has_prompt: bool) -> None:
        self.session = f"session-{next(_numbers)}"
        if not has_resident:
            autostart.dismiss(self.home)
        if has_prompt:
            prompt: dict[str, object] = {
                "hook_event_name": "UserPromptSubmit",
                "prompt": "Fix the failing test",
            }
            self._milliseconds(self.hooks["UserPromptSubmit"], prompt)
            time.sleep(THINKING_SECONDS)

    def _call(self, name: str, command: str) -> float:
        time.sleep(0.03)  # What the last call does after answering must not slow this one.
        (self.project / "notes/0.md").write_text(f"edit {next(_numbers)}\n" * 500)
        call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
        return self._milliseconds(self.argvs[name], {**call})

    def report(
        self, label: str, command: str, rounds: int, before: Callable[[], None] = lambda: None
    ) -> None:
        samples: dict[str, list[float]] = {name: [] for name in self.argvs}
        for _ in range(rounds):
            before()
            for name, times in samples.items():
                times.append(self._call(name, command))
        self._print(label, {name: statistics.median(times) for name, times in samples.items()})

    def report_many_agents(self) -> None:
        ms = {}
        for name in self.argvs:
            with ThreadPoolExecutor(AGENTS) as agents:
                times = agents.map(self._call, [name] * 100, [NOT_FOLLOWED] * 100)
                ms[name] = statistics.quantiles(times, n=100)[98]
        self._print(f"{AGENTS} agents at once, 99th percentile", ms)

    def _print(self, label: str, ms: dict[str, float]) -> None:
        ratios = f"{ms[OURS] / ms[PEER]:.2f}× {PEER} ({ms[PEER]:.0f} ms), {ms[OURS] / ms[BARE]:.2f}× bare"
        print(f"  {label:68} {ms[OURS]:6.1f} ms  {ratios}", flush=True)


def measure(run: QuickStart) -> None:
    run.new_session(has_resident=False, has_prompt=True)
    for label, command in (COMMANDS | RISKY_COMMANDS).items():
        run.report(f"A call that {label}", command, ROUNDS)
    run.report_many_agents()
    saved = list_points(run.home, limit=1)[0].saved
    assert saved == UNSAVED, f"the last point holds {saved}"
    [resident] = (p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == run.home.path("run"))
    print(f"  The resident takes {resident.memory_info().rss / 1e6:.0f} MB")
    beginnings = {
        "with a resident, and no prompt": lambda: run.new_session(has_resident=True, has_prompt=False),
        "after a prompt started the resident": lambda: run.new_session(has_resident=False, has_prompt=True),
        "with neither": lambda: run.new_session(has_resident=False, has_prompt=False),
    }
    for beginning, before in beginnings.items():
        for label in ("only reads", "cannot be followed"):
            run.report(f"First call, {beginning}: {label}", COMMANDS[label], FIRST_CALL_ROUNDS, before)
    write_files(run.project, {f"data/rows/{n}.csv": f"{n}\n" for n in range(IGNORED_FILES)})
    run.report(f"A call that cannot be followed, with {IGNORED_FILES:,} ignored files", NOT_FOLLOWED, ROUNDS)


def main() -> None:
    for files in map(int, sys.argv[2:] or ["10000", "100000"]):
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder).resolve()
            run = QuickStart(sys.argv[1], scratch, make_project(scratch / "project", files))
            print(f"{files:,} files. Medians.")
            try:
                measure(run)
            finally:
                autostart.dismiss(run.home)


if __name__ == "__main__":
    main()
