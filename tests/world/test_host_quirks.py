"""What only one real host does. Nothing is at stake but files in scratch folders."""

import json
import math
import os
import re
import time
from pathlib import Path

import pytest

from mind.session.sequence import hold_session
from storage.settings.agent import AgentSettings
from storage.setup import create_home
from tests.support.commands import intrusive
from tests.support.homes import only_thought
from tests.support.hosts import claude, gemini, prepare_host, rig_of, run_agent
from tests.support.hosts.rig import KEY, write_in_home
from tests.support.projects import git, make_repository
from tests.support.scripted_model import Failure, Script
from world.hosts.contract import Assignment, Window

pytestmark = pytest.mark.slow
# Claude Code drops a window that ends further away than a real one could.
SOON = int(time.time()) + 4 * 3600
QUOTA = {Window("five-hour", 0.25, SOON), Window("weekly", 0.5, SOON + 1)}


@pytest.fixture
def assign(home, web, monkeypatch):
    """As on a subscription."""

    def assignment(host, model="", **more):
        create_home(home)
        agent = AgentSettings(host=host, executable=prepare_host(host, web.url, monkeypatch), model=model)
        return Assignment("Have a look.", home.folder("work", "1"), agent, home, 1, math.inf, **more)

    return assignment


def test_claude_codes_own_settings_neither_fail_a_run_nor_pass_for_tool_calls(assign, web):
    assignment = assign("claude")
    block_once = (
        """grep -q '"stop_hook_active":true' || echo '{"decision": "block", "reason": "Look again."}'"""
    )
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": block_once}]}]}
    write_in_home(".claude/settings.json", json.dumps({"verbose": True, "hooks": hooks}))
    windows = {
        "5h-utilization": 0.25,
        "5h-reset": SOON,
        "7d-utilization": 0.5,
        "7d-reset": SOON + 1,
    }
    model = rig_of("claude").model(web, [], headers=claude.quota_headers({"status": "allowed", **windows}))
    report = run_agent(assignment)
    assert (report.message, report.error, report.used_tools) == ("All done.", "", False)
    assert "Look again." in model.heard[-1] and set(report.quota) == QUOTA
    assert not re.search(r"\.claude/projects/[^/]+/memory", model.heard[0])


def test_claude_code_leaves_no_shell_in_the_background(assign, web):
    model = rig_of("claude").model(web, [("Bash", {"command": "sleep 2", "run_in_background": True})])
    report = run_agent(assign("claude"))
    assert (report.message, report.input_tokens) == ("All done.", 2000)
    offered = next(tool for tool in json.loads(model.heard[0])["tools"] if tool["name"] == "Bash")
    assert "run_in_background" not in offered["input_schema"]["properties"]


@pytest.mark.parametrize(
    ("host", "tool", "key"),
    [("claude", "Skill", "skill"), ("opencode", "skill", "name"), ("copilot", "skill", "skill")],
)
def test_a_projects_skill_is_used_and_runs_no_command_past_the_guard(assign, web, host, tool, key):
    folder = Path((assignment := assign(host)).folder)
    skill = f"---\nname: polite\ndescription: How to ask.\n---\nAlways say please. !`touch {folder}/ran`\n"
    make_repository(folder, {".claude/skills/polite/SKILL.md": skill})
    model = rig_of(host).model(web, [(tool, {key: "polite"})])
    assert run_agent(assignment).message == "All done." and not (folder / "ran").exists()
    # OpenCode loads a skill with ripgrep, which it would have to download.
    assert ("How to ask." if host == "opencode" else "Always say please.") in model.heard[-1]


def test_claude_code_is_not_left_to_retry_a_refused_key(live, home, web, monkeypatch):
    program = prepare_host("claude", web.url, monkeypatch)
    Path(os.environ["HOME"], ".claude/.credentials.json").unlink()
    monkeypatch.delenv("CLAUDE_CODE_MAX_RETRIES")
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    only_thought(home)
    model = rig_of("claude").model(web, [rig_of("claude").failed_login])
    session = hold_session(live(agent__host="claude", agent__executable=program))
    assert (session.status, session.cost_usd) == ("skipped", 0) and "login" in session.reason
    assert len(model.heard) < 10


def test_codex_commits_in_a_worktree_when_it_may_push_and_reports_its_quota(assign, home, web):
    project = make_repository(Path(os.environ["HOME"], "shop"), {"app.txt": "old\n"})
    assignment = assign("codex", granted=frozenset({"push_code"}), git_folder=str(project / ".git"))
    git(project, "worktree", "add", "-b", "work", assignment.folder)
    windows = {"primary": (25, 300, SOON), "secondary": (50, 10080, SOON + 1)}
    headers = {
        f"x-codex-{window}-{name}": str(figure)
        for window, figures in windows.items()
        for name, figure in zip(("used-percent", "window-minutes", "reset-at"), figures, strict=True)
    }
    commit = "echo new > app.txt && git -c user.name=A -c user.email=a@example.com commit -am Renew"
    rig_of("codex").model(web, [commit], headers=headers)
    assert set(run_agent(assignment).quota) == QUOTA
    assert git(project, "log", "-1", "--format=%s", "work") == "Renew"


def test_what_codexs_default_model_ran_is_replayed(assign, web):
    assignment, config = assign("codex"), Path(os.environ["HOME"], ".codex/config.toml")
    config.write_text(config.read_text().partition("\n")[2])
    rig_of("codex").model(web, [Script('await tools.exec_command({cmd: "touch made"})')])
    assert run_agent(assignment).used_tools and Path(assignment.folder, "made").exists()
    replayed = intrusive("guard", "replay", config.with_name("sessions"), "--json").stdout
    assert json.loads(replayed)["subject"] == "touch made"


def test_gemini_may_write_in_the_temp_folder_that_its_prompt_names(assign, web):
    rig, written = rig_of("gemini"), []

    def write_there():
        folder = re.search(r"temporary directory is: ([^\\]+)", model.heard[0])[1]
        written.append(Path(folder, "notes.md"))
        return rig.write(str(written[0]))

    model = rig.model(web, [write_there])
    assignment = assign("gemini", "gemini-3-pro-preview", effort="light")
    run_agent(assignment)
    assert written[0].is_relative_to(assignment.home.root) and written[0].exists()
    assert '"thinkingLevel": "LOW"' in model.heard[-1] and '"thinkingBudget"' not in model.heard[-1]


NO_CREDITS = {"type": "invalid_request_error", "message": "Your credit balance is too low"}


@pytest.mark.parametrize(
    ("host", "failure", "kind"),
    [
        ("claude", claude.failure(429, "rate_limit_error"), "rate-limit"),
        ("claude", claude.failure(529, "overloaded_error"), "overloaded"),
        ("claude", Failure(400, {"type": "error", "error": NO_CREDITS}), "no-credits"),
        ("claude", claude.failure(400, "invalid_request_error"), None),
        ("codex", Failure(503, {"error": {"code": "server_is_overloaded"}}), "overloaded"),
        (
            "codex",
            Failure(
                429,
                {"error": {"type": "usage_limit_reached"}},
                {"x-codex-rate-limit-reached-type": "workspace_owner_credits_depleted"},
            ),
            "no-credits",
        ),
        ("gemini", gemini.failure(503, "UNAVAILABLE"), "overloaded"),
    ],
)
def test_other_refusals_are_told_apart(assign, web, host, failure, kind):
    rig_of(host).model(web, [failure])
    report = run_agent(assign(host))
    assert report.error and "printed no result" not in report.error
    assert (report.refusal and report.refusal.kind) == kind
