"""Codex CLI, as the guard knows it. It cannot ask: a call that is answered with "ask" runs."""

import json
import os
from collections.abc import Iterator

from safety.hosts.command_hooks import CommandHookHost
from safety.hosts.contract import Json, PastCall
from safety.parse.json_fields import as_object, as_text


class Codex(CommandHookHost):
    hook_switches = r"hooks\s*=\s*false"

    def settings_path(self) -> str:
        return f"{os.path.realpath(os.getenv('CODEX_HOME') or os.path.expanduser('~/.codex'))}/hooks.json"

    def follow_settings(self, before: Json, after: Json) -> None:
        from safety.hosts.codex_trust import carry_trust

        carry_trust(self.settings_path(), before, after)

    def flaw_in_trial(self, path: str, project: str) -> str | None:
        from safety.hosts.codex_trust import is_trusted

        return None if is_trusted(path, project) else "Codex does not trust the hook, or has hooks off"

    def switched_off_by(self, settings: Json) -> None:
        """Its switches are in config.toml, and the trial finds them."""

    def calls_in_transcript(self, record: Json) -> Iterator[PastCall]:
        item = record["payload"] if record.get("type") == "response_item" else {}
        if item.get("type") == "function_call":
            tool = item.get("namespace", "") + item["name"]
            yield item.get("call_id"), tool, json.loads(item["arguments"] or "{}")
        elif item.get("type") == "local_shell_call":
            yield item.get("call_id"), "local_shell", item["action"]
        elif item.get("type") == "custom_tool_call":
            from safety.hosts.codex_script import calls_in_script

            name, text, call_id = item["name"], item["input"], item.get("call_id")
            for number, (tool, given) in enumerate(
                calls_in_script(text) if name == "exec" else [(name, text)]
            ):
                yield (
                    call_id and f"{call_id}:{number}",
                    tool,
                    {"input": given} if isinstance(given, str) else given,
                )

    def folder_in_transcript(self, record: Json) -> str:
        sets_folder = record.get("type") in ("session_meta", "turn_context")
        return as_text(as_object(record.get("payload")).get("cwd")) if sets_folder else ""


HOST = Codex(
    "codex",
    tools={
        "shell": "bash shell exec_command shell_command local_shell",
        "terminal": "write_stdin",
        "patch": "apply_patch",
        "web": "web_search",
        "harmless": "update_plan view_image",
    },
    settings_files=(".codex/hooks.json", ".codex/config.toml"),
    login_files=r"\.codex/auth\.json",
    location_variables=("CODEX_HOME",),
    key_prefixes=("OPENAI", "CODEX"),
)
