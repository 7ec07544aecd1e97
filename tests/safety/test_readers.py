import json

import pytest

from safety.hook import Hook
from safety.protocol import pack_request
from safety.senses.familiar import text_of_call
from tests.support.homes import configure
from tests.support.hosts import report_of
from world.hosts.contract import Report


@pytest.mark.parametrize(
    ("host", "printed", "report"),
    [
        (
            "claude",
            {"type": "result", "result": "a\ud800", "usage": [1], "total_cost_usd": 2},
            Report("a?", cost_usd=2),
        ),
        (
            "claude",
            {"type": "result", "is_error": True, "errors": [{"message": "no"}, 7]},
            Report(error="no; 7"),
        ),
        ("claude", {"type": "result", "is_error": True, "errors": 1}, Report(error="Claude Code failed")),
        ("codex", {"type": "turn.failed", "error": "no"}, Report(error="no")),
        ("codex", {"type": "turn.completed", "usage": "none"}, Report()),
        ("gemini", {"type": "result", "error": "no", "stats": [1]}, Report(error="no")),
        ("gemini", {"type": "result", "error": {"code": 429}}, Report(error="{'code': 429}")),
        ("openclaw", {"meta": {"agentMeta": 1}, "payloads": [None, {"text": "done"}]}, Report("done")),
        ("openclaw", {"meta": None}, Report(error="OpenClaw printed no result")),
        ("command", {"summary": "a\ud800"}, Report("a?")),
    ],
)
def test_a_result_of_another_shape_keeps_what_can_be_read(host, printed, report):
    assert report_of(host, json.dumps(printed)) == report


def test_a_result_is_found_among_lines_that_only_look_like_json():
    result = json.dumps({"payloads": [{"text": "done"}], "meta": {}}, indent=0)
    assert report_of("openclaw", f"{{notice\n{result}\n" + "{'a': 1}\n" * 50_000).message == "done"


@pytest.mark.parametrize(
    ("host", "payload", "cause"),
    [
        ("claude", b"{", "is not JSON"),
        ("codex", b"[]", "the payload is not a JSON object"),
        ("gemini", b"{}", "name is missing"),
        ("openclaw", b'{"event": 1}', "the event is not a JSON object"),
    ],
)
def test_a_malformed_payload_is_refused_with_its_cause(home, host, payload, cause):
    configure(home, guard__observe_only=False)
    answer = Hook(home).respond(pack_request(host, b"/", {}, payload)).decode()
    assert "guard.unreadable" in answer and cause in answer


@pytest.mark.parametrize("tool", ["Bash", "shell_command", "local_shell", "Monitor"])
def test_a_command_reads_the_same_from_every_shell_tool(tool):
    assert text_of_call(tool, "ls") == "ls"
