"""Gemini CLI, headless.

It has no settings flag, and ignores a system settings file that root does not own. So it gets a home of its own,
with a copy of the user's settings and links to their login.
"""

from pathlib import Path

from safety.hosts.gemini import HOST as GUARDED
from safety.installing.settings import read_settings, write_settings
from safety.json_fields import as_error, as_object, as_text, json_objects
from storage.files import merge_tables
from world.hosts.contract import (
    Assignment,
    Driver,
    Host,
    Launch,
    Report,
    conversation_name,
    token_count,
)
from world.hosts.guard_trial import require_hooks_on, require_working_shim
from world.sandbox import can_sandbox

_LOGIN_FILES = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json", ".env", "GEMINI.md")
_WEB_TOOLS = ["web_fetch", "google_web_search"]
# Leaving plan mode would switch a headless run to yolo.
_CHANGING_TOOLS = ["run_shell_command", "write_file", "replace", "enter_plan_mode", "exit_plan_mode"]
# Each family of models has its own measure, and refuses the other's.
_THINKING: dict[str, dict[str, dict[str, object]]] = {
    "low": {"chat-base-3": {"thinkingLevel": "LOW"}, "chat-base-2.5": {"thinkingBudget": 1024}},
    "high": {"chat-base-3": {"thinkingLevel": "HIGH"}, "chat-base-2.5": {"thinkingBudget": 24576}},
}


def launch(assignment: Assignment) -> Launch:
    agent, program = assignment.agent, assignment.program()
    require_working_shim(GUARDED.name, assignment.home)
    require_hooks_on(GUARDED.name, assignment.folder)
    own, theirs = Path(assignment.home.folder("hosts", "gemini", ".gemini")), Path(GUARDED.settings_path())
    for name in _LOGIN_FILES:
        (own / name).unlink(missing_ok=True)
        if theirs.with_name(name).exists():
            (own / name).symlink_to(theirs.with_name(name))
    settings = read_settings(theirs)
    excluded = [
        *settings.get("tools", {}).get("exclude", []),
        *([] if "browse_web" in assignment.granted else _WEB_TOOLS),
        *(_CHANGING_TOOLS if assignment.is_read_only else []),
    ]
    overrides = [
        *settings.get("modelConfigs", {}).get("customOverrides", []),
        *_thinking_overrides(assignment),
    ]
    settings = merge_tables(
        settings, {"tools": {"exclude": excluded}, "modelConfigs": {"customOverrides": overrides}}
    )
    settings |= GUARDED.guard_settings(assignment.home, fails_closed=True) | {
        "hooksConfig": {},
        "mcpServers": {},
    }
    if agent.sandbox and can_sandbox():
        sandbox = {
            "sandboxNetworkAccess": assignment.needs_network,
            "sandboxAllowedPaths": assignment.extra_folders,
        }
        settings = merge_tables(settings, {"security": {"toolSandboxing": True}, "tools": sandbox})
    # Its whole-process sandbox is a container in which the shim does not exist.
    write_settings(own / "settings.json", merge_tables(settings, {"tools": {"sandbox": False}}))
    # Without yolo it offers no shell at all. No MCP server has the name that is allowed here.
    argv = [
        program,
        "--output-format",
        "json",
        "--skip-trust",
        "--approval-mode",
        "default" if assignment.is_read_only else "yolo",
    ]
    argv += [
        "--allowed-mcp-server-names",
        "none",
        *(["--model", agent.model] if agent.model else []),
        *(["--resume", assignment.conversation] if assignment.conversation else []),
        "--prompt",
        " ",
    ]
    env = {"GEMINI_CLI_HOME": str(own.parent), "GEMINI_SANDBOX": ""}
    return Launch(argv, assignment.prompt, env, litter=(".gitignore", ".geminiignore"))


def _thinking_overrides(assignment: Assignment) -> list[dict[str, object]]:
    return [
        {"match": {"model": family}, "modelConfig": {"generateContentConfig": {"thinkingConfig": thinking}}}
        for family, thinking in _THINKING.get(assignment.effort_level, {}).items()
    ]


def read_report(assignment: Assignment, stdout: str) -> Report:
    results = [found for found in json_objects(stdout) if found.keys() & {"response", "error"}]
    if not results:
        return Report(error="Gemini CLI printed no result")
    result, stats = results[-1], as_object(results[-1].get("stats"))
    tokens = [as_object(as_object(model).get("tokens")) for model in as_object(stats.get("models")).values()]
    return Report(
        message=as_text(result.get("response")),
        error=as_error(result.get("error")),
        input_tokens=token_count(*(used.get("prompt") for used in tokens)),
        output_tokens=token_count(
            *(used.get(kind) for used in tokens for kind in ("candidates", "thoughts"))
        ),
        used_tools=bool(as_object(stats.get("tools")).get("totalSuccess")),
        conversation=conversation_name(result.get("session_id")),
    )


HOST = Host("gemini", "Gemini CLI", Driver(launch, read_report), has_sandbox=True, takes_effort=True)
