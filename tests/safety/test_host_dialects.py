"""OpenCode's and Copilot's own tools and files, as their hooks show them. Nothing here is run."""

import json
import os
import subprocess
import sys

import pytest

from safety.hosts import guarded_host
from safety.installing.inspection import obstacle_in_project, obstacle_in_settings, registered_argv
from safety.installing.install import install, settings_path
from safety.replay import rows_in
from safety.undo.history import list_points
from storage.errors import BadFileError
from tests.support.homes import configure
from tests.support.hooks import ask_hook, decision_in
from tests.support.projects import write_files

PATCH = "*** Begin Patch\n*** Delete File: run.log\n*** End Patch"
SWITCH = ".github/copilot/settings.json"
OFF = '{"disableAllHooks": true}'


def ask(home, host, tool, arguments, cwd):
    call = {"tool_name": tool, "tool_input": arguments}
    if host == "copilot":
        call = {"toolName": tool, "toolArgs": arguments}
    return ask_hook(home, call | {"cwd": str(cwd)}, host)


def test_each_editing_tool_saves_the_file_that_it_names(home, own_project):
    calls = [
        ("opencode", "write", {"filePath": "notes/idea.md", "content": ""}, "idea.md"),
        ("opencode", "edit", {"filePath": "src/app.py", "oldString": "two", "newString": ""}, "app.py"),
        ("opencode", "apply_patch", {"patchText": PATCH}, "run.log"),
        ("copilot", "create", {"path": "notes/idea.md", "file_text": ""}, "idea.md"),
        ("copilot", "edit", {"path": "src/app.py", "old_str": "two", "new_str": ""}, "app.py"),
        ("copilot", "apply_patch", PATCH, "run.log"),
    ]
    for host, tool, arguments, _ in calls:
        assert ask(home, host, tool, arguments, own_project) == {}
    saved = [[os.path.basename(path) for path in point.paths] for point in list_points(home)]
    assert saved == [[name] for *_, name in calls]


def test_their_tools_are_judged_and_their_settings_and_logins_are_protected(home, own_project):
    configure(home, guard__observe_only=False)
    write_files(own_project, {".env": "API_TOKEN=made-up-but-long-enough-1234\n"})
    stopped = [
        (
            "opencode",
            "write",
            {"filePath": "~/.config/opencode/opencode.json", "content": "{}"},
            "guard.files",
        ),
        ("opencode", "read", {"filePath": "~/.local/share/opencode/auth.json"}, "secret"),
        ("opencode", "grep", {"pattern": "TOKEN", "path": ".env"}, "secret"),
        ("opencode", "db_execute", {"sql": "DROP DATABASE shop"}, "sql"),
        ("copilot", "edit", {"path": "~/.copilot/settings.json", "new_str": ""}, "guard.files"),
        ("copilot", "create", {"path": SWITCH, "file_text": OFF}, "guard.files"),
        ("copilot", "edit", {"path": SWITCH, "new_str": OFF}, "guard.files"),
        ("copilot", "view", {"path": "~/.copilot/config.json"}, "secret"),
        ("copilot", "rg", {"pattern": "TOKEN", "paths": ".env", "output_mode": "content"}, "secret"),
        ("copilot", "my-db-execute", {"sql": "DROP DATABASE shop"}, "sql"),
    ]
    for host, tool, arguments, rule in stopped:
        answer = ask(home, host, tool, arguments, own_project)
        assert decision_in(answer) == "deny" and f"[{rule}" in json.dumps(answer), (tool, answer)
    assert ask(home, "copilot", "create", {"path": SWITCH, "file_text": '{"model": "x"}'}, own_project) == {}


def test_copilot_may_keep_notes_in_our_home_but_not_touch_its_transcript(home):
    folder = home.path("hosts", "copilot", ".copilot", "session-state", "c1")
    names = ["files/notes.md", "plan.md", "events.jsonl"]
    assert [guarded_host("copilot").is_scratch(f"{folder}/{name}", home) for name in names] == [
        True,
        True,
        False,
    ]


def test_a_copilot_hook_that_cannot_start_refuses_calls_only_while_the_guard_enforces(home, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/gone/bin/python")
    for fails_closed in (False, True):
        command = guarded_host("copilot").hook_entry(home, fails_closed=fails_closed)["command"]
        assert bool(subprocess.run(["sh", "-c", command], capture_output=True).returncode) == fails_closed


def test_what_makes_copilot_skip_the_hook_is_found(home, own_project):
    install("copilot", home)
    path = settings_path("copilot")
    path.write_text(json.dumps(json.loads(path.read_text()) | json.loads(OFF)))
    write_files(own_project, {SWITCH: OFF})
    assert (
        "disableAllHooks"
        in obstacle_in_settings("copilot", home, registered_argv("copilot", path), path).problem
    )
    assert "disableAllHooks" in obstacle_in_project("copilot", str(own_project)).problem


def test_opencode_keeps_the_users_plugins_with_their_options(home):
    theirs = ["theirs", ["./other.js", {"level": 1}]]
    path = settings_path("opencode")
    write_files(path.parent, {path.name: json.dumps({"plugin": theirs})})
    install("opencode", home)
    assert json.loads(path.read_text())["plugin"] == [
        *theirs,
        home.path("guard", "opencode-plugin", "index.mjs"),
    ]


def test_a_database_that_is_not_opencodes_is_named(tmp_path):
    (tmp_path / "opencode.db").write_text("not a database")
    with pytest.raises(BadFileError, match=r"opencode\.db: cannot be read"):
        list(rows_in(tmp_path, tmp_path))
