"""Codex CLI, headless. The guard is given, and trusted, on its command line alone."""

import json
import os
import shutil
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from safety.disk.places import is_within
from safety.hosts.codex import HOST as GUARDED
from safety.hosts.codex_trust import codex_will_run_guard, trust_hash
from safety.parse.json_fields import as_error, as_object, as_text, json_objects
from storage.files import read_toml
from storage.secrets.masking import masked_end
from storage.settings.config_file import inline
from world.environments import without_our_credentials
from world.git import git
from world.hosts.agent_shell import folders_outside, shell_variables
from world.hosts.codex_rollout import Rollout
from world.hosts.contract import (
    NO_GUARD,
    Assignment,
    Driver,
    Facts,
    Host,
    HostError,
    Launch,
    Report,
    SandboxFault,
    is_any_set,
)
from world.hosts.guard_trial import require_working_shim
from world.hosts.host_process import MEND_BUBBLEWRAP, WITHOUT_SANDBOX, refuse_if
from world.sandbox.backends import hosts_can_sandbox

_TRUST_KEY = "/<session-flags>/config.toml:pre_tool_use:0:0"
_TOOL_ITEMS = ("command_execution", "file_change", "mcp_tool_call")
_NETWORK = "sandbox_workspace_write.network_access"
# With the network off it refuses even bind(). Behind its proxy, which allows no domain, a command has only a loopback.
_LOOPBACK_ONLY = {_NETWORK: True, "features.network_proxy": {"enabled": True, "allow_local_binding": True}}
_TRIAL_SECONDS = 60


def launch(assignment: Assignment) -> Launch:
    agent, program = assignment.agent, assignment.program()
    require_working_shim(GUARDED.name, assignment.home)
    entry = GUARDED.hook_entry(assignment.home, fails_closed=True)
    mode = "workspace-write" if agent.sandbox else "danger-full-access"
    # Its login shell would reset the PATH, and lose the tools that the check has.
    variables = {"PATH": os.getenv("PATH", os.defpath)}
    variables |= shell_variables(assignment, is_offline=agent.sandbox and not assignment.needs_network)
    settings = {
        "features.hooks": True,
        "hooks.PreToolUse": [{"hooks": [entry]}],
        "hooks.state": {_TRUST_KEY: {"trusted_hash": trust_hash(_TRUST_KEY, entry)}},
        "approval_policy": "never",
        **(_tried_sandbox(assignment, mode) if agent.sandbox else {}),
        **{f"shell_environment_policy.set.{name}": value for name, value in variables.items()},
        **({} if "browse_web" in assignment.granted else {"web_search": "disabled"}),
        **({"model_reasoning_effort": assignment.effort_level} if assignment.effort_level else {}),
    }
    codex = [program, *_flags(settings)]
    if not codex_will_run_guard(codex, assignment.folder):
        raise HostError(f"{NO_GUARD}: Codex does not list the hook as trusted.")
    argv = [*codex, "exec", "--json", "--skip-git-repo-check", "--sandbox", mode]
    for folder in (*_git_folders(assignment), *folders_outside(assignment)):
        argv += ["--add-dir", folder]
    argv += ["--model", agent.model] if agent.model else []
    argv += ["resume", assignment.conversation] if assignment.conversation else []
    return Launch([*argv, "-"], assignment.prompt)


def _flags(settings: dict[str, object]) -> list[str]:
    return [word for key, value in settings.items() for word in ("-c", f"{key}={inline(value)}")]


def _tried_sandbox(assignment: Assignment, mode: str) -> dict[str, object]:
    """The network's settings, once a command has run under them. Codex would go on with every command failing."""
    if not assignment.needs_network and not _has_proxy_settings(assignment):
        # If it did not start its proxy, these settings would open the network.
        is_proxied = 'test -n "$CODEX_NETWORK_PROXY_ACTIVE"'
        if not _failure_of(is_proxied, assignment, {"sandbox_mode": mode, **_LOOPBACK_ONLY}):
            return dict(_LOOPBACK_ONLY)
    settings: dict[str, object] = {_NETWORK: assignment.needs_network}
    if failure := _failure_of(":", assignment, {"sandbox_mode": mode, **settings}):
        fix = f"{MEND_BUBBLEWRAP}, or {WITHOUT_SANDBOX}"
        refuse_if(SandboxFault(f"Codex's sandbox cannot start ({failure})", fix))
    return settings


def _has_proxy_settings(assignment: Assignment) -> bool:
    """The domains that they allow would be added to ours."""
    folders = {assignment.folder, assignment.top_folder, assignment.project or assignment.folder}
    homes = [os.path.dirname(GUARDED.settings_path()), *(f"{folder}/.codex" for folder in folders)]
    features = (as_object(read_toml(f"{home}/config.toml").get("features")) for home in homes)
    return any(isinstance(table.get("network_proxy"), dict) for table in features)


def _failure_of(line: str, assignment: Assignment, settings: dict[str, object]) -> str:
    """What went wrong with a shell line in Codex's sandbox. Empty if it succeeded."""
    try:
        done = subprocess.run(
            [assignment.program(), *_flags(settings), "sandbox", "--", "/bin/sh", "-c", line],
            cwd=assignment.folder,
            env=without_our_credentials(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TRIAL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"no answer in {_TRIAL_SECONDS} s"
    if done.returncode == 0:
        return ""
    return masked_end(" ".join(done.stderr.split()), 300) or f"exit {done.returncode}"


def sandbox_fault() -> SandboxFault | None:
    """With no bubblewrap on the PATH it uses a copy of its own, which only a launch tries."""
    if hosts_can_sandbox() or not shutil.which("bwrap"):
        return None
    cause = "Codex's sandbox cannot start where bubblewrap is not allowed to run"
    return SandboxFault(cause, f"{MEND_BUBBLEWRAP}, or {WITHOUT_SANDBOX}")


def _git_folders(assignment: Assignment) -> list[str]:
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


def has_key() -> bool:
    """`codex exec` takes CODEX_API_KEY over a login, and a login may itself be a key."""
    login: dict[str, object] = {}
    with suppress(OSError, ValueError):
        login = as_object(json.loads(Path(GUARDED.settings_path()).with_name("auth.json").read_bytes()))
    return is_any_set("CODEX_API_KEY") or bool(login.get("OPENAI_API_KEY") and not login.get("tokens"))


HOST = Host(
    "codex",
    "Codex",
    Driver(launch, read_report, start_meter=Rollout),
    sandbox_fault=sandbox_fault,
    takes_effort=True,
    sign_in="run `codex login`",
    reports_quota=True,
    has_key=has_key,
    closes_network=True,
    facts=Facts(
        tools="Its usual ones, with no approvals",
        sandbox="Its own, `workspace-write`; on Linux it uses bubblewrap",
        logins="A ChatGPT plan, or an API key",
    ),
)
