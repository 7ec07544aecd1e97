"""The agent's shell and sandbox, with a shell line in the place of a host."""

import json
import os
import shlex
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from mind.health.projects import check_projects
from mind.session.prompt import about_the_base
from mind.session.sequence import hold_session
from safety import autostart
from safety.effects.calls import ToolCall
from safety.guard import agent_environment, judge
from safety.installing.lasting_paths import shim_argv
from safety.policy import Policy
from storage.check_results import Checked
from storage.guard import mandates
from storage.settings.agent import AgentSettings
from storage.setup import create_home
from tests.support.commands import intrusive_json
from tests.support.homes import only_thought
from tests.support.hosts.rig import write_in_home
from tests.support.projects import git, make_repository
from tests.support.sandboxes import backend  # noqa: F401
from world.hosts import host_named
from world.hosts.agent_shell import folders_outside, through_bash
from world.hosts.contract import Assignment, Launch
from world.hosts.guard_trial import require_working_shim
from world.hosts.host_process import startable, state_folder
from world.sandbox import backends
from world.sandbox.caches import Caches

in_each_backend = pytest.mark.usefixtures("backend")


@pytest.fixture
def assignment(home, tmp_path):
    create_home(home)
    project, folder = make_repository(tmp_path / "shop", {"app.txt": "old\n"}), home.path("work", "1")
    git(project, "worktree", "add", "-b", "work", folder)
    where = {"project": str(project), "git_folder": str(project / ".git")}
    made = Assignment("", folder, AgentSettings(host="opencode"), home, 1, 1, **where)
    caches = folders_outside(made)
    mandates.issue(
        home, mandates.Mandate(1, folder, "work", [str(project)], {}, time.time() + 600, caches=caches)
    )
    return made


def run_as_host(assignment, line):
    state = assignment.home.folder("hosts", "own")
    launch = Launch(["/bin/sh", "-c", line], env=through_bash(assignment, "IN_SHELL"), confined_to=(state,))
    with startable(assignment, launch) as (argv, env):
        return subprocess.run(argv, env=env, cwd=assignment.folder, capture_output=True, text=True).stdout


def writable_among(assignment, folders):
    tried = f'for f in {shlex.join(folders)}; do echo > "$f/probe" && echo "$f"; done'
    return run_as_host(assignment, tried).splitlines()


@in_each_backend
def test_a_host_writes_only_its_workspace_its_state_the_caches_and_what_the_hook_needs(assignment, home):
    caches = Caches(home, assignment.project)
    always = [home.path("hosts", "own"), home.path("guard", "spool"), home.path("undo")]
    for_work = [assignment.folder, caches.work, caches.agent]
    never = [os.environ["HOME"], assignment.project, caches.accepted, Caches(home, "/other").work, home.root]
    never += [home.folder(*name.split("/")) for name in ("guard", "guard/sessions", "run", "hosts/shell")]
    every = [*always, *for_work, assignment.git_folder, *never]
    assert writable_among(assignment, every) == [*always, *for_work]
    probes = [home.folder("scratch", "1", owner) for owner in ("author", "challenger")]
    assert writable_among(replace(assignment, scratch=probes[0]), probes) == probes[:1]
    pushing = replace(assignment, granted=frozenset({"push_code"}))
    assert writable_among(pushing, every) == [*always, *for_work, assignment.git_folder]
    temp = run_as_host(assignment, "mktemp").strip()
    assert temp and not os.path.exists(temp)


@in_each_backend
def test_the_hook_records_and_saves_from_inside_and_starts_no_resident(assignment, home, monkeypatch):
    require_working_shim("claude", home)
    monkeypatch.delenv(autostart.SWITCH_VARIABLE)
    Path(assignment.folder, "notes.txt").write_text("mine")
    call = {"tool_name": "Bash", "tool_input": {"command": "rm notes.txt"}, "cwd": assignment.folder}
    payload = json.dumps(call | {"hook_event_name": "PreToolUse"})
    hook = f"echo {shlex.quote(payload)} | {shlex.join(shim_argv('claude', home))} 2>&1"
    assert run_as_host(assignment, f"export INTRUSIVE_SESSION=1; {hook}") == "{}\n"
    assert [row["subject"] for row in intrusive_json("guard", "log")] == ["rm notes.txt"]
    assert "rm notes.txt" in json.dumps(intrusive_json("undo", "list"))
    assert run_as_host(assignment, hook).startswith("{") and not autostart.is_self_started(home)


