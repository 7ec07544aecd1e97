"""What is read from hosts' output and transcripts, in cases that a scripted model does not bring about cheaply."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest
import zstandard

from storage.settings.agent import AgentSettings
from tests.support.hosts import report_of
from world.hosts import host_named
from world.hosts.contract import Assignment
from world.hosts.error_texts import refusal_in
from world.hosts.growing_files import GrowingFiles
from world.hosts.openclaw_transcript import AGENT, note_run

TEST_OUTPUT = "Error 429: rate limit exceeded, you hit your usage limit"


def lines(*events):
    return "".join(f"{json.dumps(event)}\n" for event in events)


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ("429 You exceeded your current quota: insufficient_quota", "no-credits"),
        ("429 The usage limit has been reached", "usage-limit"),
        ("unexpected status 429", "rate-limit"),
        ("HTTP 503", "overloaded"),
        ("400 API key not valid", "login"),
        ("the prompt has 429 lines too many", None),
        ("500 Internal error", None),
    ],
)
def test_a_providers_words_count_before_its_status(error, kind):
    assert getattr(refusal_in(error), "kind", None) == kind


def test_a_stated_wait_becomes_a_reset():
    before = time.time()
    assert before <= refusal_in("Too many requests. Try again in 2m.").resets_at - 120 <= time.time()


@pytest.mark.parametrize(
    ("host", "events"),
    [
        (
            "claude",
            [
                {"type": "user", "message": {"content": [{"type": "tool_result", "content": TEST_OUTPUT}]}},
                {"type": "result", "is_error": True, "result": TEST_OUTPUT},
            ],
        ),
        (
            "codex",
            [
                {
                    "type": "item.completed",
                    "item": {"type": "command_execution", "aggregated_output": TEST_OUTPUT},
                },
                {"type": "turn.failed", "error": {"message": "The stream ended."}},
            ],
        ),
        ("gemini", [{"type": "tool_result", "status": "error", "output": TEST_OUTPUT}]),
        ("openclaw", [{"payloads": [{"text": TEST_OUTPUT}], "meta": {"error": "The stream ended."}}]),
    ],
)
def test_what_a_tool_printed_is_no_refusal(host, events):
    report = report_of(host, lines(*events), stderr=TEST_OUTPUT, exit_code=1)
    assert report.error and report.refusal is None


def test_codexs_reset_is_read_from_its_words_where_there_is_no_transcript():
    failure = {"message": "You've hit your usage limit. Try again at Mar 3rd, 2031 4:05 PM."}
    refusal = report_of("codex", lines({"type": "turn.failed", "error": failure})).refusal
    assert (refusal.kind, datetime.fromtimestamp(refusal.resets_at)) == (
        "usage-limit",
        datetime(2031, 3, 3, 16, 6),
    )


def test_gemini_without_a_login_says_so():
    report = report_of("gemini", "", stderr="Please set an Auth method.\n", exit_code=41)
    assert (report.error, report.refusal.kind, report.cost_usd) == ("Please set an Auth method.", "login", 0)


def test_a_line_that_is_half_written_is_read_once_it_is_whole(tmp_path):
    files, read = GrowingFiles(), []
    for text in ('{"n": 1}\n{"n"', ": 2}\n", ""):
        with (tmp_path / "log.jsonl").open("a") as file:
            file.write(text)
        read.append([record["n"] for record in files.new_records(tmp_path, "*.jsonl")])
    assert read == [[1], [2], []]


def test_openclaw_is_billed_for_a_priced_run_with_no_stored_login():
    def is_billed(cost, shaping):
        meta = {"agentMeta": {"costUsd": cost}, "requestShaping": shaping}
        return report_of("openclaw", lines({"payloads": [], "meta": meta})).is_billed

    assert is_billed(0.2, {}) and not is_billed(0, {}) and not is_billed(0.2, {"authMode": "auth-profile"})


def test_openclaws_meter_unpacks_long_events_and_leaves_out_other_runs(home):
    state = Path(home.folder("hosts", "openclaw"))
    database = Path(home.folder("hosts", "openclaw", "agents", AGENT, "agent"), "openclaw-agent.sqlite")
    event = json.dumps({"message": {"role": "assistant", "usage": {"input": 7, "cost": {"total": 0.5}}}})
    packed = zstandard.compress(event.encode())
    rows = [("ours", 1, 1000, event, None), ("ours", 2, 3000, event, None), ("other", 3, 3000, event, None)]
    with closing(sqlite3.connect(database)) as db, db:
        db.execute(
            "CREATE TABLE transcript_events (session_id, seq, created_at, event_json, event_zstd, event_utf8_bytes)"
        )
        for row in [*rows, ("ours", 4, 3000, None, packed)]:
            db.execute("INSERT INTO transcript_events VALUES (?, ?, ?, ?, ?, ?)", [*row, len(event)])
    note_run(state, "ours", started=2)
    meter = host_named("openclaw").driver.start_meter(Assignment("", "/", AgentSettings(), home, 1, 1))
    assert [(so_far.input_tokens, so_far.cost_usd) for so_far in (meter(""), meter(""))] == [(14, 1), (14, 1)]
