"""OpenCode, as the guard knows it. Our plugin speaks Claude Code's dialect, and can refuse a call but not ask."""

import os
from collections.abc import Iterator

from safety.hosts.contract import Json, PastCall
from safety.hosts.plugin_hooks import PluginHost
from safety.installing.settings import put
from storage.home import Home

_ARGUMENT_NAMES = {"newString": "new_string", "patchText": "input"}


class OpenCode(PluginHost):
    after_events = ("PostToolUse",)
    reports_end = True
    transcript_database = "opencode*.db"
    transcript_query = """
        SELECT json_object('type', 'tool_use', 'cwd', session.directory, 'part', json(part.data), 'id', part.id)
        FROM part JOIN session ON session.id = part.session_id
        WHERE json_valid(part.data) AND json_extract(part.data, '$.type') = 'tool'
        ORDER BY part.time_created, part.id
    """

    def call_in(self, payload: Json) -> tuple[object, object, object]:
        tool, arguments, session = super().call_in(payload)
        return *(self._in_our_terms(tool, arguments) if isinstance(tool, str) else (tool, arguments)), session

    def _in_our_terms(self, tool: str, arguments: object) -> tuple[str, object]:
        if "_" in tool and tool != "apply_patch":  # An MCP server's is named SERVER_TOOL.
            return f"mcp_{tool}", arguments
        if not isinstance(arguments, dict):
            return tool, arguments
        named = {_ARGUMENT_NAMES.get(name, name): value for name, value in arguments.items()}
        return tool, named | ({"output_mode": "content"} if tool == "grep" else {})

    def settings_path(self) -> str:
        folder = os.getenv("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        return os.path.join(folder, "opencode", "opencode.json")

    def plugin_paths(self, settings: Json) -> list[str]:
        return [os.path.dirname(entry) for entry in settings.get("plugin", []) if isinstance(entry, str)]

    def add_guard(self, settings: Json, home: Home, *, fails_closed: bool) -> None:
        put(settings, ["plugin"], [*self._other_plugins(settings), f"{self.plugin_folder(home)}/index.mjs"])

    def remove_guard(self, settings: Json) -> None:
        put(settings, ["plugin"], self._other_plugins(settings))

    def _other_plugins(self, settings: Json) -> list[object]:
        if not isinstance(entries := settings.get("plugin", []), list):
            raise TypeError("not a list")
        return [e for e in entries if not (isinstance(e, str) and self.is_our_plugin(os.path.dirname(e)))]

    def switched_off_by(self, settings: Json) -> str | None:
        return None

    def calls_in_transcript(self, record: Json) -> Iterator[PastCall]:
        if record.get("type") == "tool_use" and "part" in record:
            part = record["part"]
            # The arguments of a call that was cut off never arrived.
            if part["state"].get("input"):
                yield (
                    record.get("id") or part.get("id"),
                    *self._in_our_terms(part["tool"], part["state"]["input"]),
                )


HOST = OpenCode(
    "opencode",
    tools={
        "shell": "bash",
        "read": "read grep",
        "write": "write",
        "edit": "edit",
        "patch": "apply_patch",
        "web": "webfetch websearch",
        "harmless": "glob todowrite invalid",
    },
    settings_files=tuple(
        f".config/opencode/{name}"
        for name in ("opencode.json", "opencode.jsonc", "config.json", "plugin", "plugins")
    ),
    login_files=r"\.local/share/opencode/(?:mcp-)?auth\.json",
    location_variables=("XDG_CONFIG_HOME", "XDG_DATA_HOME", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"),
    key_prefixes=("OPENCODE",),
)
