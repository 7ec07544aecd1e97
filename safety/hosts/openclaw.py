"""OpenClaw, as the guard knows it. Our plugin gives its events Claude Code's names."""

import os

from safety.hosts.contract import Json, payload_object
from safety.hosts.plugin_hooks import PluginHost
from safety.installing.settings import GUARD_ID, put
from storage.home import Home

# Without access to the conversation, OpenClaw drops what the prompt hook adds.
_PLUGIN_ENTRY = {"enabled": True, "hooks": {"allowConversationAccess": True}}


class OpenClaw(PluginHost):
    after_events = ("PostToolUse",)
    can_ask = True
    stop_commands = "gateway stop, gateway restart, gateway uninstall, daemon stop, daemon restart"

    def call_in(self, payload: Json) -> tuple[object, object, object]:
        event = payload_object(payload.get("event"), "the event")
        context = payload_object(payload.get("ctx") or {}, "ctx")
        return event.get("toolName"), event.get("params"), context.get("sessionId")

    def shell_payload(self, command: str) -> Json:
        return {"event": {"toolName": "exec", "params": {"command": command}}}

    def refusal(self, rule: str, reason: str, *, asks: bool) -> Json:
        approval = {"title": f"Intrusive Thoughts: {rule}"[:80], "description": reason[:500]}
        return {"requireApproval": approval} if asks else {"block": True, "blockReason": reason}

    def with_context(self, text: str) -> Json:
        return {"prependContext": text}

    def settings_path(self) -> str:
        state = os.getenv("OPENCLAW_STATE_DIR") or os.path.expanduser("~/.openclaw")
        return os.getenv("OPENCLAW_CONFIG_PATH") or os.path.join(state, "openclaw.json")

    def plugin_paths(self, settings: Json) -> list[str]:
        return list(settings.get("plugins", {}).get("load", {}).get("paths", []))

    def add_guard(self, settings: Json, home: Home, *, fails_closed: bool) -> None:
        self._set_plugin(settings, self.plugin_folder(home))

    def remove_guard(self, settings: Json) -> None:
        self._set_plugin(settings, None)

    def _set_plugin(self, settings: Json, folder: str | None) -> None:
        plugins = settings.get("plugins", {})
        paths = [path for path in self.plugin_paths(settings) if not self.is_our_plugin(path)]
        entry = plugins.get("entries", {}).get(GUARD_ID, {})
        if allowed := [name for name in plugins.get("allow", []) if name != GUARD_ID]:
            put(settings, ["plugins", "allow"], [*allowed, GUARD_ID] if folder else allowed)
        put(settings, ["plugins", "load", "paths"], paths + ([folder] if folder else []))
        put(settings, ["plugins", "entries", GUARD_ID], entry | _PLUGIN_ENTRY if folder else {})

    def switched_off_by(self, settings: Json) -> str | None:
        plugins = settings.get("plugins", {})
        ours = plugins.get("entries", {}).get(GUARD_ID, {})
        switches = {
            "plugins.enabled": plugins.get("enabled") is False,
            "plugins.deny": GUARD_ID in plugins.get("deny", []),
            "plugins.allow": GUARD_ID not in (plugins.get("allow") or [GUARD_ID]),
            f"plugins.entries.{GUARD_ID}.enabled": ours.get("enabled") is False,
        }
        return next((key for key, is_off in switches.items() if is_off), None)


HOST = OpenClaw(
    "openclaw",
    tools={
        "shell": "exec",
        "terminal": "process",
        "read": "read",
        "write": "write",
        "edit": "edit",
        "patch": "apply_patch",
        "web": "web_fetch web_search browser",
        "message": "message",
    },
    settings_files=(".openclaw/openclaw.json",),
    login_files=r"\.openclaw/credentials.*",
    location_variables=("OPENCLAW_CONFIG_PATH", "OPENCLAW_STATE_DIR"),
    key_prefixes=("OPENCLAW", "OPENROUTER"),
)
