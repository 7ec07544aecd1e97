"""Adds the guard to a host's settings and takes it out again, leaving everything else in them alone."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from safety.hosts.dialects import AFTER_EVENTS, PROMPT_EVENTS, TOOL_EVENTS
from safety.hosts.inspection import can_start, registered_argv
from safety.hosts.settings import (
    PLUGIN_ENTRY,
    PLUGIN_ID,
    Settings,
    hook_entries,
    is_our_hook,
    plugin_folder,
    plugin_is_outdated,
    read_settings,
    settings_path,
    standalone_claude_settings,
    write_plugin,
    write_settings,
)
from storage.errors import BadFileError
from storage.guard.mode import Mode, read_mode, save_mode
from storage.home import Home

_INSTALLED = "installed.json"


def publish_mode(home: Home, mode: Mode) -> None:
    """Keeps the files that follow from the mode in step with it."""
    standalone = Path(home.folder("guard"), "claude-settings.json")
    if mode.hook_enforcement:
        write_settings(standalone, standalone_claude_settings(home))
    else:
        standalone.unlink(missing_ok=True)
    save_mode(home, mode)


def install(host: str, home: Home) -> bool:
    """Whether the settings changed. A host has one guard, so another home's is replaced."""
    mode = read_mode(home)
    publish_mode(home, mode)
    if host == "openclaw":
        write_plugin(home)
    ours = (
        plugin_folder(home)
        if host == "openclaw"
        else hook_entries(host, home, fails_closed=mode.enforces_aegis)
    )
    changed = _change(host, ours)
    _remember(home, installed_hooks(home) | {host: settings_path(host)})
    return changed


def uninstall(host: str, home: Home) -> bool:
    changed = _change(host, None)
    if host in (installed := installed_hooks(home)):
        _remember(home, {name: path for name, path in installed.items() if name != host})
    return changed


def refresh_hooks(home: Home) -> list[Path]:
    """Brings this home's hooks in line with the mode, and returns the files that changed. One that is gone stays so."""
    return [path for path, changed in _install_again(home, lambda _host, _argv: True).items() if changed]


def mend_hooks(home: Home) -> list[Path]:
    """Renews the hooks that an upgrade or a move has left behind, and returns their settings files."""

    def is_left_behind(host: str, argv: list[str]) -> bool:
        return not can_start(argv) or (host == "openclaw" and plugin_is_outdated(home))

    with suppress(BadFileError, OSError):  # A hook that cannot be mended is for `status` to report.
        publish_mode(home, read_mode(home))
        return list(_install_again(home, is_left_behind))
    return []


def _install_again(home: Home, is_wanted: Callable[[str, list[str]], bool]) -> dict[Path, bool]:
    """By settings file, whether it changed. Only for hooks that are still there, and report to this home."""
    changed = {}
    for host, path in installed_hooks(home).items():
        # `status` reports settings that cannot be read or rewritten.
        with suppress(BadFileError, AttributeError, TypeError, ValueError):
            argv = registered_argv(host, path) or [""]
            if path == settings_path(host) and argv[-1] == home.root and is_wanted(host, argv):
                changed[path] = install(host, home)
    return changed


def installed_hooks(home: Home) -> dict[str, Path]:
    """By host, the settings that `install` wrote to, so that a hook which vanishes from them is missed."""
    return {host: Path(path) for host, path in read_settings(Path(home.path("guard", _INSTALLED))).items()}


def _remember(home: Home, installed: dict[str, Path]) -> None:
    write_settings(
        Path(home.folder("guard"), _INSTALLED), {host: str(path) for host, path in installed.items()}
    )


def _change(host: str, ours: Any) -> bool:
    path = settings_path(host)
    before = read_settings(path, to_rewrite=True)
    after = deepcopy(before)
    try:
        if host == "openclaw":
            _set_plugin(after, ours)
        else:
            for event in (TOOL_EVENTS[host], PROMPT_EVENTS[host], *AFTER_EVENTS):
                _set_hook(after, event, ours.get(event) if ours else None)
    except (AttributeError, TypeError):
        raise BadFileError(
            f"{path}: its hooks or plugins are not in the host's format. It was left as it is."
        ) from None
    if host == "codex":
        from safety.hosts.codex_trust import carry_trust

        carry_trust(path, before, after)
    if after != before:
        write_settings(path, after)
    return after != before


def _set_hook(settings: Settings, event: str, ours: Settings | None) -> None:
    groups = settings.get("hooks", {}).get(event, [])
    present = [entry for group in groups for entry in group.get("hooks", []) if is_our_hook(entry)]
    if present == ([ours] if ours else []) and (not ours or {"hooks": [ours]} in groups):
        return
    kept = []
    for group in groups:
        others = [entry for entry in group.get("hooks", []) if not is_our_hook(entry)]
        if others == group.get("hooks", []):
            kept.append(group)
        elif others:
            kept.append(group | {"hooks": others})
    _put(settings, ["hooks", event], kept + ([{"hooks": [ours]}] if ours else []))


def _set_plugin(settings: Settings, folder: str | None) -> None:
    plugins = settings.get("plugins", {})
    paths = [
        path
        for path in plugins.get("load", {}).get("paths", [])
        if not path.endswith("guard/openclaw-plugin")
    ]
    entry = plugins.get("entries", {}).get(PLUGIN_ID, {})
    if allowed := [name for name in plugins.get("allow", []) if name != PLUGIN_ID]:
        _put(settings, ["plugins", "allow"], allowed + [PLUGIN_ID] * bool(folder))
    _put(settings, ["plugins", "load", "paths"], paths + ([folder] if folder else []))
    _put(settings, ["plugins", "entries", PLUGIN_ID], entry | PLUGIN_ENTRY if folder else {})


def _put(settings: Settings, keys: list[str], value: object) -> None:
    """An empty value removes the key, and any table that this leaves empty."""
    if keys[1:]:
        inner = settings.get(keys[0], {})
        _put(inner, keys[1:], value)
        value = inner
    if value:
        settings[keys[0]] = value
    else:
        settings.pop(keys[0], None)
