"""Claude Code, headless."""

import json

from safety.hosts.claude import HOST as GUARDED
from safety.json_fields import as_error, as_list, as_object, as_text, json_objects
from world.hosts.contract import (
    Assignment,
    Driver,
    Host,
    Launch,
    Report,
    amount,
    beyond,
    conversation_name,
    token_count,
)
from world.hosts.guard_trial import require_working_shim
from world.sandbox import can_sandbox

_READING_TOOLS = ["Read", "Glob", "Grep"]
_WORK_TOOLS = ["Bash", "Edit", "Write", *_READING_TOOLS]
_WEB_TOOLS = ["WebFetch", "WebSearch"]


def launch(assignment: Assignment) -> Launch:
    agent, program = assignment.agent, assignment.program()
    require_working_shim(GUARDED.name, assignment.home)
    settings = GUARDED.standalone_settings(assignment.home)
    if agent.sandbox and can_sandbox("socat"):
        settings["sandbox"] = {
            "enabled": True,
            "allowUnsandboxedCommands": False,
            "network": {"allowedDomains": ["*"] * assignment.needs_network, "allowLocalBinding": True},
        }
    own_tools = _READING_TOOLS if assignment.is_read_only else _WORK_TOOLS
    tools = ",".join(own_tools + (_WEB_TOOLS if "browse_web" in assignment.granted else []))
    argv = [
        program,
        "--print",
        "--output-format",
        "json",
        "--settings",
        json.dumps(settings),
        "--strict-mcp-config",
    ]
    argv += ["--permission-mode", "dontAsk", "--tools", tools, "--allowedTools", tools]
    argv += [
        "--max-budget-usd",
        f"{assignment.cap_usd:.4f}",
        *(["--model", agent.model] if agent.model else []),
        *(["--resume", assignment.conversation] if assignment.conversation else []),
    ]
    # Either of these, if inherited, would make it skip every hook.
    env = {"CLAUDE_CODE_SIMPLE": "", "CLAUDE_CODE_SAFE_MODE": ""}
    if assignment.effort_level:  # Unlike the flag, the variable does not stop a version that lacks it.
        env["CLAUDE_CODE_EFFORT_LEVEL"] = assignment.effort_level
    return Launch(argv, assignment.prompt, env)


def read_report(assignment: Assignment, stdout: str) -> Report:
    results = [found for found in json_objects(stdout) if found.get("type") == "result"]
    if not results:
        return Report(error="Claude Code printed no result")
    result = results[-1]
    usage, text, error = as_object(result.get("usage")), as_text(result.get("result")), ""
    # An API failure has the subtype "success", so is_error decides.
    if result.get("is_error"):
        causes = "; ".join(map(as_error, as_list(result.get("errors"))))
        error = causes or text or as_text(result.get("subtype")) or "Claude Code failed"
    if result.get("terminal_reason") == "hook_stopped":
        error = "a hook stopped the run"
    inputs = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return Report(
        message="" if error else text,
        error=error,
        input_tokens=token_count(*map(usage.get, inputs)),
        output_tokens=token_count(usage.get("output_tokens")),
        # The cost covers the whole conversation, and the usage only this run.
        cost_usd=beyond(amount(result.get("total_cost_usd")), (run.cost_usd for run in assignment.resumes)),
        reached_cap=result.get("subtype") == "error_max_budget_usd",
        used_tools=(token_count(result.get("num_turns")) or 0) > 1 and not error,
        conversation=conversation_name(result.get("session_id")),
    )


HOST = Host(
    "claude",
    "Claude Code",
    Driver(launch, read_report),
    has_sandbox=True,
    takes_effort=True,
    takes_cost_limit=True,
)
