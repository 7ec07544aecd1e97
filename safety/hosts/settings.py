"""The entry that registers the shim, in each host's own shape, and where that host keeps its settings."""

import json
import os
import shlex
from pathlib import Path
from typing import Any

from safety.hosts.dialects import AFTER_EVENTS, PROMPT_EVENTS, TOOL_EVENTS
from safety.hosts.lasting_paths import lasting_python, lasting_shim
from storage.errors import BadFileError
from storage.files import read_text, write_atomically
from storage.home import Home

PLUGIN_ID = "intrusive-thoughts"
# Without access to the conversation, OpenClaw drops what the prompt hook adds.
PLUGIN_ENTRY = {"enabled": True, "hooks": {"allowConversationAccess": True}}
HOOK_TIMEOUT_SECONDS = 30
_PLUGIN_SOURCE = Path(__file__).parent / "openclaw_plugin"
Settings = dict[str, Any]


def shim_argv(host: str, home: Home) -> list[str]:
    return [lasting_python(), "-I", "-S", lasting_shim(), host, home.root]


def settings_path(host: str) -> Path:
    user, env = Path.home(), os.environ.get
    if host == "claude":
        return Path(env("CLAUDE_CONFIG_DIR") or user / ".claude", "settings.json")
    if host == "codex":
        return Path(env("CODEX_HOME") or user / ".codex").resolve() / "hooks.json"
    if host == "gemini":
        return Path(env("GEMINI_CLI_HOME") or user, ".gemini", "settings.json")
    return Path(
        env("OPENCLAW_CONFIG_PATH") or Path(env("OPENCLAW_STATE_DIR") or user / ".openclaw", "openclaw.json")
    )


def hook_entry(host: str, home: Home, *, fails_closed: bool) -> Settings:
    entry: Settings = {
        "type": "command",
        "command": shlex.join(shim_argv(host, home)),
        "timeout": HOOK_TIMEOUT_SECONDS,
    }
    if host == "gemini":
        return entry | {"name": PLUGIN_ID, "timeout": 1000 * HOOK_TIMEOUT_SECONDS}
    return entry | ({"onFailure": "block"} if fails_closed else {})


def plugin_folder(home: Home) -> str:
    return home.path("guard", "openclaw-plugin")


def hook_entries(host: str, home: Home, *, fails_closed: bool) -> dict[str, Settings]:
    """By event."""
    advisory = hook_entry(host, home, fails_closed=False)
    advisory["command"] = shlex.join(shim_argv(f"{host}:advisory", home))
    others = [PROMPT_EVENTS[host], *(AFTER_EVENTS if host == "claude" else ())]
    return {TOOL_EVENTS[host]: hook_entry(host, home, fails_closed=fails_closed)} | dict.fromkeys(
        others, advisory
    )


def guard_settings(host: str, home: Home, *, fails_closed: bool) -> Settings:
    """A complete settings document that holds nothing but the guard."""
    if host == "openclaw":
        return {"plugins": {"load": {"paths": [plugin_folder(home)]}, "entries": {PLUGIN_ID: PLUGIN_ENTRY}}}
    entries = hook_entries(host, home, fails_closed=fails_closed)
    return {"hooks": {event: [{"hooks": [entry]}] for event, entry in entries.items()}}


def standalone_claude_settings(home: Home) -> Settings:
    """For `claude --settings`. A project's own settings could otherwise switch every hook off."""
    return guard_settings("claude", home, fails_closed=True) | {"disableAllHooks": False}


def write_plugin(home: Home) -> None:
    folder = Path(home.folder("guard", "openclaw-plugin"))
    for source in _PLUGIN_SOURCE.iterdir():
        write_atomically(folder / source.name, source.read_text(encoding="utf-8"))
    write_atomically(
        folder / "shim.json", json.dumps({"argv": shim_argv("openclaw", home), "home": home.root})
    )


def plugin_is_outdated(home: Home) -> bool:
    """OpenClaw loads a copy in the home, which an upgrade does not reach."""
    copies = {source: Path(plugin_folder(home), source.name) for source in _PLUGIN_SOURCE.iterdir()}
    return any(
        not copy.exists() or copy.read_bytes() != source.read_bytes() for source, copy in copies.items()
    )


def is_our_hook(entry: object) -> bool:
    return isinstance(entry, dict) and "safety/shim.py" in str(entry.get("command"))


def read_settings(path: Path, *, to_rewrite: bool = False) -> Settings:
    """Gemini CLI and OpenClaw allow comments, which can be read but would not survive a rewrite."""
    import json5

    text = (read_text(path) if path.exists() else "").strip() or "{}"
    try:
        settings = json.loads(text) if to_rewrite else json5.loads(text)
    except (ValueError, RecursionError) as error:
        advice = (
            " It was left as it is. `intrusive guard install --print` shows what to add by hand." * to_rewrite
        )
        raise BadFileError(f"{path}: not plain JSON ({error}).{advice}") from None
    if not isinstance(settings, dict):
        raise BadFileError(f"{path}: expected a JSON object")
    return settings


def write_settings(path: Path, settings: Settings) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, json.dumps(settings, indent=2, ensure_ascii=False) + "\n")
