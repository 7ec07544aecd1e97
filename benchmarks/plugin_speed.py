"""One tool call through each host's plugin, beside one call of cc-safety-net's hook.

Usage: python -m benchmarks.plugin_speed PATH_TO_CC_SAFETY_NET

A plugin is timed inside Node.js, from the host's call to its answer. cc-safety-net is timed as a whole process, which
is how its hook runs. The guard is enforcing, with undo on, in a project of 1,000 files. No command is run.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.guard_speed import COMMANDS, PEER, make_project
from safety import autostart
from safety.hosts import guarded_host
from safety.installing.install import choose_mode
from safety.resident import is_listening
from storage.home import Home
from tests.support.commands import wait_until
from tests.support.homes import configure
from tests.support.plugins import PLUGIN_HOSTS, loaded_plugin

FILES, ROUNDS = 1000, 30
BLOCKED = "rm -rf ~"


def time_plugin(call: Callable[[str], dict[str, Any]], project: Path, command: str) -> float:
    time.sleep(0.03)  # What the last call does after answering must not slow this one.
    # A call that saves then has something new to copy.
    (project / "notes/0.md").write_text(f"edit {time.time()}\n" * 500)
    answer = call(command)
    assert ("[delete.vital]" in answer["refusal"]) if command == BLOCKED else not answer["refusal"], answer
    return float(answer["milliseconds"])


def time_peer(peer: str, project: Path, command: str, env: dict[str, str]) -> float:
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
    payload, started = json.dumps(call | {"cwd": str(project)}).encode(), time.perf_counter()
    subprocess.run([peer, "hook", "--coding-cli"], input=payload, env=env, capture_output=True, check=True)
    return 1000 * (time.perf_counter() - started)


def measure(peer: str, scratch: Path) -> None:
    project, home = make_project(scratch / "project", FILES), Home(scratch / "home")
    env = {"PATH": os.environ["PATH"], "HOME": str(scratch)}
    configure(home)
    choose_mode(home, enforces=True)
    with ExitStack() as stack:
        stack.callback(autostart.dismiss, home)
        plugins = {}
        for host in PLUGIN_HOSTS:
            guarded_host(host).write_files(home)
            plugins[host] = stack.enter_context(loaded_plugin(home, host, project, env))
            plugins[host]("ls")  # The first call starts the resident.
        wait_until(lambda: is_listening(home))
        print("Medians.")
        for label, command in ({"is blocked": BLOCKED} | COMMANDS).items():
            for host, call in plugins.items():
                rounds = [
                    (time_plugin(call, project, command), time_peer(peer, project, command, env))
                    for _ in range(ROUNDS)
                ]
                ours, theirs = map(statistics.median, zip(*rounds, strict=True))
                print(
                    f"  {label:20} {host} {ours:.1f} ms, {PEER} {theirs:.0f} ms: {ours / theirs:.3f}×",
                    flush=True,
                )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(sys.argv[1], Path(folder).resolve())
