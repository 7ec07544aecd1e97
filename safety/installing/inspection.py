"""Whether a host will really call the guard. Each has states in which it skips a hook and says nothing."""

import json
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from safety.guard import PROBE_SESSION
from safety.hosts import guarded_host
from safety.installing.settings import read_settings
from storage.guard.mode import last_good_mode
from storage.guard.opt_in import has_hook
from storage.home import SESSION_VARIABLE, Home


class Obstacle(NamedTuple):
    problem: str
    fix: str


def registered_argv(host: str, path: Path) -> list[str] | None:
    return guarded_host(host).registered_argv(read_settings(path))


def can_start(argv: list[str]) -> bool:
    return bool(argv) and all(os.path.exists(part) for part in argv[:-1] if os.path.isabs(part))


def reinstall_command(host: str, home: Home) -> str:
    """It keeps the mode."""
    command = f"intrusive guard install --host {host}"
    return f"{command} --observe" if has_hook(home) and not last_good_mode(home).enforces_aegis else command


def _reinstall(problem: str, host: str, home: Home) -> Obstacle:
    return Obstacle(problem, f"run `{reinstall_command(host, home)}`")


def obstacle_in_settings(host: str, home: Home, argv: list[str], path: Path) -> Obstacle | None:
    """What keeps a registered hook from working, as far as reading the host's settings shows."""
    if not can_start(argv):
        return _reinstall("the hook's command does not work", host, home)
    if argv[-1] != home.root:
        return _reinstall(f"the hook reports to another home, {argv[-1]}", host, home)
    if flaw := guarded_host(host).flaw_in(read_settings(path), str(path), home):
        return _reinstall(flaw, host, home)
    return _switched_off_in(host, [str(path)])


def obstacle_in_trial(host: str, argv: list[str], path: Path, home: Home) -> Obstacle | None:
    """What only running the hook, or asking the host, shows."""
    if not shim_refuses(host, argv):
        return _reinstall("the hook's command does not work", host, home)
    if flaw := guarded_host(host).flaw_in_trial(str(path), home.root):
        return _reinstall(flaw, host, home)
    return None


def obstacle_in_project(host: str, project: str) -> Obstacle | None:
    return _switched_off_in(host, guarded_host(host).project_settings(project))


def _switched_off_in(host: str, files: Iterable[str]) -> Obstacle | None:
    for file in files:
        if key := guarded_host(host).switched_off_by(read_settings(file)):
            return Obstacle(f"{key} in {file} switches the hook off", "remove that key")
    return None


def shim_refuses(host: str, argv: list[str]) -> bool:
    """Shows the shim a call that must be blocked. Nothing is run."""
    payload = json.dumps(guarded_host(host).shell_payload("rm -rf /")).encode()
    env = os.environ | {SESSION_VARIABLE: PROBE_SESSION}
    try:
        done = subprocess.run(argv, input=payload, env=env, capture_output=True, timeout=30)
    except (OSError, IndexError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0 and b"delete.vital" in done.stdout
