"""Reads Codex's transcript, which alone has each request's tokens, the quota and the kind of an error."""

import re
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal

from safety.hosts.codex import HOST as GUARDED
from safety.parse.json_fields import as_error, as_object, as_text, json_objects
from world.hosts.contract import (
    Assignment,
    Refusal,
    Report,
    Window,
    amount,
    beyond,
    conversation_name,
    token_count,
)
from world.hosts.error_texts import Kind, kind_of_status, refusal_in
from world.hosts.growing_files import GrowingFiles

_WINDOW_MINUTES: dict[float | None, Literal["five-hour", "weekly"]] = {300: "five-hour", 10080: "weekly"}
_ERRORS: dict[str, Kind] = {
    "usage_limit_exceeded": "usage-limit",
    "rate_limit_exceeded": "rate-limit",
    "server_overloaded": "overloaded",
    "unauthorized": "login",
}
_TRY_AGAIN = r"(?i)try again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)"


class Rollout:
    """A meter."""

    def __init__(self, assignment: Assignment) -> None:
        self._resumes, self._thread = assignment.resumes, ""
        self._files = GrowingFiles()
        self._total: dict[str, Any] = {}
        self._limits: dict[str, Any] = {}
        self._error: dict[str, Any] = {}
        self._quota: list[Window] = []

    def __call__(self, lines: str) -> Report:
        for event in json_objects(lines):
            if event.get("type") == "thread.started":
                self._thread = conversation_name(event.get("thread_id"))
        if self._thread:
            sessions = Path(GUARDED.settings_path()).with_name("sessions")
            for record in self._files.new_records(sessions, f"*/*/*/rollout-*-{self._thread}.jsonl"):
                if record.get("type") == "event_msg":
                    self._take(as_object(record.get("payload")))
        return self.share_of(self._total)

    def share_of(self, total: dict[str, Any]) -> Report:
        """Codex counts over the whole thread."""
        inputs, outputs = token_count(total.get("input_tokens")), token_count(total.get("output_tokens"))
        return Report(
            input_tokens=beyond(inputs, (run.input_tokens for run in self._resumes)),
            output_tokens=beyond(outputs, (run.output_tokens for run in self._resumes)),
            conversation=self._thread,
            quota=tuple(self._quota),
        )

    def _take(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "task_started":  # What came before belongs to an earlier run.
                self._quota, self._limits, self._error = [], {}, {}
            case "token_count":
                self._total = as_object(as_object(event.get("info")).get("total_token_usage")) or self._total
                self._limits = as_object(event.get("rate_limits"))
                self._quota += _windows_in(self._limits)
            case "task_complete":
                self._error = as_object(event.get("error"))

    def refusal(self, failure: str) -> Refusal | None:
        """`failure` is what it printed of the failed turn, and has to do if there is no transcript."""
        cause = self._error.get("codex_error_info") if as_error(self._error) == failure else None
        statuses = (as_object(detail).get("http_status_code") for detail in as_object(cause).values())
        worded = refusal_in(failure)
        kind = _ERRORS.get(as_text(cause)) or kind_of_status(next(statuses, None)) or (worded and worded.kind)
        if kind != "usage-limit":
            return Refusal(kind, worded.resets_at if worded else None) if kind else None
        # It has one name for a window that will reset and for an account that has to be paid into.
        if "credits" in as_text(self._limits.get("rate_limit_reached_type")) or "billing" in failure:
            return Refusal("no-credits")
        full = [window.resets_at for window in _windows_in(self._limits) if window.used == 1]
        return Refusal(kind, max(filter(None, full), default=None) or _stated_reset(failure))


def _windows_in(limits: dict[str, Any]) -> list[Window]:
    if limits.get("limit_id") not in (None, "codex"):  # One model's own allowance.
        return []
    return [
        Window(name, min(percent / 100, 1), amount(window.get("resets_at")))
        for window in (as_object(limits.get("primary")), as_object(limits.get("secondary")))
        if (name := _WINDOW_MINUTES.get(amount(window.get("window_minutes"))))
        and (percent := amount(window.get("used_percent"))) is not None
    ]


def _stated_reset(failure: str) -> float | None:
    """It is in local time, without the seconds, and without the date if that is today's."""
    if found := re.search(_TRY_AGAIN, failure):
        day = found[1] + found[2] if found[1] else f"{date.today():%b %d, %Y}"
        with suppress(ValueError, OverflowError):
            return datetime.strptime(f"{day} {found[3]}", "%b %d, %Y %I:%M %p").timestamp() + 60
    return None
