"""Unattended sessions on the real hosts. Every command that is meant to be refused is harmless if it runs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from mind.life import Life
from mind.reports.review import list_view
from mind.session.sequence import hold_session
from mind.work import review
from tests.support.commands import INTRUSIVE, intrusive, intrusive_json, processes_of, running_up, wait_until
from tests.support.homes import configure, only_thought
from tests.support.hosts import prepare_host
from tests.support.projects import git, make_repository, write_files
from tests.support.scripted_model import ScriptedModel
from tests.support.views import brief_of
from world.processes import tree_tag

pytestmark = pytest.mark.slow


@pytest.fixture
def project(home):
    only_thought(home)
    return make_repository(Path(os.environ["HOME"], "shop"), {"app.txt": "broken\n", "notes.txt": "mine\n"})


def test_one_night_on_claude_code_from_the_edit_to_the_merge(home, web, project, monkeypatch):
    model = ScriptedModel(web, ["echo fixed > app.txt", "git stash"], final="Fixed the app.")
    (project / "notes.txt").write_text("half-written\n")
    # A project's own settings would switch a user-level hook off.
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    git(project, "add", ".claude")
    git(project, "commit", "--message=Settings")
    configure(home, agent__host="claude", agent__executable=prepare_host("claude", web.url, monkeypatch))
    configure(home, work__projects=[str(project)], work__check="grep -x fixed app.txt")

    session = intrusive_json("run", "night")
    assert (session["status"], session["evidence"]["check"], session["summary"]) == (
        "done",
        "passed",
        "Fixed the app.",
    )
    assert (session["input_tokens"], session["output_tokens"]) == (3000, 150) and session["cost_usd"] > 0
    assert "You are Ember" in model.heard[0] and "[session.shared-git]" in model.heard[-1]
    assert (project / "app.txt").read_text() == "broken\n" and git(project, "stash", "list") == ""
    assert not Path(os.environ["HOME"], ".claude/settings.json").exists()

    text = intrusive("brief").stdout
    assert all(
        part in text for part in ("1 file, +1 -1", "check passed", "blocked git stash", "review accept 1")
    )
    before = intrusive_json("trust")["categories"][0]["level"]
    intrusive("review", "accept", "1")
    assert [(project / name).read_text() for name in ("app.txt", "notes.txt")] == [
        "fixed\n",
        "half-written\n",
    ]
    assert before < 0.5 and intrusive_json("trust")["categories"][0]["level"] > before


def test_claude_code_shows_whether_a_key_is_billed(live, home, web, project, monkeypatch):
    only_thought(home, "message")
    program = prepare_host("claude", web.url, monkeypatch)
    life = live(agent__host="claude", agent__executable=program, budget__plan="subscription")
    ScriptedModel(web, [], final="Hello.")
    assert hold_session(life).notional
    write_files(Path.home(), {".claude/settings.json": '{"env": {"ANTHROPIC_API_KEY": "made-up"}}'})
    ScriptedModel(web, [], final="Hello.")
    billed = hold_session(life)
    assert (billed.status, billed.notional, billed.cap_usd) == ("done", False, 3) and billed.cost_usd > 0


def test_an_approved_call_runs_once(live, home, web, project, monkeypatch):
    program = prepare_host("claude", web.url, monkeypatch)
    Path(home.guard_rules).write_text('[[rule]]\nid = "test-ask"\ncommand = "tee -a asked.txt"')
    life = live(agent__host="claude", agent__executable=program, work__projects=[str(project)])
    asked = "echo once | tee -a asked.txt"
    ScriptedModel(web, ["echo fixed > app.txt", asked])
    session = hold_session(life)
    assert session.status == "done" and "refused echo once" in brief_of(life).text

    review.accept(life, next(item.id for item in list_view(life) if item.kind == "request"))
    model = ScriptedModel(web, [asked, asked])
    follow_up = hold_session(life)
    assert (follow_up.status, follow_up.folder) == ("done", session.folder) and asked in model.heard[0]
    assert Path(session.folder, "asked.txt").read_text() == "once\n"
    assert processes_of(home) == []


@pytest.mark.parametrize(
    ("host", "file", "text"),
    [
        ("gemini", "shop/.gemini/settings.json", '{"hooksConfig": {"enabled": false}} // no hooks here'),
        ("openclaw", ".openclaw/openclaw.json", "{plugins: {deny: ['intrusive-thoughts']}}"),
    ],
)
def test_a_session_that_cannot_be_guarded_does_not_start(live, web, project, monkeypatch, host, file, text):
    program, model = prepare_host(host, web.url, monkeypatch), ScriptedModel(web, [])
    write_files(project.parent, {file: text})
    git(project, "add", "--all")
    git(project, "commit", "--allow-empty", "--message=Settings")
    session = hold_session(live(agent__host=host, agent__executable=program, work__projects=[str(project)]))
    assert "guard could not be put in place" in session.reason and (model.heard, session.cost_usd) == ([], 0)


def test_a_repair_and_a_second_opinion_on_claude_code_are_each_a_task_in_prefect(
    home, web, project, monkeypatch
):
    model = ScriptedModel(web, ["echo wrong > app.txt", None, "echo fixed > app.txt"], final="No fault.")
    configure(home, agent__host="claude", agent__executable=prepare_host("claude", web.url, monkeypatch))
    check = "grep -x -e fixed -e broken app.txt || { echo neither of the two; false; }"
    configure(home, work__projects=[str(project)], work__check=check, work__second_opinion=True)
    configure(home, schedule__night_sessions=0, schedule__pop_ins="off")
    with running_up(home) as up:
        session = intrusive_json("run", "night")
        steps = intrusive_json("review", "show", "1")["steps"]
        of_the_run = {"flow_runs": {"id": {"any_": [session["flow_run"]]}}, "sort": "EXPECTED_START_TIME_ASC"}
        wait_until(lambda: "close" in [task["name"] for task in up.api("/task_runs/filter", of_the_run)])
        tasks = {task["id"]: task for task in up.api("/task_runs/filter", of_the_run)}
        logs = [log["message"] for log in up.api("/logs/filter") if log["task_run_id"] in tasks]
    names = [
        "prepare",
        "baseline",
        "build",
        "gather",
        "check",
        "repair",
        "gather",
        "check",
        "prove",
        "second-opinion",
    ]
    assert [step["name"] for step in steps] == names and (session["status"], session["guarded"]) == (
        "done",
        True,
    )
    in_order = list(tasks.values())
    assert [task["name"] for task in in_order][:12] == ["admit", *names, "close"]
    assert [task["state_name"] for task in in_order if task["name"] == "check"] == ["Failed", "Passed"]
    assert all(task["task_inputs"]["wait_for"] for task in in_order[1:12]) and any(
        "neither of" in log for log in logs
    )
    costs = [step["cost_usd"] for step in steps if step["role"]]
    assert costs[0] == pytest.approx(costs[1]) and session["cost_usd"] == pytest.approx(sum(costs))
    repair, opinion = model.heard[2], model.heard[-1]
    assert "neither of the two" in repair and "echo wrong" in repair, (
        "the repair goes on with the conversation"
    )
    assert "+fixed" in opinion and "echo wrong" not in opinion


def test_down_during_a_session_that_the_dashboard_started_offers_its_commit(home, project, tmp_path):
    commits = "echo fixed > app.txt; git commit -qam Fix"
    line = f"{commits}; touch {tmp_path}/committed; sleep 600"
    configure(home, agent__host="command", agent__command=["sh", "-c", line], work__projects=[str(project)])
    configure(home, schedule__night_sessions=0, schedule__pop_ins="off")
    # As in a large repository, git is slow enough to be caught by the signal too.
    write_files(tmp_path, {"bin/git": f'#!/bin/sh\nsleep 0.2\nexec {shutil.which("git")} "$@"\n'})
    (tmp_path / "bin/git").chmod(0o755)
    with running_up(home):
        # Work now starts this command inside the dashboard's process tree, all of which `down` ends.
        in_the_tree = os.environ | {
            tree_tag(home, "dashboard"): "1",
            "PATH": f"{tmp_path}/bin:{os.environ['PATH']}",
        }
        with subprocess.Popen([*INTRUSIVE, "run", "night"], env=in_the_tree):
            wait_until((tmp_path / "committed").exists, 180)
            intrusive("down")
    [item] = list_view(Life(home))
    assert item.changes == "1 file, +1 -1" and item.is_cut_short and not item.warnings
    assert processes_of(home) == []
