"""GitHub Copilot CLI, headless.

It gets a home of its own, with a copy of the user's settings and a link to their login. That leaves out their MCP
servers and plugins, and a guard that they installed, which would judge each call a second time.
"""

import os
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from safety.hosts.copilot import HOST as GUARDED
from safety.hosts.copilot import sessions_home
from safety.installing.settings import read_settings, write_settings
from safety.parse.json_fields import as_object, as_text, json_objects
from storage.files import write_atomically
from storage.secrets.masking import masked_end
from world.hosts.agent_shell import through_bash
from world.hosts.contract import (
    Assignment,
    Driver,
    Facts,
    Host,
    Launch,
    Refusal,
    Report,
    conversation_name,
    is_any_set,
    token_count,
)
from world.hosts.error_texts import Kind, refusal_in
from world.hosts.growing_files import GrowingFiles
from world.hosts.guard_trial import require_hooks_on, require_working_shim
from world.hosts.host_process import hosts_cache, our_sandbox_fault, state_folder

_LINKED_FILES = ("config.json", "copilot-instructions.md")
# It names the conversation only when it ends, so the name that it was given is kept here for the meter.
_CONVERSATION_FILE = "last-conversation"
# Which of the searching and editing tools it offers depends on the model.
_READING_TOOLS = ["view", "glob", "grep", "rg", "skill"]
_CHANGING_TOOLS = ["bash", "read_bash", "list_bash", "stop_bash", "create", "edit", "apply_patch"]
_NO_RESULT = "Copilot printed no result"
_KINDS: dict[str, Kind] = {"authentication": "login", "quota": "no-credits", "rate_limit": "rate-limit"}
_PLAN_LIMITS = ("user_weekly_rate_limited", "user_global_rate_limited", "session_quota_exceeded")


def launch(assignment: Assignment) -> Launch:
    agent, program = assignment.agent, assignment.program()
    require_working_shim(GUARDED.name, assignment.home)
    require_hooks_on(GUARDED.name, assignment.folder)
    theirs = Path(GUARDED.settings_path())
    own = state_folder(sessions_home(assignment.home), theirs.parent, _LINKED_FILES)
    guard = GUARDED.guard_settings(assignment.home, fails_closed=True)
    unattended = {"disableAllHooks": False, "enabledPlugins": {}}
    settings = read_settings(theirs) | guard | unattended
    write_settings(own / "settings.json", settings)
    conversation = assignment.conversation or str(uuid.uuid4())
    write_atomically(own / _CONVERSATION_FILE, conversation)
    tools = _READING_TOOLS + _CHANGING_TOOLS
    tools += ["web_fetch", "web_search"] if "browse_web" in assignment.granted else []
    argv = [program, "--output-format", "json", f"--session-id={conversation}", "--no-auto-update"]
    argv += ["--allow-all", f"--available-tools={','.join(tools)}", "--no-ask-user", "--no-remote-export"]
    argv += ["--disable-builtin-mcps", *(["--model", agent.model] if agent.model else [])]
    argv += ["--reasoning-effort", assignment.effort_level] if assignment.effort_level else []
    # If inherited, the second would make it trust the folder, and run any hooks that the agent writes there.
    env = {"COPILOT_HOME": str(own), "COPILOT_ALLOW_ALL": ""}
    if as_object(settings.get("sandbox")).get("enabled"):  # Theirs cannot start inside ours on macOS.
        return Launch(argv, assignment.prompt, env)
    # It unpacks its code here, and on macOS does not go by XDG_CACHE_HOME.
    cache = os.getenv("COPILOT_CACHE_HOME") or hosts_cache(assignment)
    os.makedirs(cache, exist_ok=True)
    env |= through_bash(assignment, "COPILOT_CLI")
    env |= {"COPILOT_CACHE_HOME": cache, "COPILOT_BASH_PATH": env["SHELL"]}
    return Launch(argv, assignment.prompt, env, confined_to=(str(own), cache))


class Transcript:
    """A meter. Only the transcript has each request's tokens."""

    def __init__(self, assignment: Assignment) -> None:
        self._own, self._files = Path(sessions_home(assignment.home)), GrowingFiles()
        self._conversation = self._started = ""
        self._usages: list[dict[str, Any]] = []

    def __call__(self, lines: str) -> Report:
        if not self._started and (events := json_objects(lines)):
            self._started = as_text(events[0].get("timestamp"))
            with suppress(OSError):
                self._conversation = conversation_name((self._own / _CONVERSATION_FILE).read_text())
        if self._conversation:
            for record in self._files.new_records(
                self._own / "session-state", f"{self._conversation}/events.jsonl"
            ):
                if (
                    record.get("type") == "session.usage_record"
                    and as_text(record.get("timestamp")) >= self._started
                ):
                    self._usages.append(as_object(as_object(record.get("data")).get("usage")))
        return Report(
            input_tokens=token_count(*(usage.get("inputTokens") for usage in self._usages)),
            output_tokens=token_count(*(usage.get("outputTokens") for usage in self._usages)),
            conversation=self._conversation,
        )


def read_report(assignment: Assignment, stdout: str) -> Report:
    result: dict[str, Any] = {}
    failure: dict[str, Any] = {}
    message, answer, used_tools = "", "", False
    for event in json_objects(stdout):
        data = as_object(event.get("data"))
        match event.get("type"):
            case "assistant.message":
                message, answer = as_text(data.get("content")) or message, ""
            case "tool.execution_complete":
                used_tools |= data.get("success") is True
            case "model.call_failure":
                answer = as_text(data.get("errorMessage"))
            case "session.error":
                failure = data
            case "result":
                result = event
    used = replace(Transcript(assignment)(stdout), used_tools=used_tools)
    if result.get("exitCode") == 0:
        return replace(used, message=message)
    error = as_text(failure.get("message")) or ("Copilot failed" if result else _NO_RESULT)
    return replace(used, error=error, refusal=_refusal(failure, answer) if failure else None)


def _refusal(failure: dict[str, Any], answer: str) -> Refusal | None:
    """`answer` is the provider's own, of which the failure keeps little when the key is the user's."""
    told = f"{as_text(failure.get('message'))} {as_text(failure.get('errorCode'))} {answer}"
    named = refusal_in(told, failure.get("statusCode"))
    kind = _KINDS.get(as_text(failure.get("errorType")))
    if any(code in told for code in _PLAN_LIMITS):
        kind = "usage-limit"
    elif named and kind in (None, "rate-limit"):
        kind = named.kind
    return Refusal(kind, named.resets_at if named else None) if kind else None


def read_errors(report: Report, stderr: str, exit_code: int) -> Report:
    """With no login, or a model that it does not know, it stops before any event."""
    complaint = next((line for line in stderr.splitlines() if line.startswith("Error: ")), "")
    if report.error != _NO_RESULT or not complaint:
        return report
    refusal = Refusal("login") if "authentication" in complaint.lower() else None
    return replace(report, error=masked_end(complaint.removeprefix("Error: "), 500), refusal=refusal)


HOST = Host(
    "copilot",
    "GitHub Copilot CLI",
    Driver(launch, read_report, start_meter=Transcript, read_errors=read_errors),
    sandbox_fault=our_sandbox_fault,
    takes_effort=True,
    has_key=lambda: is_any_set("COPILOT_PROVIDER_API_KEY"),
    sign_in="run `copilot login`",
    facts=Facts(
        tools="Shell, files and skills; no MCP servers, subagents or plugins",
        sandbox="Ours, unless your Copilot settings have one",
        logins="A Copilot plan, or a provider of your own",
    ),
)
