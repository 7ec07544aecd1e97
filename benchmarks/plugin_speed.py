"""One tool call through each host's plugin, beside one call of cc-safety-net's hook.

Usage: python -m benchmarks.plugin_speed PATH_TO_CC_SAFETY_NET

A plugin is timed inside Node.js, from the host's call to its answer. cc-safety-net is timed as a whole process, which
is how its hook runs. The guard is enforcing, with undo on, in a project of 1,000 files. No command is run.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.undo_speed import COMMANDS, PEER, caller, make_project, one_at_a_time
from safety import autostart
from safety.hosts import guarded_host
from safety.installing.install import choose_mode
from safety.resident import is_listening
from storage.home import Home
from tests.support.commands import wait_until
from tests.support.homes import configure
from tests.support.plugins import PLUGIN_HOSTS, loaded_plugin

TARGET, FILES = 0.05, 1000
BLOCKED = "rm -rf ~"


def timer(call: Callable[[str], dict[str, Any]], command: str) -> Callable[[], float]:
    def milliseconds() -> float:
        time.sleep(0.03)  # What the last call does after answering must not slow this one.
        answer = call(command)
        assert ("[delete.vital]" in answer["refusal"]) if command == BLOCKED else not answer["refusal"], (
            answer
        )
        return float(answer["milliseconds"])

    return milliseconds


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
        print(f"Medians. The target is {TARGET}× {PEER}.")
        for label, command in ({"is blocked": BLOCKED} | COMMANDS).items():
            # The peer's caller edits a file in each round, so a call that saves has something new to copy.
            callers = {PEER: caller([peer, "hook", "--coding-cli"], project, command, env)}
            for host, call in plugins.items():
                times = one_at_a_time(callers | {host: timer(call, command)})
                ours, theirs = times[host], times[PEER]
                print(
                    f"  {label:20} {host} {ours:.1f} ms, {PEER} {theirs:.0f} ms: {ours / theirs:.3f}×",
                    flush=True,
                )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(sys.argv[1], Path(folder).resolve())
