import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.commands import intrusive, intrusive_json


def test_24_parallel_logs_keep_every_row_as_typed():
    summaries = [
        f"""-{n} it's "q" \\n \\\\ 🦞 '); DROP TABLE sessions; -- $(x) [bold]\nline""" for n in range(24)
    ]
    with ThreadPoolExecutor(24) as pool:
        list(pool.map(lambda text: intrusive("log", "learn", "day", text, "high", "positive"), summaries))
    rows = intrusive_json("history")
    assert sorted(row["summary"] for row in rows) == sorted(summaries)
    assert len({row["id"] for row in rows}) == 24


def test_log_takes_the_original_flags_anywhere_and_keeps_a_result_with_an_odd_word():
    result = intrusive("log", "--shipped", "x", "NIGHT", "ok", "--skills=a,b", "zesty", "Negative", "--json")
    row = json.loads(result.stdout)
    assert (row["slot"], row["energy"], row["vibe"], row["tags"]) == (
        "night",
        0,
        -1,
        ["shipped", "skill:a", "skill:b"],
    )
    assert "zesty" in result.stderr


def test_a_bad_config_is_named_without_a_traceback(home):
    intrusive("init")
    Path(home.config).write_text('[agent]\ntimeout_seconds = "soon"\n')
    result = intrusive("mood", "--json", check=False)
    assert result.returncode == 1 and result.stdout == ""
    assert f"{home.config}: agent.timeout_seconds: expected a valid integer" in result.stderr


def test_init_applies_a_preset_and_keeps_the_users_settings_when_run_again():
    intrusive("init", "--preset", "Night Owl", "--timezone", "Asia/Tokyo")
    intrusive("config", "set", "agent.name", "Quill")
    intrusive("init")
    assert intrusive_json("config", "get", "schedule.night_start") == "23:30"
    intrusive("init", "--preset", "guardian")
    assert intrusive_json("config", "get", "schedule")["night_start"] == "03:00"
    assert intrusive("config", "get", "agent.name").stdout == "Quill\n"
    assert intrusive_json("config", "get", "schedule.timezone") == "Asia/Tokyo"


def test_a_bad_option_to_init_creates_nothing(home):
    assert "--preset: agent.preset: expected" in intrusive("init", "--preset", "wizard", check=False).stderr
    assert not Path(home.config).exists()


def test_the_json_holds_the_promised_keys():
    drawn = json.loads(intrusive("night").stdout)
    original = "id prompt jitter_seconds timeout_seconds mood today_mood mood_id model_hint skipped"
    assert list(drawn)[:9] == original.split()
    assert intrusive_json("mood")["id"] == drawn["mood_id"]
    assert {"id", "thought", "slot", "status", "summary", "cost_usd"} <= intrusive_json("history")[0].keys()
    assert (drawn["id"], "night") in [(row["id"], row["slot"]) for row in intrusive_json("thoughts", "list")]
    assert intrusive_json("status")["light"] == "yellow"


@pytest.mark.parametrize("command", ["mood", "schedule", "history", "thoughts", "why", "stats", "status"])
def test_each_view_reads_as_text_and_as_json(command):
    intrusive("log", "learn", "day", "[red]plain[/red] \x1b[2J")
    text = intrusive(command).stdout
    assert text.strip() and "\x1b" not in text and intrusive_json(command)
    assert command != "history" or "[red]plain[/red]" in text


def test_an_agent_cannot_configure_from_inside_a_session():
    result = intrusive("config", "set", "agent.name", "x", env={"INTRUSIVE_SESSION": "1"}, check=False)
    assert result.returncode == 1 and "for the human" in result.stderr


@pytest.mark.parametrize("arguments", [["day"], ["mood"], ["log", "a", "day", "b"], ["status"]])
def test_quick_commands_load_no_heavy_library(arguments):
    command = [sys.executable, "-I", "-X", "importtime", "-m", "cli", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not {"prefect", "httpx", "numpy", "pandas"} & {
        line.split("|")[-1].strip() for line in imports.splitlines()
    }


def test_a_terminal_without_unicode_still_gets_the_mood():
    argv = [sys.executable, "-I", "-X", "utf8=0", "-m", "cli", "mood"]
    done = subprocess.run(argv, env=os.environ | {"LC_ALL": "C"}, capture_output=True, check=True)
    assert b"The chance of this mood" in done.stdout


def test_times_in_json_keep_their_hour_and_zone(home):
    intrusive("init", "--timezone", "Asia/Kathmandu")
    intrusive("log", "learn", "day", "Read")
    intrusive("guard", "report")
    [session] = intrusive_json("history")
    published = json.loads(Path(home.path("guard", "status.json")).read_text())
    assert re.fullmatch(r"\d{4}-\d\d-\d\d", session["day"])
    for moment in (session["created_at"], published["updated_at"]):
        assert re.fullmatch(r"[\d-]{10}T[\d:.]{8,}\+05:45", moment)


def test_a_session_number_too_large_for_the_database_is_refused():
    result = intrusive("why", "--session", 10**50, check=False)
    assert result.returncode == 2 and "--session" in result.stderr
