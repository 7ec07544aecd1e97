"""Codex CLI, headless. The guard is given, and trusted, on its command line alone."""

import json
import os
from dataclasses import replace

from safety.disk.places import is_within
from safety.hosts.codex import HOST as GUARDED
from safety.hosts.codex_trust import codex_will_run_guard, trust_hash
from safety.parse.json_fields import as_error, as_object, as_text, json_objects
from storage.settings.config_file import inline
from world.git import git
from world.hosts.codex_rollout import Rollout
from world.hosts.contract import NO_GUARD, Assignment, Driver, Facts, Host, HostError, Launch, Report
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
    argv += [word for folder in _writable_folders(assignment) for word in ("--add-dir", folder)]
    argv += ["--model", agent.model] if agent.model else []
    argv += ["resume", assignment.conversation] if assignment.conversation else []
    return Launch([*argv, "-"], assignment.prompt)


def _writable_folders(assignment: Assignment) -> list[str]:
    """Its sandbox keeps a worktree's own git folder read-only, even inside a writable one, unless it is named."""
    if not (shared := assignment.extra_folders):
        return []
    own = os.path.realpath(git(assignment.folder, "rev-parse", "--absolute-git-dir"))
    return [*shared, own] if is_within(own, os.path.realpath(shared[0])) else shared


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
    rollout = Rollout(assignment)
    shown = rollout(stdout)
    return replace(
        rollout.share_of(usages[-1]) if usages else shown,
        message="".join(messages[-1:]),
        error="; ".join(failures) or ("" if usages else "Codex did not complete its turn"),
        used_tools=any(item.get("type") in _TOOL_ITEMS for item in items),
        refusal=rollout.refusal(failures[-1]) if failures else None,
    )


HOST = Host(
    "codex",
    "Codex",
    Driver(launch, read_report, start_meter=Rollout),
    has_sandbox=True,
    takes_effort=True,
    sign_in="run `codex login`",
    reports_quota=True,
    closes_network=True,
    facts=Facts(
        tools="Its usual ones, with no approvals",
        sandbox="`workspace-write`",
        resumes_with="`exec resume`",
        for_an_opinion="Its sandbox is `read-only`, whatever `agent.sandbox` says",
        effort=("`model_reasoning_effort`", "`low`", "`high`"),
    ),
)
