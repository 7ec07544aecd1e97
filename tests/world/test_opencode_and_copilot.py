"""What the contract test leaves out. Nothing is at stake but a file in a scratch folder."""

import json

import pytest

from safety.hosts.opencode import OpenCode
from safety.installing.install import install
from storage.settings.agent import AgentSettings
from storage.setup import create_home
from tests.support.commands import intrusive_json
from tests.support.hooks import resident
from tests.support.hosts import prepare_host, report_of, rig_of, run_agent
from world.hosts.contract import Assignment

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
    free = report_of("opencode", lines({"type": "step_finish", "part": STEP | {"cost": 0}}))
    assert report.is_billed and not free.is_billed


def test_a_fault_before_any_event_is_read_from_stderr():
    report = report_of(
        "copilot", "", stderr="Error: No authentication information found.\n\nMore.", exit_code=1
    )
    assert (report.error, report.refusal.kind) == ("No authentication information found.", "login")
    report = report_of("opencode", "", stderr="\x1b[91mError: \x1b[0mConfiguration is invalid\n", exit_code=1)
    assert (report.error, report.refusal) == ("Error: Configuration is invalid", None)


@pytest.fixture
def assignment_on(home, web, monkeypatch):
    def assignment(host):
        create_home(home)
        agent = AgentSettings(host=host, executable=prepare_host(host, web.url, monkeypatch))
        return Assignment("Have a look.", home.folder("work", "1"), agent, home, 1, 5)

    return assignment


@pytest.mark.slow
@pytest.mark.parametrize("host", ["copilot", "opencode"])
def test_a_call_is_judged_once_by_the_resident_when_the_user_has_the_guard_too(
    home, web, host, assignment_on
):
    assignment = assignment_on(host)
    install(host, home)
    rig_of(host).model(web, ["touch made"])
    with resident(home):
        assert run_agent(assignment).message == "All done."
    assert [row["subject"] for row in intrusive_json("guard", "log")] == ["touch made"]


@pytest.mark.slow
def test_opencode_has_no_tools_if_the_plugin_does_not_load(home, web, assignment_on, monkeypatch):
    assignment = assignment_on("opencode")
    monkeypatch.setattr(OpenCode, "write_files", lambda *_: None)
    model = rig_of("opencode").model(web, ["touch made"])
    assert "did not load the guard" in run_agent(assignment).error
    assert model.heard and not any(json.loads(request).get("tools") for request in model.heard)
