"""Reads the events that Claude Code prints as it runs."""

from dataclasses import replace
from typing import Any, Literal

from safety.parse.json_fields import as_error, as_list, as_object, as_objects, as_text, json_objects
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
from world.hosts.error_texts import Kind, kind_of_status

_INPUTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_WINDOWS: dict[str, Literal["five-hour", "weekly"]] = {"five_hour": "five-hour", "seven_day": "weekly"}
_ERRORS: dict[str, Kind] = {
    "usage_limit_reached": "usage-limit",
    "authentication_failed": "login",
    "billing_error": "no-credits",
    "rate_limit": "rate-limit",
    "overloaded_error": "overloaded",
}
# It tries a refused key ten times, over minutes. A login that can be refreshed works by the second try.
_LOGIN_TRIES = 3


class Stream:
    """A meter. What a tool printed is a string inside an event, so it is never read as one."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._usage_by_request: dict[str, dict[str, Any]] = {}
        self._request = self._conversation = ""
        self._quota: list[Window] = []
        self._limit: dict[str, Any] = {}
        self._last_reply: dict[str, Any] = {}
        self._result: dict[str, Any] = {}
        self._used_tools = self._is_locked_out = self._is_billed = False

    def __call__(self, lines: str) -> Report:
        for event in json_objects(lines):
            self._take(event)
        usages = self._usage_by_request.values()
        return Report(
            input_tokens=token_count(*(usage.get(kind) for usage in usages for kind in _INPUTS)),
            output_tokens=token_count(*(usage.get("output_tokens") for usage in usages)),
            used_tools=self._used_tools,
            conversation=self._conversation,
            refusal=Refusal("login") if self._is_locked_out else None,
            quota=tuple(self._quota),
            is_billed=self._is_billed,
        )

    def _take(self, event: dict[str, Any]) -> None:
        self._conversation = conversation_name(event.get("session_id")) or self._conversation
        match event.get("type"):
            case "system" if event.get("subtype") == "init":
                self._is_billed |= as_text(event.get("apiKeySource")) not in ("", "none", "oauth")
            case "system" if event.get("subtype") == "api_retry":
                is_login = _ERRORS.get(as_text(event.get("error"))) == "login"
                self._is_locked_out = is_login and (amount(event.get("attempt")) or 0) >= _LOGIN_TRIES
            case "stream_event":
                self._is_locked_out = False
                self._count(as_object(event.get("event")))
            case "assistant":
                self._last_reply = event
                # A request that was made again without streaming shows only here.
                message = as_object(event.get("message"))
                self._usage_by_request.setdefault(as_text(message.get("id")), as_object(message.get("usage")))
            case "user":
                # A call that the host itself turned down is an error, and may not have come before the guard.
                blocks = as_objects(as_object(event.get("message")).get("content"))
                self._used_tools |= any(
                    b.get("type") == "tool_result" and not b.get("is_error") for b in blocks
                )
            case "rate_limit_event":
                self._limit = as_object(event.get("rate_limit_info"))
                self._quota += _windows_in(self._limit)
                self._is_billed |= self._limit.get("isUsingOverage") is True
            case "result":
                self._result = event

    def _count(self, part: dict[str, Any]) -> None:
        """A request's output tokens are known only from its last part."""
        if message := as_object(part.get("message")):
            self._request = as_text(message.get("id"))
        if usage := as_object((message or part).get("usage")):
            known = {kind: figure for kind, figure in usage.items() if figure is not None}
            self._usage_by_request.setdefault(self._request, {}).update(known)

    def report(self, stdout: str) -> Report:
        shown, result = self(stdout), self._result
        if not result:
            return replace(shown, error="Claude Code printed no result")
        usage, text, error = as_object(result.get("usage")), as_text(result.get("result")), ""
        # An API failure has the subtype "success", so is_error decides.
        if result.get("is_error"):
            causes = "; ".join(map(as_error, as_list(result.get("errors"))))
            error = causes or text or as_text(result.get("subtype")) or "Claude Code failed"
        if result.get("terminal_reason") == "hook_stopped":
            error = "a hook stopped the run"
        earlier_costs = (run.cost_usd for run in self._assignment.resumes)
        return replace(
            shown,
            message="" if error else text,
            error=error,
            # The cost covers the whole conversation, and the usage only this run.
            input_tokens=token_count(*map(usage.get, _INPUTS)),
            output_tokens=token_count(usage.get("output_tokens")),
            cost_usd=beyond(amount(result.get("total_cost_usd")), earlier_costs),
            reached_cap=result.get("subtype") == "error_max_budget_usd",
            refusal=self._refusal() if result.get("is_error") else None,
        )

    def _refusal(self) -> Refusal | None:
        names = (
            self._result.get("api_error"),
            self._last_reply.get("error"),
            self._result.get("api_error_type"),
        )
        kinds = [_ERRORS.get(as_text(name)) for name in names]
        if not (
            kind := next(filter(None, kinds), None) or kind_of_status(self._result.get("api_error_status"))
        ):
            return None
        is_rejected = self._limit.get("status") == "rejected"
        return Refusal(kind, amount(self._limit.get("resetsAt")) if is_rejected else None)


def _windows_in(limit: dict[str, Any]) -> list[Window]:
    """Without the list of windows, it speaks only of the one that is nearly or wholly used."""
    only = {"utilization": 1, **limit} if limit.get("status") == "rejected" else limit
    windows = {as_text(limit.get("rateLimitType")): only, **as_object(limit.get("unifiedWindows"))}
    return [
        Window(name, min(used, 1), amount(windows[key].get("resetsAt")))
        for key, name in _WINDOWS.items()
        if (used := amount(as_object(windows.get(key)).get("utilization"))) is not None
    ]
