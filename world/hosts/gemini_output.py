"""Reads Gemini CLI: its events, its errors on stderr, and the transcript that has each request's tokens."""

import re
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from safety.hosts.gemini import sessions_home
from safety.parse.json_fields import as_error, as_object, as_text, json_objects
from world.hosts.contract import Assignment, Refusal, Report, conversation_name, token_count
from world.hosts.error_texts import refusal_in
from world.hosts.growing_files import GrowingFiles

_NO_RESULT = "Gemini CLI printed no result"
_API_FAILURE = "Error when talking to Gemini API"
# It exits with the HTTP status, of which a process keeps the last byte, or with 41 if it has no login to try.
_STATUS_OF_EXIT = {status % 256: status for status in (400, 401, 402, 403, 429, 503)} | {41: 401}


class Transcript:
    """A meter."""

    def __init__(self, assignment: Assignment) -> None:
        self._projects, self._files = Path(sessions_home(assignment.home), "tmp"), GrowingFiles()
        self._conversation = self._started = ""
        # A message is written again each time that it changes.
        self._tokens_by_message: dict[str, dict[str, Any]] = {}

    def __call__(self, lines: str) -> Report:
        for event in json_objects(lines):
            if event.get("type") == "init":
                self._conversation = conversation_name(event.get("session_id"))
                self._started = as_text(event.get("timestamp"))
        if self._conversation:
            pattern = f"*/chats/session-*-{self._conversation[:8]}.jsonl"
            for record in self._files.new_records(self._projects, pattern):
                if record.get("type") == "gemini" and as_text(record.get("timestamp")) >= self._started:
                    self._tokens_by_message[as_text(record.get("id"))] = as_object(record.get("tokens"))
        tokens = self._tokens_by_message.values()
        return Report(
            input_tokens=token_count(*(used.get("input") for used in tokens)),
            output_tokens=token_count(
                *(used.get(kind) for used in tokens for kind in ("output", "thoughts"))
            ),
            conversation=self._conversation,
        )


def read_report(assignment: Assignment, stdout: str) -> Report:
    said: list[str] = []
    result: dict[str, Any] = {}
    conversation, complaint, used_tools = assignment.conversation, "", False
    for event in json_objects(stdout):
        match event.get("type"):
            case "init":
                conversation = conversation_name(event.get("session_id"))
            case "message" if event.get("role") == "assistant":
                said.append(as_text(event.get("content")))
            case "tool_result":
                said, used_tools = [], used_tools or event.get("status") == "success"
            case "error":
                complaint = as_text(event.get("message"))
            case "result":
                result = event
    error = as_error(result.get("error")) if result else _NO_RESULT
    if result.get("status") == "error":
        error = error or complaint or "Gemini CLI failed"
    stats = as_object(result.get("stats"))
    inputs, outputs = token_count(stats.get("input_tokens")), token_count(stats.get("output_tokens"))
    # Thinking is billed as output, and shows only in the total.
    beyond_inputs = (token_count(stats.get("total_tokens")) or 0) - (inputs or 0)
    return Report(
        message="" if error else "".join(said),
        error=error,
        input_tokens=inputs,
        output_tokens=None if outputs is None else max(outputs, beyond_inputs),
        used_tools=used_tools,
        conversation=conversation,
    )


def read_errors(report: Report, stderr: str, exit_code: int) -> Report:
    """Failed tools are told of on stderr too, so it counts only after an exit that the provider caused."""
    if not report.error or not (status := _STATUS_OF_EXIT.get(exit_code)):
        return report
    if report.error == _NO_RESULT and stderr.strip():
        report = replace(report, error=stderr.strip().splitlines()[-1])
    failure = stderr.rpartition(_API_FAILURE)[2] if _API_FAILURE in stderr else ""
    reason = "".join(re.findall(r"(?m)^  reason: '(\w+)'", failure))
    if not (refusal := refusal_in(f"{report.error} {reason}", status)):
        return report
    # It calls a limit terminal when it would not lift within minutes.
    is_used_up = refusal.kind == "rate-limit" and "TerminalQuotaError" in failure
    delay = re.search(r"(?m)^  retryDelayMs: (\d{1,12})", failure)
    resets_at = time.time() + int(delay[1]) / 1000 if delay else refusal.resets_at
    return replace(report, refusal=Refusal("usage-limit" if is_used_up else refusal.kind, resets_at))
