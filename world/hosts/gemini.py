"""Gemini CLI, headless.

It has no settings flag, and ignores a system settings file that root does not own. So it gets a home of its own,
with a copy of the user's settings and links to their login.
"""

from contextlib import suppress
from pathlib import Path

from safety.hosts.gemini import HOST as GUARDED
from safety.hosts.gemini import sessions_home
from safety.installing.settings import read_settings, write_settings
from safety.parse.json_fields import as_object, as_text
from storage.errors import IntrusiveError
from storage.files import merge_tables
from world.hosts.agent_shell import through_bash
from world.hosts.contract import Assignment, Driver, Facts, Host, Launch, is_any_set
from world.hosts.gemini_output import Transcript, read_errors, read_report
from world.hosts.guard_trial import require_hooks_on, require_working_shim
from world.hosts.host_process import our_sandbox_fault, state_folder

_LOGIN_FILES = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json")
_LINKED_FILES = (*_LOGIN_FILES, ".env", "GEMINI.md")
_WEB_TOOLS = ["web_fetch", "google_web_search"]
# Each family of models has its own measure, and refuses the other's.
_THINKING: dict[str, dict[str, dict[str, object]]] = {
    "low": {"chat-base-3": {"thinkingLevel": "LOW"}, "chat-base-2.5": {"thinkingBudget": 1024}},
    "high": {"chat-base-3": {"thinkingLevel": "HIGH"}, "chat-base-2.5": {"thinkingBudget": 24576}},
}


def launch(assignment: Assignment) -> Launch:
    agent, program = assignment.agent, assignment.program()
    require_working_shim(GUARDED.name, assignment.home)
    require_hooks_on(GUARDED.name, assignment.folder)
    theirs = Path(GUARDED.settings_path())
    own = state_folder(sessions_home(assignment.home), theirs.parent, _LINKED_FILES)
    settings = read_settings(theirs)
    excluded = [
        *settings.get("tools", {}).get("exclude", []),
        *([] if "browse_web" in assignment.granted else _WEB_TOOLS),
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
    if agent.sandbox:
        # Ours replaces its tool sandbox, which cannot be given a cache to write, and in yolo mode has a network too.
        settings = merge_tables(settings, {"security": {"toolSandboxing": False}})
    # Its whole-process sandbox is a container in which the shim does not exist.
    write_settings(own / "settings.json", merge_tables(settings, {"tools": {"sandbox": False}}))
    # Without yolo it offers no shell at all. No MCP server has the name that is allowed here.
    argv = [
        program,
        "--output-format",
        "stream-json",
        "--skip-trust",
        "--approval-mode",
        "yolo",
        *(["--include-directories", assignment.scratch] if assignment.scratch else []),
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
    # It renews a login through the link.
    state = (str(own), *(str(theirs.with_name(name)) for name in _LOGIN_FILES))
    return Launch(argv, assignment.prompt, env | through_bash(assignment, "GEMINI_CLI"), confined_to=state)


def _thinking_overrides(assignment: Assignment) -> list[dict[str, object]]:
    return [
        {"match": {"model": family}, "modelConfig": {"generateContentConfig": {"thinkingConfig": thinking}}}
        for family, thinking in _THINKING.get(assignment.effort_level, {}).items()
    ]


def has_key() -> bool:
    """The login that its settings select wins over the environment."""
    selected = ""
    with suppress(IntrusiveError):  # Starting it reports a bad file.
        security = as_object(read_settings(Path(GUARDED.settings_path())).get("security"))
        selected = as_text(as_object(security.get("auth")).get("selectedType"))
    if selected:
        return selected in ("gemini-api-key", "vertex-ai")
    return is_any_set("GEMINI_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI")


HOST = Host(
    "gemini",
    "Gemini CLI",
    Driver(launch, read_report, start_meter=Transcript, read_errors=read_errors),
    sandbox_fault=our_sandbox_fault,
    takes_effort=True,
    has_key=has_key,
    sign_in="run `gemini` and enter `/auth`, or renew GEMINI_API_KEY",
    facts=Facts(
        tools="Its usual ones; no MCP servers or extensions",
        sandbox="Ours",
        logins="A paid API key, Vertex AI, or a Code Assist Standard or Enterprise licence",
    ),
)
