"""OpenClaw, as a dedicated agent whose workspace is the session's folder.

It runs embedded, with a state folder of its own and a config that includes the user's. That leaves their Gateway
and their agents alone. `agent exec` is not used, because it runs no plugin hooks.
"""

import os
import subprocess
import time
import uuid
from dataclasses import replace
from pathlib import Path

from safety.hosts.openclaw import HOST as GUARDED
from safety.installing.settings import GUARD_ID, read_settings, write_settings
from safety.parse.json_fields import as_error, as_object, as_objects, as_text, json_objects
from storage.files import merge_tables, write_atomically
from storage.secrets.masking import masked_end
from world.hosts.agent_shell import path_in_workspace, through_bash
from world.hosts.contract import (
    NO_GUARD,
    Assignment,
    Driver,
    Facts,
    Host,
    HostError,
    Launch,
    Report,
    amount,
    conversation_name,
    token_count,
)
from world.hosts.error_texts import refusal_in
from world.hosts.guard_trial import require_working_shim
from world.hosts.host_process import our_sandbox_fault, startable, state_folder
from world.hosts.openclaw_transcript import AGENT, INPUTS, Transcript, note_run


def launch(assignment: Assignment) -> Launch:
    agent, home, program = assignment.agent, assignment.home, assignment.program()
    require_working_shim(GUARDED.name, home)
    GUARDED.write_files(home)
    theirs = Path(GUARDED.settings_path())
    state = state_folder(home.folder("hosts", "openclaw"), theirs.parent)
    tools = ["group:fs", "exec", "process"]
    tools += ["group:web"] if "browse_web" in assignment.granted else []
    tool_settings: dict[str, object] = {"allow": tools, "fs": {"workspaceOnly": True}}
    if moved := path_in_workspace(assignment):  # It puts its own PATH back once the shell has started.
        tool_settings["exec"] = {"pathPrepend": moved["PATH"].split(os.pathsep)}
    entry = {"workspace": assignment.folder, "tools": tool_settings}
    if assignment.effort_level:  # Unlike the flag, the setting is not refused for a model that cannot think.
        entry["thinkingDefault"] = assignment.effort_level
    config = {
        **({"$include": str(theirs)} if theirs.exists() else {}),
        "agents": {
            "ownership": "explicit",
            "defaults": {"skipBootstrap": True, "systemAgent": {"agentId": AGENT}},
            "entries": {AGENT: entry},
        },
        "plugins": {
            "enabled": True,
            "load": {"paths": [GUARDED.plugin_folder(home)]},
            "entries": {GUARD_ID: {"enabled": True}},
        },
    }
    if read_settings(theirs).get("plugins", {}).get("allow"):
        config = merge_tables(config, {"plugins": {"allow": [GUARD_ID]}})  # Included lists are joined.
    write_settings(state / "openclaw.json", config)
    write_atomically(state / "prompt.txt", assignment.prompt)
    argv = [
        program,
        "agent",
        "--local",
        "--json",
        "--agent",
        AGENT,
        "--message-file",
        str(state / "prompt.txt"),
    ]
    conversation = assignment.conversation or str(uuid.uuid4())
    # By this key the plugin knows that nobody is watching.
    argv += [
        "--session-key",
        f"intrusive-session-{conversation}",
        "--session-id",
        conversation,
        "--timeout",
        str(agent.timeout_seconds + 60),
    ]
    env = {
        "OPENCLAW_STATE_DIR": str(state),
        "OPENCLAW_CONFIG_PATH": str(state / "openclaw.json"),
        "OPENCLAW_INCLUDE_ROOTS": str(theirs.resolve().parent),
        **through_bash(assignment, "OPENCLAW_SHELL"),
    }
    # It ignores TMPDIR for these.
    os.makedirs(locks := f"/tmp/openclaw-state-locks-{os.getuid()}", mode=0o700, exist_ok=True)
    if os.path.islink(locks):
        raise HostError(f"{locks} is a link, and would open what it leads to for writing. Remove it.")
    listing = Launch([program, "plugins", "list", "--json"], env=env, confined_to=(str(state), locks))
    if not _loads_plugin(assignment, listing):
        raise HostError(f"{NO_GUARD}: OpenClaw does not enable the plugin. Check its `plugins` settings.")
    note_run(state, conversation, time.time())
    return replace(listing, argv=[*argv, *(["--model", agent.model] if agent.model else [])])


def _loads_plugin(assignment: Assignment, listing: Launch) -> bool:
    """Asks OpenClaw itself, which alone knows what the user's settings add up to."""
    try:
        with startable(assignment, listing) as (argv, env):
            done = subprocess.run(
                argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120
            )
    except subprocess.TimeoutExpired:
        return False
    if done.returncode != 0:
        raise HostError(f"OpenClaw does not start: {masked_end(done.stderr or done.stdout, 500)}")
    plugins = [plugin for listing in json_objects(done.stdout) for plugin in listing.get("plugins", [])]
    return any(plugin.get("id") == GUARD_ID and plugin.get("enabled") for plugin in plugins)


def read_report(assignment: Assignment, stdout: str) -> Report:
    printed = json_objects(stdout)
    results = [found for found in printed if isinstance(found.get("meta"), dict) or found.get("ok") is False]
    if not results:
        return Report(error="OpenClaw printed no result")
    result, meta = results[-1], as_object(results[-1].get("meta"))
    texts = [as_text(payload.get("text")) for payload in as_objects(result.get("payloads"))]
    run = as_object(meta.get("agentMeta"))
    usage = as_object(run.get("usage"))
    error = as_error(meta.get("error") or result.get("error")) or ("" if meta else "OpenClaw failed")
    # For a model whose prices it does not know, it reports 0.
    cost = amount(run.get("costUsd")) or None
    report = Report(
        message="".join(texts[-1:]),
        error=error or ("the turn was aborted" if meta.get("aborted") else ""),
        input_tokens=token_count(*map(usage.get, INPUTS)),
        output_tokens=token_count(usage.get("output")),
        cost_usd=cost,
        # It prices a subscription too, but that needs a stored login.
        is_billed=bool(cost) and as_object(meta.get("requestShaping")).get("authMode") != "auth-profile",
        used_tools=bool(as_object(meta.get("toolSummary")).get("calls")),
        conversation=conversation_name(run.get("sessionId")),
    )
    if not error:
        return report
    transcript = Transcript(assignment)
    return replace(
        report,
        conversation=transcript().conversation or report.conversation,
        refusal=refusal_in(transcript.failure) or refusal_in(error),
    )


HOST = Host(
    "openclaw",
    "OpenClaw",
    Driver(launch, read_report, start_meter=Transcript),
    sandbox_fault=our_sandbox_fault,
    takes_effort=True,
    sign_in="renew the key in your OpenClaw config, or repeat the `openclaw models auth login` for sessions",
    facts=Facts(
        tools="Shell, and files in the workspace",
        sandbox="Ours",
        reports="Tokens, and dollars if it knows the prices",
        logins="Your providers' keys, or a login made for sessions",
    ),
)
