"""OpenCode, headless, as an agent of our own that gets its tools from the guard's plugin."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from safety.hosts.opencode import HOST as GUARDED
from safety.parse.json_fields import as_error, as_object, as_text, json_objects
from storage.files import merge_tables
from storage.secrets.masking import masked_end
from world.hosts.agent_shell import through_bash
from world.hosts.contract import (
    Assignment,
    Driver,
    Facts,
    Host,
    HostError,
    Launch,
    Refusal,
    Report,
    amount,
    conversation_name,
    token_count,
)
from world.hosts.error_texts import refusal_in
from world.hosts.guard_trial import require_working_shim
from world.hosts.host_process import our_sandbox_fault

AGENT = "intrusive"
_SETTINGS_VARIABLE = "OPENCODE_CONFIG_CONTENT"
# The last two are not tools, but questions that it would otherwise put to the user.
_PERMISSIONS = [
    "bash",
    "edit",
    "todowrite",
    "read",
    "glob",
    "grep",
    "skill",
    "external_directory",
    "doom_loop",
]
_NO_RESULT = "OpenCode printed no result"


def launch(assignment: Assignment) -> Launch:
    agent, home, program = assignment.agent, assignment.home, assignment.program()
    require_working_shim(GUARDED.name, home)
    GUARDED.write_files(home)
    permissions = [*_PERMISSIONS]
    permissions += ["webfetch", "websearch"] if "browse_web" in assignment.granted else []
    theirs = _inherited_settings()
    plugin = [f"{GUARDED.plugin_folder(home)}/unattended.mjs", {"agent": AGENT, "permissions": permissions}]
    instructions = [os.path.join(assignment.folder, name) for name in ("AGENTS.md", "CLAUDE.md")]
    skills = [os.path.join(assignment.folder, name, "skills") for name in (".opencode", ".claude", ".agents")]
    ours = {
        "plugin": [*theirs.get("plugin", []), plugin],
        "agent": {AGENT: {"mode": "primary", "permission": {"*": "deny"}}},
        "instructions": [*theirs.get("instructions", []), *[*filter(os.path.isfile, instructions)][:1]],
        "skills": {"paths": [*theirs.get("skills", {}).get("paths", []), *filter(os.path.isdir, skills)]},
        "share": "disabled",
        # Formatters and language servers run the project's code with no tool call for the guard to see.
        **dict.fromkeys(["formatter", "lsp", "snapshot", "autoupdate"], False),
    }
    # Given a title, it asks no model for one, which it would leave out of its figures.
    argv = [program, "run", "--format", "json", "--agent", AGENT, "--dir", assignment.folder]
    argv += ["--title", f"Intrusive Thoughts, session {assignment.session}"]
    argv += ["--model", agent.model] if agent.model else []
    argv += ["--variant", assignment.effort_level] if assignment.effort_level else []
    argv += ["--session", assignment.conversation] if assignment.conversation else []
    env = {
        _SETTINGS_VARIABLE: json.dumps(merge_tables(theirs, ours)),
        # A project's plugins would run beside the guard, and the agent can write them. This also drops its
        # AGENTS.md and skills, so those are named above.
        "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
        "OPENCODE_PURE": "0",
    }
    env |= through_bash(assignment, "OPENCODE")
    _prepare_settings_folders()
    return Launch(argv, assignment.prompt, env, confined_to=_state_folders())


def _prepare_settings_folders() -> None:
    """Adds what it would add on any start. In the sandbox it cannot, and would stop at once."""
    os.makedirs(usual := os.path.dirname(GUARDED.settings_path()), exist_ok=True)
    for folder in filter(None, (usual, os.path.expanduser("~/.opencode"), os.getenv("OPENCODE_CONFIG_DIR"))):
        with suppress(OSError), open(f"{folder}/.gitignore", "x", encoding="ascii") as file:
            file.write("node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore")


def _state_folders() -> tuple[str, ...]:
    """They hold its login and its conversations."""
    usual = {"XDG_DATA_HOME": "~/.local/share", "XDG_STATE_HOME": "~/.local/state"}
    folders = [f"{os.getenv(name) or os.path.expanduser(path)}/opencode" for name, path in usual.items()]
    for folder in folders:
        os.makedirs(folder, exist_ok=True)
    return tuple(folders)


def _inherited_settings() -> dict[str, Any]:
    import json5

    try:
        return as_object(json5.loads(os.getenv(_SETTINGS_VARIABLE) or "{}"))
    except ValueError:
        raise HostError(f"{_SETTINGS_VARIABLE} is not valid JSON.") from None


class Steps:
    """A meter. Each request to the model ends in an event with its tokens and cost."""

    def __init__(self, assignment: Assignment) -> None:
        self._steps: list[dict[str, Any]] = []

    def __call__(self, lines: str) -> Report:
        return self.count(json_objects(lines))

    def count(self, events: Iterable[dict[str, Any]]) -> Report:
        self._steps += [
            as_object(event.get("part")) for event in events if event.get("type") == "step_finish"
        ]
        tokens = [as_object(step.get("tokens")) for step in self._steps]
        cached = [as_object(used.get("cache")).get(kind) for used in tokens for kind in ("read", "write")]
        # It reports 0 for a login to a subscription, and for a model whose prices it does not know.
        cost = sum(amount(step.get("cost")) or 0 for step in self._steps)
        return Report(
            input_tokens=token_count(*(used.get("input") for used in tokens), *cached),
            output_tokens=token_count(
                *(used.get(kind) for used in tokens for kind in ("output", "reasoning"))
            ),
            cost_usd=cost or None,
            is_billed=bool(cost),
        )


def read_report(assignment: Assignment, stdout: str) -> Report:
    events = json_objects(stdout)
    said: list[str] = []
    error, refusal, has_ended, used_tools = "", None, False, False
    for event in events:
        part = as_object(event.get("part"))
        match event.get("type"):
            case "step_start":
                said, has_ended = [], False
            case "text":
                said.append(as_text(part.get("text")))
            case "tool_use":
                # A call of a tool that it lacks is answered by one named "invalid".
                is_done = as_object(part.get("state")).get("status") == "completed"
                used_tools |= is_done and part.get("tool") != "invalid"
            case "step_finish":
                has_ended = part.get("reason") != "tool-calls"
            case "error" if not refusal:
                error, refusal = _failure(event.get("error"))
            case "gave_up":
                error, refusal = _long_wait(event)
    if not error and not has_ended:
        error = _NO_RESULT
    elif not error and not any(event.get("type") == "guarded" for event in events):
        error = "OpenCode did not load the guard's plugin, so the agent had no tools"
    names = (conversation_name(event.get("sessionID")) for event in events)
    return replace(
        Steps(assignment).count(events),
        message="" if error else "\n\n".join(said),
        error=error,
        refusal=refusal,
        used_tools=used_tools,
        conversation=next(filter(None, names), assignment.conversation),
    )


def _failure(error: object) -> tuple[str, Refusal | None]:
    name, data = as_text(as_object(error).get("name")), as_object(as_object(error).get("data"))
    message = as_text(data.get("message")) or name or as_error(error) or "OpenCode failed"
    if name == "ProviderAuthError":
        return message, Refusal("login")
    return message, refusal_in(f"{message} {as_text(data.get('responseBody'))}", data.get("statusCode"))


def _long_wait(status: dict[str, Any]) -> tuple[str, Refusal]:
    """The provider named a time to come back. OpenCode offers an action only for its own plans' limits."""
    message = as_text(status.get("message")) or "OpenCode was told to wait"
    named, until = refusal_in(message), amount(status.get("next"))
    kind = "usage-limit" if status.get("action") else named.kind if named else "rate-limit"
    return message, Refusal(kind, until and until / 1000)


def read_errors(report: Report, stderr: str, exit_code: int) -> Report:
    """A fault in its settings stops it before any event."""
    said = " ".join(re.sub(r"\x1b\[[\d;]*m", "", stderr).split())
    return (
        replace(report, error=masked_end(said, 500))
        if report.error == _NO_RESULT and exit_code and said
        else report
    )


HOST = Host(
    "opencode",
    "OpenCode",
    Driver(launch, read_report, start_meter=Steps, read_errors=read_errors),
    sandbox_fault=our_sandbox_fault,
    takes_effort=True,
    sign_in="run `opencode auth login`",
    facts=Facts(
        tools="Shell, files and skills; no MCP servers, subagents or project plugins",
        sandbox="Ours",
        reports="Tokens, and dollars if it knows the prices",
        logins="Your providers' keys or logins",
    ),
)