@in_each_backend
def test_only_the_shell_has_the_projects_cache_and_the_worktrees_path(assignment, home, monkeypatch):
    monkeypatch.setenv("PATH", f"{assignment.project}/.venv/bin", prepend=os.pathsep)
    show = shlex.quote('echo "$XDG_CACHE_HOME $npm_config_cache $PATH"')
    host, shell = run_as_host(assignment, f"bash -c {show}; IN_SHELL=1 bash -c {show}").splitlines()
    work = Caches(home, assignment.project).work
    assert shell.startswith(f"{work} {work}/npm {assignment.folder}/.venv/bin:")
    assert work not in host and assignment.folder not in host


def test_the_users_tool_settings_reach_the_agent_and_never_the_checks_cache(home, tmp_path):
    write_in_home(".cargo/config.toml", "cargo's")
    write_in_home(".gradle/gradle.properties", "gradle's")
    caches, elsewhere = Caches(home, "/shop"), tmp_path / "elsewhere"
    elsewhere.mkdir()
    Path(caches.work, ".cargo").symlink_to(elsewhere)
    caches.for_the_agent()
    variables = caches.for_the_agent()
    assert Path(variables["CARGO_HOME"], "config.toml").read_text() == "cargo's"
    assert Path(variables["GRADLE_USER_HOME"], "gradle.properties").read_text() == "gradle's"
    assert Path(variables["CARGO_HOME"], "registry").resolve() == Path(caches.work, ".cargo/registry")
    assert all(path.is_dir() for path in Path(caches.work).rglob("*")) and not list(elsewhere.iterdir())


def test_the_guard_allows_the_projects_work_cache_and_no_other(assignment, home):
    def rule(command):
        call = ToolCall("Bash", {"command": command}, assignment.folder, agent_environment(os.environ))
        return judge(call, home, Policy(home), "1").verdict.rule

    write_in_home(".cargo/config.toml", "")
    caches = Caches(home, assignment.project)
    cargo = caches.for_the_agent()["CARGO_HOME"]
    assert not rule(
        f"mkdir -p {caches.work}/uv && echo x > {caches.work}/uv/a && rm -rf {caches.work}/.cargo"
    )
    assert rule(f"touch {caches.accepted}/a") and rule(f"touch {Caches(home, '/other').work}/a")
    assert not rule(f"touch {cargo}/registry/a")


def test_a_link_that_a_run_left_in_a_hosts_folder_is_not_written_through(tmp_path):
    (tmp_path / "login").touch()
    own = state_folder(str(tmp_path / "own"), tmp_path, ["login"])
    (own / "settings.json").symlink_to(tmp_path / "login")
    assert [path.name for path in state_folder(str(own), tmp_path, ["login"]).iterdir()] == ["login"]


def test_a_command_is_the_users_own_program_and_is_told_where_the_caches_are(assignment, monkeypatch):
    (users := Path(assignment.project, ".venv/bin")).mkdir(parents=True)
    (users / "agent").symlink_to(sys.executable)
    monkeypatch.setenv("PATH", str(users), prepend=os.pathsep)
    agent = AgentSettings(host="command", command=["agent"])
    launch = host_named("command").driver.launch(replace(assignment, agent=agent))
    assert launch.argv == [str(users / "agent")] and launch.env["PATH"].startswith(assignment.folder)
    assert "UV_CACHE_DIR" not in launch.env
    assert folders_outside(assignment)[0] in Path(launch.env["INTRUSIVE_SHELL_ENV"]).read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack a sandbox")
@pytest.mark.parametrize("host", ["claude", "codex", "opencode"])
def test_a_host_whose_sandbox_cannot_start_fails_before_it_is_paid(live, home, tmp_path, monkeypatch, host):
    (folder := tmp_path / "bin").mkdir()
    for name in ("bwrap", "socat", host):
        (folder / name).write_text(
            f'#!/bin/sh\necho "$*" >> {tmp_path}/ran\necho "uid map: denied" >&2\nexit 1\n'
        )
        (folder / name).chmod(0o755)
    (tmp_path / "ran").touch()
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setattr(backends, "available", lambda: None if host == "opencode" else "landlock")
    only_thought(home)
    life = live(agent__host=host)
    session = hold_session(life)
    assert (session.status, session.cost_usd) == ("failed", 0)
    assert "AppArmor" in session.reason and "agent.sandbox false" in session.reason
    assert ("uid map: denied" in session.reason) == (host == "codex")
    assert all(" sandbox -- " in line for line in (tmp_path / "ran").read_text().splitlines())
    assert [check.light for check in check_projects(life) if check.part == "agent's sandbox"] == ["red"]


def test_the_agent_is_told_of_a_hidden_folder_only_if_the_check_passed_elsewhere():
    passed, failed = Checked("passed", 0, "", 0), Checked("failed", 1, "", 0)
    assert "hidden" in about_the_base(passed, "/home/a/.local/share/work/1")
    assert about_the_base(passed, "/srv/work/1") == "" and "hidden" not in about_the_base(failed, "/.a/1")
