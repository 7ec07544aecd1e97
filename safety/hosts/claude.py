"""Claude Code, as the guard knows it."""

import os
from collections.abc import Iterator
from contextlib import suppress

from safety.hosts.command_hooks import CommandHookHost
from safety.hosts.contract import Json, PastCall
from safety.installing.settings import write_settings
from storage.guard.mode import Mode
from storage.home import Home


class Claude(CommandHookHost):
    after_events = ("PostToolUse", "PostToolUseFailure")
    can_ask = shows_warnings = reports_end = True
    hook_switches = "disableAllHooks|allowManagedHooksOnly"

    def settings_path(self) -> str:
        return os.path.join(
            os.getenv("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"), "settings.json"
        )

    def standalone_settings(self, home: Home) -> Json:
        """For `claude --settings`. A project's own settings could otherwise switch every hook off."""
        return self.guard_settings(home, fails_closed=True) | {"disableAllHooks": False}

    def follow_mode(self, home: Home, mode: Mode) -> None:
        standalone = home.path("guard", "claude-settings.json")
        if mode.hook_enforcement:
            write_settings(standalone, self.standalone_settings(home))
        else:
            with suppress(FileNotFoundError):
                os.unlink(standalone)

    def switched_off_by(self, settings: Json) -> str | None:
        return "disableAllHooks" if settings.get("disableAllHooks") else None

    def project_settings(self, project: str) -> list[str]:
        return [os.path.join(project, name) for name in self.settings_files]

    def calls_in_transcript(self, record: Json) -> Iterator[PastCall]:
        blocks = record["message"]["content"] if record.get("type") == "assistant" else None
        for block in blocks if isinstance(blocks, list) else ():
            if block.get("type") == "tool_use":
                yield block.get("id"), block["name"], block["input"]


HOST = Claude(
    "claude",
    tools={
        "shell": "bash monitor",
        "powershell": "powershell",
        "read": "read grep",
        "write": "write",
        "edit": "edit multiedit notebookedit",
        "web": "webfetch websearch",
        "message": "sendusermessage pushnotification",
        "harmless": "glob todowrite skill",
    },
    settings_files=(".claude/settings.json", ".claude/settings.local.json"),
    login_files=r"\.claude/\.credentials\.json",
    location_variables=("CLAUDE_CONFIG_DIR",),
    key_prefixes=("ANTHROPIC", "CLAUDE"),
)
