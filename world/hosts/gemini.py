"""Gemini CLI, headless.

It has no settings flag, and ignores a system settings file that root does not own. So it gets a home of its own,
with a copy of the user's settings and links to their login.
"""

from pathlib import Path

from safety.hosts.inspection import switched_off_by
from safety.hosts.settings import guard_settings, read_settings, settings_path, write_settings
from safety.json_fields import as_error, as_object, as_text, json_objects
from storage.files import merge_tables
from world.hosts.contract import (
    NO_GUARD,
    Assignment,
    Driver,
    Host,
    HostError,
    Launch,
    Report,
    can_sandbox,
    token_count,
)

_LOGIN_FILES = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json", ".env", "GEMINI.md")


def launch(assignment: Assignment) -> Launch:
    agent, program = assignment.agent, assignment.program()
    assignment.require_working_shim("gemini")
    if key := switched_off_by(read_settings(Path(assignment.folder, ".gemini", "settings.json"))):
        raise HostError(f"{NO_GUARD}: the project's .gemini/settings.json switches hooks off with {key}.")
    own, theirs = Path(assignment.home.folder("hosts", "gemini", ".gemini")), settings_path("gemini")
    for name in _LOGIN_FILES:
        (own / name).unlink(missing_ok=True)
        if theirs.with_name(name).exists():
            (own / name).symlink_to(theirs.with_name(name))
    settings = read_settings(theirs)
    web_tools = [] if "browse_web" in assignment.granted else ["web_fetch", "google_web_search"]
    settings = merge_tables(
        settings, {"tools": {"exclude": [*settings.get("tools", {}).get("exclude", []), *web_tools]}}
    )
    settings |= guard_settings("gemini", assignment.home, fails_closed=True) | {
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
    argv = [program, "--output-format", "json", "--skip-trust", "--approval-mode", "yolo"]
    argv += [
        "--allowed-mcp-server-names",
        "none",
        *(["--model", agent.model] if agent.model else []),
        "--prompt",
        " ",
    ]
    env = {"GEMINI_CLI_HOME": str(own.parent), "GEMINI_SANDBOX": ""}
    return Launch(argv, assignment.prompt, env, litter=(".gitignore", ".geminiignore"))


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
    )


HOST = Host("gemini", Driver(launch, read_report))
