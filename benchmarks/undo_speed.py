"""What undo adds to a hook call: whole processes, with undo on and off, beside cc-safety-net and a bare interpreter.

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
from functools import partial
from itertools import count
from pathlib import Path

from safety import autostart
from safety.installing.lasting_paths import shim_argv
from safety.undo.history import list_points
from storage.home import Home
from storage.settings.config_file import set_value
from storage.setup import create_home
from tests.support.projects import make_repository, write_files

PEER, BARE, ON, OFF = "cc-safety-net", "python -I -S", "undo on", "undo off"
UNSAVED, DATA_FILES, ROUNDS, FEW_ROUNDS, AGENTS = 50, 25_000, 40, 5, 8
# A model takes longer than this to answer a prompt with its first call.
THINKING_SECONDS = 4
NOT_FOLLOWED = "go test ./... 2>&1 | tail -20"
COMMANDS = {
    "only reads": "grep -n total src/0/0/0.py | head",
    "names its file": "echo done > notes/0.md",
    "cannot be followed": NOT_FOLLOWED,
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


class Contest:
    def __init__(self, peer: str, scratch: Path, project: Path) -> None:
        self.project, self._env = project, {"PATH": os.environ["PATH"], "HOME": str(scratch)}
        self.homes = {ON: Home(scratch / "on"), OFF: Home(scratch / "off")}
        for home in self.homes.values():
            create_home(home)
        set_value(self.homes[OFF], "undo.enabled", "false")
        self.argvs = {PEER: [peer, "hook", "--coding-cli"], BARE: [sys.executable, "-I", "-S", "-c", "pass"]}
        self.argvs |= {name: shim_argv("claude", home) for name, home in self.homes.items()}

    def send(self, name: str, event: str, **fields: object) -> float:
        """Returns milliseconds."""
        fields |= {"hook_event_name": event, "cwd": str(self.project), "session_id": self.project.name}
        payload, started = json.dumps(fields).encode(), time.perf_counter()
        subprocess.run(self.argvs[name], input=payload, env=self._env, capture_output=True, check=True)
        return 1000 * (time.perf_counter() - started)

    def call(self, name: str, command: str = NOT_FOLLOWED, event: str = "PreToolUse") -> float:
        time.sleep(0.03)  # What the last call does after answering must not slow this one.
        (self.project / "notes/0.md").write_text(f"edit {next(_edits)}\n" * 500)
        return self.send(name, event, tool_name="Bash", tool_input={"command": command})

    def end_of_call(self, name: str) -> float:
        self.call(name)
        return self.call(name, event="PostToolUse")

    def first_call(self, name: str, *, has_prompt: bool) -> float:
        if name in self.homes:
            # Under a new name it is a project of which nothing is known or saved.
            self.project = self.project.rename(self.project.with_name(f"project-{next(_edits)}"))
            if has_prompt:
                self.send(name, "UserPromptSubmit", prompt="Fix the failing test")
                time.sleep(THINKING_SECONDS)
        milliseconds = self.call(name)
        time.sleep(1 if name in self.homes else 0)
        return milliseconds

    def among_many(self, name: str) -> float:
        with ThreadPoolExecutor(AGENTS) as agents:
            return statistics.quantiles(agents.map(self.call, [name] * AGENTS * 13), n=100)[98]

    def report(self, label: str, timed: Callable[[str], float], rounds: int = ROUNDS) -> None:
        samples = [{name: timed(name) for name in self.argvs} for _ in range(rounds)]
        ms = {name: statistics.median(sample[name] for sample in samples) for name in self.argvs}
        figures = (
            f"{name} {ms[name]:.1f} ms ({ms[name] / ms[PEER]:.2f}× peer, {ms[name] / ms[BARE]:.2f}× bare)"
            for name in self.homes
        )
        print(f"  {label:36} {', '.join(figures)}", flush=True)


def measure(contest: Contest) -> None:
    for name in contest.homes:
        contest.first_call(name, has_prompt=True)  # Starts its resident.
    contest.report("first call, after a prompt", partial(contest.first_call, has_prompt=True), FEW_ROUNDS)
    contest.report("first call, with no prompt", partial(contest.first_call, has_prompt=False), FEW_ROUNDS)
    for label, command in COMMANDS.items():
        contest.report(label, partial(contest.call, command=command))
    contest.report("the end of that call", contest.end_of_call)
    contest.report(f"{AGENTS} agents, 99th percentile", contest.among_many, 1)
    saved = list_points(contest.homes[ON], limit=1)[0].saved
    assert saved == UNSAVED, f"the last point holds {saved}"
    write_files(contest.project, {f"data/rows/{n}.csv": f"{n}\n" for n in range(DATA_FILES)})
    contest.report(f"with {DATA_FILES:,} ignored files", contest.call, FEW_ROUNDS * 3)


def main() -> None:
    for files in map(int, sys.argv[2:] or ["10000", "100000"]):
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder).resolve()
            contest = Contest(sys.argv[1], scratch, make_project(scratch / "project", files))
            print(f"{files:,} files, {UNSAVED} unsaved. Medians.")
            try:
                measure(contest)
            finally:
                for home in contest.homes.values():
                    autostart.dismiss(home)


if __name__ == "__main__":
    main()
