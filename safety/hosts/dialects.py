"""Reads a host's hook payload, and words the answer so that the host acts on it.

Never say "allow": Claude Code would skip its own approval, and Codex counts it as a failure.
"""

import json
import os
from collections.abc import Mapping
from typing import Any

from safety.calls import ToolCall
from safety.verdict import Verdict

HOSTS = ("claude", "codex", "gemini", "openclaw")
TOOL_EVENTS = {"claude": "PreToolUse", "codex": "PreToolUse", "gemini": "BeforeTool"}


def read_call(
    host: str, payload: Mapping[str, Any], cwd: str, environment: Mapping[str, str]
) -> ToolCall | None:
    """None for an event that is not about to use a tool."""
    if host == "openclaw":
        event, context = payload["event"], payload.get("ctx") or {}
        tool, arguments, session = event["toolName"], event.get("params"), context.get("sessionId")
    elif payload.get("hook_event_name", "PreToolUse") in TOOL_EVENTS.values():
        tool, arguments, session = payload["tool_name"], payload.get("tool_input"), payload.get("session_id")
    else:
        return None
    if not isinstance(tool, str) or not isinstance(arguments, dict | None):
        raise ValueError("the tool's name or input has the wrong type")
    folder = os.path.normpath(os.path.join(cwd, str(payload.get("cwd") or "")))
    return ToolCall(tool, arguments or {}, folder, environment, str(session or ""))


def answer(host: str, verdict: Verdict, *, human_present: bool) -> str:
    reply: dict[str, Any] = {}
    if verdict.warnings and host in ("claude", "gemini"):
        reply["systemMessage"] = f"Intrusive Thoughts: {' '.join(verdict.warnings)}"
    if not verdict.enforced:
        return json.dumps(reply)
    # Codex runs a call that was answered with "ask", and Gemini hangs on it.
    asks = verdict.verdict == "ask" and human_present and host in ("claude", "openclaw")
    reason = f"Intrusive Thoughts [{verdict.rule}]: {verdict.reason} {verdict.safer}"
    if verdict.verdict == "ask" and not asks:
        reason += " It needs your human's approval, so do not try it another way."
    if host == "openclaw":
        approval = {"title": f"Intrusive Thoughts: {verdict.rule}"[:80], "description": reason[:500]}
        reply = {"requireApproval": approval} if asks else {"block": True, "blockReason": reason}
    elif host == "gemini":
        reply |= {"decision": "deny", "reason": reason}
    else:
        reply["hookSpecificOutput"] = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "ask" if asks else "deny",
            "permissionDecisionReason": reason,
        }
    return json.dumps(reply)
