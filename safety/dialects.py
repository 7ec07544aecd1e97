"""Reads a hook's payload, and words the answer, with the help of the host's own module.

Never say "allow": Claude Code would skip its own approval, and Codex counts it as a failure.
"""

import json
import os
from collections.abc import Mapping

from safety.effects.calls import ToolCall
from safety.hosts.contract import GuardedHost, Json, payload_object
from safety.parse.errors import UnreadableError
from safety.verdict import Verdict


def read_payload(payload: bytes) -> Json:
    try:
        document = json.loads(payload.decode("utf-8-sig", errors="replace"))
    except ValueError:
        raise UnreadableError("the payload is not JSON") from None
    return payload_object(document, "the payload")


def read_prompt(payload: Json, cwd: str) -> ToolCall:
    prompt, session = str(payload.get("prompt") or ""), str(payload.get("session_id") or "")
    return ToolCall("prompt", {"prompt": prompt}, str(payload.get("cwd") or cwd), {}, session)


def with_context(host: GuardedHost, text: str) -> str:
    return json.dumps(host.with_context(text) if text else {})


def read_call(host: GuardedHost, payload: Json, cwd: str, environment: Mapping[str, str]) -> ToolCall:
    tool, arguments, session = host.call_in(payload)
    if not isinstance(tool, str) or not isinstance(arguments, dict | None):
        raise UnreadableError("the tool's name is missing, or its name or input has the wrong type")
    folder = os.path.normpath(os.path.join(cwd, str(payload.get("cwd") or "")))
    return ToolCall(tool, arguments or {}, folder, environment, str(session or ""))


def is_put_to_human(host: GuardedHost, verdict: Verdict, human_present: bool) -> bool:
    return verdict.enforced and verdict.verdict == "ask" and human_present and host.can_ask


def answer(host: GuardedHost, verdict: Verdict, *, human_present: bool) -> str:
    reply: Json = {}
    if verdict.warnings and host.shows_warnings:
        reply["systemMessage"] = f"Intrusive Thoughts: {' '.join(verdict.warnings)}"
    if verdict.enforced:
        asks = is_put_to_human(host, verdict, human_present)
        reason = f"Intrusive Thoughts [{verdict.rule}]: {verdict.reason} {verdict.safer}"
        if verdict.verdict == "ask" and not asks:
            reason += " It needs your human's approval, so do not try it another way."
        reply |= host.refusal(str(verdict.rule), reason, asks=asks)
    return json.dumps(reply)
