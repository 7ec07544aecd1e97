"""Calls the shim as a host does."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager

from safety.hook import Hook
from safety.installing.lasting_paths import shim_argv
from safety.protocol import pack_request, unpack_reply
from safety.resident import is_listening
from tests.support.commands import wait_until


def payload(host, command, cwd, session="s1"):
    if host == "openclaw":
        event = {"toolName": "exec", "params": {"command": command}}
        return {"event": event, "ctx": {"sessionId": session}, "cwd": str(cwd)}
    if host == "copilot":
        return {"toolName": "bash", "toolArgs": {"command": command}, "sessionId": session, "cwd": str(cwd)}
    event, tool = ("BeforeTool", "run_shell_command") if host == "gemini" else ("PreToolUse", "Bash")
    common = {"session_id": session, "cwd": str(cwd), "hook_event_name": event}
    return common | {"tool_name": tool, "tool_input": {"command": command}}


def run_shim(home, host, document, env=None, argv=None):
    text = document if isinstance(document, str) else json.dumps(document)
    return subprocess.run(
        argv or shim_argv(host, home),
        input=text,
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
    )


def decision_in(answer):
    """pass, ask or deny, in any host's dialect."""
    assert "allow" not in json.dumps(answer)
    if decision := answer.get("hookSpecificOutput", answer).get("permissionDecision"):
        return decision
    return (
        "ask"
        if "requireApproval" in answer
        else "deny"
        if answer.get("block")
        else answer.get("decision", "pass")
    )


def ask_hook(home, document, host="claude", session="", hook=None):
    """The shim's exchange with the resident, in this process."""
    variables = {b"INTRUSIVE_SESSION": str(session).encode(), b"HOME": os.environb[b"HOME"]}
    request = pack_request(host, b"/", variables, json.dumps(document).encode())
    return json.loads(unpack_reply((hook or Hook(home)).respond(request))[0])


@contextmanager
def resident(home):
    with subprocess.Popen([sys.executable, "-I", "-m", "cli", "guard", "serve"]) as process:
        try:
            wait_until(lambda: is_listening(home))
            yield process
        finally:
            process.kill()


def guarded(command):
    """A shell line for a command host that shows `command` to the shim, and runs it unless it is refused."""
    call = shlex.quote(json.dumps({"tool_name": "Bash", "tool_input": {"command": command}}))
    return f'printf %s {call} | sh -c "$INTRUSIVE_GUARD" | grep -q deny || {{ {command}; }}'
