"""A host is its two modules, and nothing else."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from safety.hosts import guarded_hosts, kind_of_tool
from storage.settings.agent import AgentSettings
from tests.support.commands import intrusive
from tests.support.hosts import report_of
from world.hosts import all_hosts, host_named
from world.hosts.contract import Assignment, Report

SOURCE = Path(__file__).parents[2]
GUARD_SIDE = """
import os
from safety.hosts.command_hooks import CommandHookHost

class Novel(CommandHookHost):
    def settings_path(self):
        return os.path.expanduser("~/.novel/hooks.json")

    def switched_off_by(self, settings):
        return None

HOST = Novel(
    "novel", tools={"shell": "do_it"}, settings_files=(".novel/hooks.json",), login_files=r"\\.novel/login",
    location_variables=("NOVEL_HOME",), key_prefixes=("NOVEL",),
)
"""
WORLD_SIDE = """
from world.hosts.contract import Driver, Host

HOST = Host("novel", "Novel", Driver(print, print))
"""


@pytest.fixture
def python_with(tmp_path):
    """Runs Python in a copy of the source that has these modules for a new host."""
    copy = tmp_path / "source"
    for package in ("cli", "mind", "world", "safety", "storage", "presets"):
        shutil.copytree(SOURCE / package, copy / package)

    def run(sides, *arguments):
        for side, code in sides.items():
            (copy / side / "hosts/novel.py").write_text(code)
        env = os.environ | {"PATH": "/usr/bin:/bin"}
        done = subprocess.run([sys.executable, *arguments], cwd=copy, env=env, capture_output=True, text=True)
        return done.stdout + done.stderr

    return run


def test_two_modules_are_all_that_a_new_host_takes(python_with):
    def command(*arguments):
        return python_with({"safety": GUARD_SIDE, "world": WORLD_SIDE}, "-m", "cli", *arguments)

    assert "novel is started unattended" in command("config", "set", "agent.host", "novel")
    assert ".novel/hooks.json" in command("guard", "install", "--host", "novel")
    checks = json.JSONDecoder().raw_decode(command("doctor", "--json"))[0]["checks"]
    assert [check["light"] for check in checks if check["part"] == "novel hook"] == ["green"]
    judge = "from safety import Guard; print(Guard().check_tool('do_it', {'command': 'rm ~/.novel/hooks.json'}).rule)"
    assert python_with({}, "-c", judge) == "guard.files\n"


@pytest.mark.parametrize(
    ("sides", "complaint"),
    [
        ({"world": WORLD_SIDE}, "safety/hosts/novel.py is missing"),
        ({"safety": GUARD_SIDE}, "world/hosts/novel.py is missing"),
        ({"safety": GUARD_SIDE.replace("settings_path", "path"), "world": WORLD_SIDE}, "settings_path"),
    ],
)
def test_a_half_added_host_fails_and_names_what_is_missing(python_with, sides, complaint):
    load = "import safety.hosts, world.hosts; world.hosts.all_hosts(); list(safety.hosts.guarded_hosts())"
    assert complaint in python_with(sides, "-c", load).splitlines()[-1]


def test_the_hosts_agree_on_names_and_on_what_a_shared_tool_does():
    assert [host.name for host in all_hosts() if host.is_always_guarded] == [h.name for h in guarded_hosts()]
    for host in guarded_hosts():
        assert all(kind_of_tool(name) == kind for kind, names in host.tools.items() for name in names.split())


def test_the_manual_host_loads_nothing_of_the_guard():
    code = "import sys, world.hosts; world.hosts.host_named('manual'); print('safety' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_command_is_told_its_role_and_effort_and_has_no_conversation(home, tmp_path):
    agent = AgentSettings(host="command", command=["true"])
    assignment = Assignment("hi", str(tmp_path), agent, home, 1, 1, role="opinion", effort="heavy")
    env = host_named("command").driver.launch(assignment).env
    assert (env["INTRUSIVE_ROLE"], env["INTRUSIVE_EFFORT"]) == ("opinion", "heavy")
    assert report_of("command", '{"summary": "done", "session_id": "a"}').conversation == ""


@pytest.mark.parametrize(("total", "own"), [(3.5, 0.5), (0.25, 0.25)])
def test_a_third_run_costs_what_the_total_has_grown_by_and_never_less_than_nothing(total, own):
    earlier = (Report(cost_usd=1), Report(), Report(cost_usd=2))
    assert (
        report_of("claude", json.dumps({"type": "result", "total_cost_usd": total}), earlier).cost_usd == own
    )


def test_a_conversation_that_would_pass_for_an_option_is_not_kept():
    assert report_of("claude", json.dumps({"type": "result", "session_id": "--bare"})).conversation == ""


def test_config_set_says_when_the_sandbox_setting_has_no_effect():
    assert "agent.sandbox has no effect" in intrusive("config", "set", "agent.host", "command").stderr
    assert "agent.sandbox has no effect" in intrusive("config", "set", "agent.sandbox", "true").stderr
    assert "no effect" not in intrusive("config", "set", "agent.host", "codex").stderr
