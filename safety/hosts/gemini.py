"""Gemini CLI, as the guard knows it. It cannot ask: it hangs on that answer."""

import os
import re
from collections.abc import Iterator

from safety.hosts.command_hooks import HOOK_TIMEOUT_SECONDS, CommandHookHost
from safety.hosts.contract import Json, PastCall
from safety.installing.settings import GUARD_ID
from storage.home import Home

_SETTINGS = ".gemini/settings.json"


def sessions_home(home: Home) -> str:
    """What it has for ~/.gemini in the sessions that we start."""
    return home.path("hosts", "gemini", ".gemini")


class Gemini(CommandHookHost):
    tool_event, prompt_event = "BeforeTool", "BeforeAgent"
    shows_warnings = True
    hook_switches = "hooksConfig"

    def is_scratch(self, path: str, home: Home) -> bool:
        """Its prompt sends logs, plans and notes to a project's temp folder, which also holds the transcripts."""
        temp = re.escape(f"{sessions_home(home)}/tmp")
        return bool(re.match(rf"{temp}/[^/]+/(?!chats(?:/|$)|\.project_root$)[^/]", path))

    def refusal(self, rule: str, reason: str, *, asks: bool) -> Json:
        return {"decision": "deny", "reason": reason}

    def settings_path(self) -> str:
        return os.path.join(os.getenv("GEMINI_CLI_HOME") or os.path.expanduser("~"), _SETTINGS)

    def hook_entry(self, home: Home, *, fails_closed: bool) -> Json:
        """It has no way to fail closed, and counts in milliseconds."""
        entry = super().hook_entry(home, fails_closed=False)
        return entry | {"name": GUARD_ID, "timeout": 1000 * HOOK_TIMEOUT_SECONDS}

    def switched_off_by(self, settings: Json) -> str | None:
        hooks = settings.get("hooksConfig", {})
        if hooks.get("enabled") is False:
            return "hooksConfig.enabled"
        return "hooksConfig.disabled" if GUARD_ID in hooks.get("disabled", []) else None

    def project_settings(self, project: str) -> list[str]:
        return [os.path.join(project, _SETTINGS)]

    def calls_in_transcript(self, record: Json) -> Iterator[PastCall]:
        for call in (record.get("type") == "gemini" and record.get("toolCalls")) or ():
            yield call.get("id"), call["name"], call.get("args") or {}


HOST = Gemini(
    "gemini",
    tools={
        "shell": "run_shell_command",
        "read": "read_file read_many_files grep_search search_file_content",
        "write": "write_file",
        "edit": "replace",
        "web": "web_fetch google_web_search",
        "harmless": "glob list_directory write_todos update_topic",
    },
    settings_files=(_SETTINGS,),
    login_files=r"\.gemini/oauth_creds\.json",
    location_variables=("GEMINI_CLI_HOME",),
    key_prefixes=("GEMINI", "GOOGLE"),
)
