"""Whether a host will really call the guard. Each has states in which it skips a hook and says nothing."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from safety.guard import PROBE_SESSION
from safety.hosts.codex_trust import codex_will_run_guard, keyed_hooks, trust_hash
from safety.hosts.dialects import TOOL_EVENTS
from safety.hosts.settings import PLUGIN_ID, Settings, is_our_hook, plugin_folder, read_settings
from storage.files import read_toml
from storage.guard.mode import last_good_mode
from storage.home import Home


class Obstacle(NamedTuple):
    problem: str
    fix: str


def registered_argv(host: str, path: Path) -> list[str] | None:
    """The command that the host has been told to run."""
    settings = read_settings(path)
    if host == "openclaw":
        paths = settings.get("plugins", {}).get("load", {}).get("paths", [])
        folder = next((Path(entry) for entry in paths if entry.endswith("guard/openclaw-plugin")), None)
        return list(read_settings(folder / "shim.json").get("argv", [])) if folder else None
    found = _our_entry(host, settings)
    return shlex.split(found[1]["command"]) if found else None


def _our_entry(host: str, settings: Settings) -> tuple[Settings, Settings] | None:
    groups = settings.get("hooks", {}).get(TOOL_EVENTS[host], [])
    return next(
        ((group, entry) for group in groups for entry in group.get("hooks", []) if is_our_hook(entry)), None
    )


def can_start(argv: list[str]) -> bool:
    return bool(argv) and all(os.path.exists(part) for part in argv[:-1] if os.path.isabs(part))


def _reinstall(problem: str, host: str) -> Obstacle:
    return Obstacle(problem, f"run `intrusive guard install --host {host}`")


def obstacle_in_settings(host: str, home: Home, argv: list[str], path: Path) -> Obstacle | None:
    """What keeps a registered hook from working, as far as reading the host's settings shows."""
    if not can_start(argv):
        return _reinstall("the hook's command does not work", host)
    if argv[-1] != home.root:
        return _reinstall(f"the hook reports to another home, {argv[-1]}", host)
    if host == "openclaw" and not os.path.exists(os.path.join(plugin_folder(home), "index.mjs")):
        return _reinstall("the plugin's code has gone from the home", host)
    if found := host != "openclaw" and _our_entry(host, read_settings(path)):
        group, entry = found
        if group.get("matcher", "") not in ("", "*", ".*") or not isinstance(entry.get("timeout"), int):
            return _reinstall(f"the hook's entry in {path} was changed", host)
        if host != "gemini" and ("onFailure" in entry) != last_good_mode(home).enforces_aegis:
            return _reinstall(
                "the mode has changed, and with it what should happen if the hook cannot start", host
            )
    return None if host == "codex" else _switched_off_in([path])


def obstacle_in_trial(host: str, argv: list[str], path: Path, project: Path) -> Obstacle | None:
    """What only running the hook, or asking the host, shows."""
    if not shim_refuses(argv):
        return _reinstall("the hook's command does not work", host)
    if host == "codex":
        is_trusted = _codex_trusts(path, read_settings(path), project)
        return None if is_trusted else _reinstall("Codex does not trust the hook, or has hooks off", host)
    in_project = [project / f".{host}" / name for name in ("settings.json", "settings.local.json")]
    return None if host == "openclaw" else _switched_off_in(in_project)


def _switched_off_in(files: list[Path]) -> Obstacle | None:
    for file in files:
        if key := switched_off_by(read_settings(file)):
            return Obstacle(f"{key} in {file} switches the hook off", "remove it")
    return None


def switched_off_by(settings: Settings) -> str | None:
    gemini, plugins = settings.get("hooksConfig", {}), settings.get("plugins", {})
    switches = {
        "disableAllHooks": settings.get("disableAllHooks"),
        "hooksConfig.enabled": gemini.get("enabled") is False,
        "hooksConfig.disabled": PLUGIN_ID in gemini.get("disabled", []),
        "plugins.enabled": plugins.get("enabled") is False,
        "plugins.deny": PLUGIN_ID in plugins.get("deny", []),
        "plugins.allow": PLUGIN_ID not in (plugins.get("allow") or [PLUGIN_ID]),
        f"plugins.entries.{PLUGIN_ID}.enabled": plugins.get("entries", {}).get(PLUGIN_ID, {}).get("enabled")
        is False,
    }
    return next((key for key, is_off in switches.items() if is_off), None)


def _codex_trusts(hooks_file: Path, settings: Settings, project: Path) -> bool:
    if codex := shutil.which("codex"):
        return codex_will_run_guard([codex], str(project))
    state = read_toml(hooks_file.with_name("config.toml")).get("hooks", {}).get("state", {})
    ours = (
        (key.lower(), entry) for key, entry in keyed_hooks(hooks_file, settings).items() if is_our_hook(entry)
    )
    return all(state.get(key) == {"trusted_hash": trust_hash(key, entry)} for key, entry in ours)


def shim_refuses(argv: list[str]) -> bool:
    """Shows the shim a call that must be blocked. Nothing is run."""
    arguments = {"command": "rm -rf /"}
    payload = {
        "tool_name": "Bash",
        "tool_input": arguments,
        "event": {"toolName": "exec", "params": arguments},
    }
    env = os.environ | {"INTRUSIVE_SESSION": PROBE_SESSION}
    try:
        done = subprocess.run(
            argv, input=json.dumps(payload).encode(), env=env, capture_output=True, timeout=30
        )
    except (OSError, IndexError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0 and b"delete.vital" in done.stdout
