"""GitHub Copilot CLI, as the guard knows it. It takes Claude Code's shape of settings, and has its own dialect."""

import os
import re
import shlex
from collections.abc import Iterator

from safety.hosts.command_hooks import CommandHookHost
from safety.hosts.contract import Json, Moment, PastCall
from storage.home import Home

_ARGUMENT_NAMES = {"file_text": "content", "new_str": "new_string"}
# It runs the call when a hook times out, so it must outwait the longest save.
_TIMEOUT_SECONDS = 600


def sessions_home(home: Home) -> str:
    """What it has for ~/.copilot in the sessions that we start."""
    return home.path("hosts", "copilot", ".copilot")


class Copilot(CommandHookHost):
    tool_event, prompt_event = "preToolUse", "userPromptSubmitted"
    after_events = ("postToolUse",)
    reports_end = True
    hook_switches = "disableAllHooks"

    def is_scratch(self, path: str, home: Home) -> bool:
        """Its prompt offers these for notes. They lie beside the transcript."""
        return bool(
            re.match(rf"{re.escape(sessions_home(home))}/session-state/[^/]+/(?:files/|plan\.md$)", path)
        )

    def moment_of(self, payload: Json) -> Moment | None:
        """Its payloads do not name their event."""
        if "toolResult" in payload:
            return "after tool"
        return "prompt" if "prompt" in payload and "toolName" not in payload else "before tool"

    def call_in(self, payload: Json) -> tuple[object, object, object]:
        tool, arguments = payload.get("toolName"), payload.get("toolArgs")
        if isinstance(tool, str):
            tool, arguments = _in_our_terms(tool, arguments)
        return tool, arguments, payload.get("sessionId")

    def shell_payload(self, command: str) -> Json:
        return {"toolName": "bash", "toolArgs": {"command": command}}

    def refusal(self, rule: str, reason: str, *, asks: bool) -> Json:
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}

    def with_context(self, text: str) -> Json:
        return {"additionalContext": text}

    def settings_path(self) -> str:
        return os.path.join(os.getenv("COPILOT_HOME") or os.path.expanduser("~/.copilot"), "settings.json")

    def hook_entry(self, home: Home, *, fails_closed: bool) -> Json:
        """It refuses the call whenever a hook cannot start, which observing must not do."""
        entry: Json = super().hook_entry(home, fails_closed=False) | {"timeout": _TIMEOUT_SECONDS}
        python = shlex.quote(shlex.split(entry["command"])[0])
        return entry | ({} if fails_closed else {"command": f"test ! -x {python} || {entry['command']}"})

    def fails_closed(self, entry: Json) -> bool:
        return not entry["command"].startswith("test ")

    def registered_argv(self, settings: Json) -> list[str] | None:
        argv = super().registered_argv(settings)
        return argv[argv.index("||") + 1 :] if argv and "||" in argv else argv

    def switched_off_by(self, settings: Json) -> str | None:
        return "disableAllHooks" if settings.get("disableAllHooks") else None

    def project_settings(self, project: str) -> list[str]:
        """It reads Claude Code's too."""
        folders, names = (".github/copilot", ".claude"), ("settings.json", "settings.local.json")
        return [os.path.join(project, folder, name) for folder in folders for name in names]

    def calls_in_transcript(self, record: Json) -> Iterator[PastCall]:
        if record.get("type") == "tool.execution_start":
            yield (
                record.get("id"),
                *_in_our_terms(record["data"]["toolName"], record["data"].get("arguments", {})),
            )

    def folder_in_transcript(self, record: Json) -> str:
        if record.get("type") in ("session.start", "session.resume"):
            return str(record["data"].get("context", {}).get("cwd") or "")
        return str(record["data"].get("cwd") or "") if record.get("type") == "session.context_changed" else ""


def _in_our_terms(tool: str, arguments: object) -> tuple[str, object]:
    if "-" in tool:  # An MCP server's is named SERVER-TOOL.
        return f"mcp__{'__'.join(tool.rsplit('-', 1))}", arguments
    if tool == "apply_patch" and isinstance(arguments, str):
        return tool, {"input": arguments}
    if not isinstance(arguments, dict):
        return tool, arguments
    named = {_ARGUMENT_NAMES.get(name, name): value for name, value in arguments.items()}
    match arguments.get("view_range"):
        case [int(first), int(last)]:
            named |= {"offset": first, "limit": max(0, last - first + 1)}
    return "grep" if tool == "rg" else tool, named


HOST = Copilot(
    "copilot",
    tools={
        "shell": "bash",
        "powershell": "powershell",
        "read": "view grep",
        "write": "create",
        "edit": "edit",
        "patch": "apply_patch",
        "web": "web_fetch web_search",
        "harmless": "glob read_bash list_bash stop_bash",
    },
    settings_files=(
        ".copilot/settings.json",
        ".copilot/config.json",
        ".copilot/hooks",
        ".github/copilot/settings.json",
        ".github/copilot/settings.local.json",
    ),
    # Where there is no keychain, its token is kept in config.json.
    login_files=r"\.copilot/(?:config\.json|mcp-oauth-config.*|mcp-secrets.*)",
    location_variables=("COPILOT_HOME",),
    key_prefixes=("COPILOT",),
)
