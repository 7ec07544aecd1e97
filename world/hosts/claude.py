"""Claude Code, headless."""

import json

from safety.hosts.settings import standalone_claude_settings
from safety.json_fields import as_error, as_list, as_object, as_text, json_objects
from world.hosts.contract import Assignment, Driver, Host, Launch, Report, amount, can_sandbox, token_count

_WORK_TOOLS = ["Bash", "Read", "Edit", "Write", "Glob", "Grep"]
_WEB_TOOLS = ["WebFetch", "WebSearch"]


def launch(assignment: Assignment) -> Launch:
    agent, program = assignment.agent, assignment.program()
    assignment.require_working_shim("claude")
    settings = standalone_claude_settings(assignment.home)
    if agent.sandbox and can_sandbox("socat"):
        settings["sandbox"] = {
            "enabled": True,
            "allowUnsandboxedCommands": False,
            "network": {"allowedDomains": ["*"] * assignment.needs_network, "allowLocalBinding": True},
        }
    tools = ",".join(_WORK_TOOLS + (_WEB_TOOLS if "browse_web" in assignment.granted else []))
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
    ]
    # Either of these, if inherited, would make it skip every hook.
    return Launch(argv, assignment.prompt, {"CLAUDE_CODE_SIMPLE": "", "CLAUDE_CODE_SAFE_MODE": ""})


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
        cost_usd=amount(result.get("total_cost_usd")),
        used_tools=(token_count(result.get("num_turns")) or 0) > 1 and not error,
    )


HOST = Host("claude", Driver(launch, read_report), takes_cost_limit=True)
