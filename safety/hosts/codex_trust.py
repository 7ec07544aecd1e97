"""Codex skips, without a word, any hook whose hash is not recorded in its config.toml."""

import hashlib
import json
import shutil
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from safety.hosts.command_hooks import is_our_hook
from safety.hosts.contract import Json
from safety.installing.settings import read_settings
from storage.errors import BadFileError
from storage.files import read_text, read_toml, write_atomically

_EVENT_NAMES = {"PreToolUse": "pre_tool_use", "UserPromptSubmit": "user_prompt_submit"}
_ASK_LIMIT_SECONDS = 30


def trust_hash(key: str, entry: Json) -> str:
    identity = {"event_name": key.split(":")[-3], "hooks": [entry | {"async": False}]}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


def keyed_hooks(hooks_file: str, settings: Json) -> dict[str, Json]:
    return {
        f"{hooks_file}:{name}:{group_number}:{number}": entry
        for event, name in _EVENT_NAMES.items()
        for group_number, group in enumerate(settings.get("hooks", {}).get(event, []))
        for number, entry in enumerate(group.get("hooks", []))
    }


def carry_trust(hooks_file: str, before: Json, after: Json) -> None:
    """Trusts our hook. Trust is keyed by position, so the user's hooks take theirs along when they move."""
    path = Path(hooks_file).with_name("config.toml")
    original = read_text(path) if path.exists() else ""
    try:
        config = tomlkit.parse(original)
    except TOMLKitError as error:
        raise BadFileError(f"{path}: not valid TOML: {error}") from None
    old_state = config.unwrap().get("hooks", {}).get("state", {})
    old_hooks = keyed_hooks(hooks_file, before)
    state = {key: value for key, value in old_state.items() if key not in old_hooks}
    for key, entry in keyed_hooks(hooks_file, after).items():
        same_event = (old for old in old_state if old.split(":")[-3:-2] == key.split(":")[-3:-2])
        earlier = [old_state[old] for old in same_event if old_hooks.get(old) == entry]
        if is_our_hook(entry) or earlier:
            state[key] = {"trusted_hash": trust_hash(key, entry)} if is_our_hook(entry) else earlier[0]
    if state == old_state:
        return
    hooks = config.setdefault("hooks", tomlkit.table(is_super_table=True))
    hooks.pop("state", None)
    if state:
        hooks["state"] = state
    elif not hooks:
        del config["hooks"]
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, tomlkit.dumps(config))


def is_trusted(hooks_file: str, project: str) -> bool:
    if codex := shutil.which("codex"):
        return codex_will_run_guard([codex], project)
    state = read_toml(Path(hooks_file).with_name("config.toml")).get("hooks", {}).get("state", {})
    hooks = keyed_hooks(hooks_file, read_settings(hooks_file)).items()
    return all(
        state.get(key) == {"trusted_hash": trust_hash(key, entry)}
        for key, entry in hooks
        if is_our_hook(entry)
    )


def codex_will_run_guard(codex: Sequence[str], folder: str) -> bool:
    """Asks Codex itself, started with these arguments."""
    requests: list[dict[str, Any]] = [
        {
            "id": 1,
            "method": "initialize",
            "params": {"clientInfo": {"name": "intrusive-thoughts", "version": "1"}},
        },
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [folder]}},
    ]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with suppress(OSError, ValueError, LookupError):  # noqa: SIM117
        with subprocess.Popen(
            [*codex, "app-server"], stdin=pipe, stdout=pipe, stderr=nowhere, cwd=folder
        ) as server:
            assert server.stdin and server.stdout
            deadline = threading.Timer(_ASK_LIMIT_SECONDS, server.terminate)
            deadline.start()
            try:
                server.stdin.write("".join(f"{json.dumps(request)}\n" for request in requests).encode())
                server.stdin.flush()
                for reply in map(json.loads, server.stdout):
                    if reply.get("id") == 2:
                        hooks = reply["result"]["data"][0]["hooks"]
                        ours = (h for h in hooks if is_our_hook(h) and h["eventName"] == "preToolUse")
                        return any(hook["enabled"] and hook["trustStatus"] == "trusted" for hook in ours)
            finally:
                deadline.cancel()
                server.terminate()
    return False
