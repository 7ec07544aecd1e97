"""Claude Code, headless."""

from world.hosts.contract import Assignment, Launch, Report, amount, json_objects, token_count

_WORK_TOOLS = ["Bash", "Read", "Edit", "Write", "Glob", "Grep"]
_WEB_TOOLS = ["WebFetch", "WebSearch"]


def launch(assignment: Assignment) -> Launch:
    agent = assignment.agent
    tools = _WORK_TOOLS + (_WEB_TOOLS if "browse_web" in assignment.permissions else [])
    argv = [agent.executable or "claude", "--print", "--output-format", "json"]
    argv += ["--permission-mode", "dontAsk", "--allowedTools", ",".join(tools)]
    if agent.model:
        argv += ["--model", agent.model]
    return Launch(argv, assignment.prompt)


def read_report(stdout: str) -> Report:
    results = [found for found in json_objects(stdout) if found.get("type") == "result"]
    if not results:
        return Report(error="Claude Code printed no result")
    result = results[-1]
    usage = result.get("usage") or {}
    text = str(result.get("result") or "")
    # An API failure has the subtype "success", so is_error decides.
    error = (
        "; ".join(result.get("errors") or [text or str(result.get("subtype"))])
        if result.get("is_error")
        else ""
    )
    if result.get("terminal_reason") == "hook_stopped":
        error = "a hook stopped the run"
    inputs = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return Report(
        message="" if error else text,
        error=error,
        input_tokens=token_count(*map(usage.get, inputs)),
        output_tokens=token_count(usage.get("output_tokens")),
        cost_usd=amount(result.get("total_cost_usd")),
    )
