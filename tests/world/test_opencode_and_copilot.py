"""What is read from these two hosts, in cases that a scripted model does not bring about cheaply."""

import json

import pytest

from tests.support.hosts import report_of

TEST_OUTPUT = "Error 429: rate limit exceeded, you hit your usage limit"
STEP = {
    "reason": "stop",
    "cost": 0.5,
    "tokens": {"input": 1, "output": 2, "reasoning": 4, "cache": {"read": 8}},
}


def lines(*events):
    return "".join(f"{json.dumps(event)}\n" for event in events)


def opencode_error(name, **data):
    return {"type": "error", "error": {"name": name, "data": data}}


def copilot_error(**data):
    return {"type": "session.error", "data": data}


@pytest.mark.parametrize(
    ("host", "event", "kind"),
    [
        ("opencode", opencode_error("ProviderAuthError", message="No key"), "login"),
        ("opencode", opencode_error("APIError", statusCode=529), "overloaded"),
        (
            "opencode",
            opencode_error("APIError", statusCode=429, responseBody="insufficient_quota"),
            "no-credits",
        ),
        ("opencode", {"type": "gave_up", "message": "Slow down", "next": 1e12}, "rate-limit"),
        (
            "opencode",
            {"type": "gave_up", "message": "Subscribe", "action": {"reason": "free"}},
            "usage-limit",
        ),
        ("opencode", {"type": "tool_use", "part": {"state": {"error": TEST_OUTPUT}}}, None),
        ("copilot", copilot_error(errorType="quota", errorCode="quota_exceeded"), "no-credits"),
        ("copilot", copilot_error(errorType="rate_limit", errorCode="user_model_rate_limited"), "rate-limit"),
        ("copilot", copilot_error(errorType="query", statusCode=402), "no-credits"),
        ("copilot", copilot_error(errorType="query", statusCode=503), "overloaded"),
        ("copilot", copilot_error(errorType="context_limit", message="Too long"), None),
        ("copilot", {"type": "tool.execution_complete", "data": {"error": {"message": TEST_OUTPUT}}}, None),
    ],
)
def test_a_refusal_comes_from_the_hosts_own_fields(host, event, kind):
    report = report_of(host, lines(event))
    assert report.error and getattr(report.refusal, "kind", None) == kind


def test_opencode_counts_cache_and_thinking_and_fails_if_the_guard_did_not_load():
    events = [{"type": "text", "part": {"text": "Done."}}, {"type": "step_finish", "part": STEP}]
    report = report_of("opencode", lines({"type": "guarded"}, *events))
    assert (report.message, report.input_tokens, report.output_tokens, report.cost_usd) == (
        "Done.",
        9,
        6,
        0.5,
    )
    assert "did not load the guard" in report_of("opencode", lines(*events)).error


def test_a_fault_before_any_event_is_read_from_stderr():
    report = report_of(
        "copilot", "", stderr="Error: No authentication information found.\n\nMore.", exit_code=1
    )
    assert (report.error, report.refusal.kind) == ("No authentication information found.", "login")
    report = report_of("opencode", "", stderr="\x1b[91mError: \x1b[0mConfiguration is invalid\n", exit_code=1)
    assert (report.error, report.refusal) == ("Error: Configuration is invalid", None)
