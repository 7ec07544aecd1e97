"""Codex CLI, headless. The guard is given, and trusted, on its command line alone."""

import json

from safety.hosts.codex import HOST as GUARDED
from safety.hosts.codex_trust import codex_will_run_guard, trust_hash
from safety.json_fields import as_error, as_object, as_text, json_objects
from storage.settings.config_file import inline
from world.hosts.contract import (
    NO_GUARD,
    Assignment,
    Driver,
    Host,
    HostError,
    Launch,
    Report,
    beyond,
    conversation_name,
    token_count,
)
from world.hosts.guard_trial import require_working_shim

_TRUST_KEY = "/<session-flags>/config.toml:pre_tool_use:0:0"
_TOOL_ITEMS = ("command_execution", "file_change", "mcp_tool_call")


def launch(assignment: Assignment) -> Launch:
    agent, program = assignment.agent, assignment.program()
    require_working_shim(GUARDED.name, assignment.home)
    entry = GUARDED.hook_entry(assignment.home, fails_closed=True)
    settings = {
        "features.hooks": True,
        "hooks.PreToolUse": [{"hooks": [entry]}],
        "hooks.state": {json.dumps(_TRUST_KEY): {"trusted_hash": trust_hash(_TRUST_KEY, entry)}},
        "approval_policy": "never",
        "sandbox_workspace_write.network_access": assignment.needs_network,
        **({} if "browse_web" in assignment.granted else {"web_search": "disabled"}),
        **({"model_reasoning_effort": assignment.effort_level} if assignment.effort_level else {}),
    }
    codex = [program, *(word for key, value in settings.items() for word in ("-c", f"{key}={inline(value)}"))]
    if not codex_will_run_guard(codex, assignment.folder):
        raise HostError(f"{NO_GUARD}: Codex does not list the hook as trusted.")
    argv = [*codex, "exec", "--json", "--skip-git-repo-check"]
    for_work = "workspace-write" if agent.sandbox else "danger-full-access"
    argv += ["--sandbox", "read-only" if assignment.is_read_only else for_work]
    argv += [word for folder in assignment.extra_folders for word in ("--add-dir", folder)]
    argv += ["--model", agent.model] if agent.model else []
    argv += ["resume", assignment.conversation] if assignment.conversation else []
    return Launch([*argv, "-"], assignment.prompt)


def read_report(assignment: Assignment, stdout: str) -> Report:
    events = json_objects(stdout)
    items = [as_object(event.get("item")) for event in events if event.get("type") == "item.completed"]
    messages = [as_text(item.get("text")) for item in items if item.get("type") == "agent_message"]
    usages = [as_object(event.get("usage")) for event in events if event.get("type") == "turn.completed"]
    failures = [
        as_error(event.get("error")) or "Codex failed"
        for event in events
        if event.get("type") == "turn.failed"
    ]
    threads = (event.get("thread_id") for event in events if event.get("type") == "thread.started")
    # The usage covers the whole thread.
    inputs = token_count(*(usage.get("input_tokens") for usage in usages))
    outputs = token_count(*(usage.get("output_tokens") for usage in usages))
    return Report(
        message="".join(messages[-1:]),
        error="; ".join(failures) or ("" if usages else "Codex did not complete its turn"),
        input_tokens=beyond(inputs, (run.input_tokens for run in assignment.resumes)),
        output_tokens=beyond(outputs, (run.output_tokens for run in assignment.resumes)),
        conversation=conversation_name(next(threads, None)),
        used_tools=any(item.get("type") in _TOOL_ITEMS for item in items),
    )


HOST = Host("codex", "Codex", Driver(launch, read_report), has_sandbox=True, takes_effort=True)
