"""The service's file. No test calls a service manager."""

import json
import os
import plistlib
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from storage.errors import IntrusiveError
from storage.home import Home
from tests.support.commands import intrusive, intrusive_json
from tests.support.homes import configure
from world import service

AWKWARD = """my 100%h $HOME ${USER} "agent's" \\n <é> ;"""
REPORTER = f"""#!{sys.executable}
import json, os, sys
print(json.dumps([sys.argv[1:], dict(os.environ)]))
"""


@pytest.fixture
def awkward_home(tmp_path, monkeypatch):
    """Its Python only reports how it was started."""
    python = tmp_path / AWKWARD / "bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(REPORTER)
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    return Home(tmp_path / AWKWARD / "home")


def systemd_words(line):
    """As systemd.syntax(7) reads them, for a line whose only specifier is %%."""
    assert "%" not in line.replace("%%", "")
    words = re.findall(r'"((?:\\.|[^"\\])*)"|(\S+)', line.replace("%%", "%"))
    return [re.sub(r'\\(["\\])', r"\1", quoted) or bare for quoted, bare in words]


def launch_of(ours):
    if ours.manager == "launchd":
        agent = plistlib.loads(ours.path.read_bytes())
        return agent["ProgramArguments"], agent["EnvironmentVariables"]
    [command] = re.findall(r"^ExecStart=(.*)", ours.path.read_text(), re.M)
    assert "$" not in command.replace("$$", "")
    variables = systemd_words(" ".join(re.findall(r"^Environment=(.*)", ours.path.read_text(), re.M)))
    return systemd_words(command.replace("$$", "$")), dict(variable.split("=", 1) for variable in variables)


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_the_service_starts_up_for_its_home_with_this_path_and_the_keys_from_their_file(
    awkward_home, platform, monkeypatch
):
    monkeypatch.setenv("PATH", "/opt/my agent/bin:.::/usr/bin:/usr/bin")
    monkeypatch.setenv("CODEX_HOME", "/opt/codex")
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-in-the-shell")
    ours, keys = service.service_for(awkward_home, platform), Path(service.keys_path(awkward_home))
    assert service.install(ours, awkward_home) and stat.S_IMODE(keys.stat().st_mode) == 0o600
    keys.write_text("OPENAI_API_KEY='made up in the file'\n")
    assert not service.install(ours, awkward_home) and "made" not in ours.path.read_text()

    argv, env = launch_of(ours)
    arguments, seen = json.loads(subprocess.run(argv, env=env, capture_output=True, check=True).stdout)
    assert arguments == ["-I", "-m", "cli", "up"]
    assert (seen["INTRUSIVE_HOME"], seen["INTRUSIVE_SERVICE"]) == (awkward_home.root, "1")
    assert (seen["PATH"], seen["CODEX_HOME"]) == ("/opt/my agent/bin:/usr/bin:/bin", "/opt/codex")
    assert seen["OPENAI_API_KEY"] == "made up in the file"


def test_it_restarts_after_a_failure_but_not_after_a_clean_exit(home):
    assert "\nRestart=on-failure\n" in service.service_for(home, "linux").text()
    agent = plistlib.loads(service.service_for(home, "darwin").text().encode())
    assert agent["KeepAlive"] == {"SuccessfulExit": False}


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_finds_nothing_wrong_with_the_unit(awkward_home, tmp_path):
    ours = service.service_for(awkward_home, "linux")
    service.install(ours, awkward_home)
    done = subprocess.run(
        ["systemd-analyze", "--user", "verify", ours.path],
        env=os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and ours.name not in done.stdout + done.stderr, done.stderr


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_a_path_that_would_break_the_file_is_refused(tmp_path, platform):
    with pytest.raises(IntrusiveError, match="INTRUSIVE_HOME holds a control character"):
        service.service_for(Home(tmp_path / "two\nlines"), platform).text()


def test_each_home_installs_and_removes_a_service_of_its_own(tmp_path):
    elsewhere = {"INTRUSIVE_HOME": str(tmp_path / "other" / "home")}
    printed = intrusive_json("service", "install", "--print")
    assert not Path(printed["path"]).exists()
    first, second = intrusive_json("service", "install"), intrusive_json("service", "install", env=elsewhere)
    assert Path(first["path"]).read_text() == printed["text"] and first["path"] != second["path"]
    assert any(first["name"] in command for command in first["commands"])
    assert [intrusive_json("service", "uninstall")["changed"] for _ in range(2)] == [True, False]
    assert not Path(first["path"]).exists() and Path(second["path"]).exists()


def test_removing_a_unit_also_removes_the_link_that_enabled_it(home):
    unit = service.service_for(home, "linux")
    service.install(unit, home)
    link = unit.path.parent / "default.target.wants" / unit.name
    link.parent.mkdir()
    link.symlink_to(unit.path)
    assert service.uninstall(unit) and not link.is_symlink()


def test_install_says_where_keys_go_and_what_the_service_will_not_find(home):
    configure(home, agent__host="claude", agent__executable="no-such-agent")
    shell = {"ANTHROPIC_API_KEY": "made-up-value", "SSH_AUTH_SOCK": "/tmp/ssh-made0up/agent.42"}
    done = intrusive("service", "install", env=shell)
    assert "SSH_AUTH_SOCK names an agent that ends" in done.stderr and "SSH_AUTH_SOCK" not in done.stdout
    assert service.keys_path(home) in done.stdout and "made-up-value" not in done.stdout + done.stderr
    assert "ANTHROPIC_API_KEY" in done.stderr and "no-such-agent is not on this PATH" in done.stderr


def test_the_way_to_the_model_is_kept_or_named_and_never_dropped_silently(home, monkeypatch):
    kept = {
        "ANTHROPIC_BASE_URL": "https://gateway.example",
        "CLAUDE_CODE_USE_BEDROCK": "1",
        "AWS_REGION": "eu-west-1",
    }
    kept |= {"https_proxy": "http://proxy.example:3128", "NO_PROXY": "localhost"}
    kept |= {"GH_HOST": "git.acme.com", "SSH_AUTH_SOCK": "/run/user/1000/keyring/ssh"}
    private = {"ALL_PROXY": "socks5://me:made-up@proxy.example", "AWS_SECRET_ACCESS_KEY": "made-up"}
    private |= {"ANTHROPIC_CUSTOM_HEADERS": "X-Key: made-up", "AWS_BEARER_TOKEN_BEDROCK": "made-up"}
    private |= {"GH_TOKEN": "made-up", "GH_ENTERPRISE_TOKEN": "made-up"}
    for name, value in (kept | private).items():
        monkeypatch.setenv(name, value)
    text = service.service_for(home, "darwin").text()
    assert (
        kept.items() < plistlib.loads(text.encode())["EnvironmentVariables"].items() and "made-up" not in text
    )
    assert service.keys_left_behind() == sorted(private)


def test_only_launchd_is_denied_the_documents_folder(home):
    places = [str(Path.home() / name) for name in ("Documents/shop", "code/shop", "Documents-old")]
    assert service.places_denied(service.service_for(home, "darwin"), places) == places[:1]
    assert not service.places_denied(service.service_for(home, "linux"), places)


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_an_agent_cannot_change_the_service(command):
    done = intrusive("service", command, env={"INTRUSIVE_SESSION": "1"}, check=False)
    assert done.returncode == 1 and "is for the human" in done.stderr
