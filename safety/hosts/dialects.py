"""Reads a host's hook payload, and words the answer so that the host acts on it.

Never say "allow": Claude Code would skip its own approval, and Codex counts it as a failure.
"""

import json
import os
from collections.abc import Mapping
from typing import Any, Literal

from safety.calls import ToolCall
from safety.effects import UnreadableError
from safety.verdict import Verdict

HOSTS = ("claude", "codex", "gemini", "openclaw")
TOOL_EVENTS = {"claude": "PreToolUse", "codex": "PreToolUse", "gemini": "BeforeTool"}
PROMPT_EVENTS = {"claude": "UserPromptSubmit", "codex": "UserPromptSubmit", "gemini": "BeforeAgent"}
# Only Claude Code can ask, so only there does a call that has run show that the human approved it.
AFTER_EVENTS = ("PostToolUse", "PostToolUseFailure")
Moment = Literal["before tool", "after tool", "prompt"]


def read_payload(payload: bytes) -> dict[str, Any]:
    try:
        document = json.loads(payload.decode("utf-8-sig", errors="replace"))
    except ValueError:
        raise UnreadableError("the payload is not JSON") from None
    return _object(document, "the payload")


def _object(value: object, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UnreadableError(f"{name} is not a JSON object")
    return value


def moment_of(payload: Mapping[str, Any]) -> Moment | None:
    """The OpenClaw plugin uses Claude Code's names for its events."""
    event = payload.get("hook_event_name", "PreToolUse")
    if event in TOOL_EVENTS.values():
        return "before tool"
    return "prompt" if event in PROMPT_EVENTS.values() else "after tool" if event in AFTER_EVENTS else None


def read_prompt(payload: Mapping[str, Any], cwd: str) -> ToolCall:
    prompt, session = str(payload.get("prompt") or ""), str(payload.get("session_id") or "")
    return ToolCall("prompt", {"prompt": prompt}, str(payload.get("cwd") or cwd), {}, session)


def with_context(host: str, text: str) -> str:
    if not text:
        return "{}"
    if host == "openclaw":
        return json.dumps({"prependContext": text})
    return json.dumps(
        {"hookSpecificOutput": {"hookEventName": PROMPT_EVENTS[host], "additionalContext": text}}
    )


def read_call(host: str, payload: Mapping[str, Any], cwd: str, environment: Mapping[str, str]) -> ToolCall:
    if host == "openclaw":
        event, context = _object(payload.get("event"), "the event"), _object(payload.get("ctx") or {}, "ctx")
        tool, arguments, session = event.get("toolName"), event.get("params"), context.get("sessionId")
    else:
        tool = payload.get("tool_name")
        arguments = payload.get("tool_input")
        session = payload.get("session_id")
    if not isinstance(tool, str) or not isinstance(arguments, dict | None):
        raise UnreadableError("the tool's name is missing, or its name or input has the wrong type")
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
