import json
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from safety import protocol
from safety.hosts import HOSTS, guarded_host
from safety.installing import lasting_paths
from safety.installing.inspection import registered_argv
from safety.installing.install import install, mend_hooks, settings_path, uninstall
from safety.installing.lasting_paths import shim_argv
from storage.errors import BadFileError
from storage.home import Home
from tests.support.commands import intrusive
from tests.support.hooks import payload, run_shim
from tests.support.projects import write_files

THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "echo théirs"}]}


def their_settings(host):
    if host == "openclaw":
        return {
            "agents": {"defaults": {}},
            "plugins": {"allow": ["theirs"], "load": {"paths": ["/opt/theirs"]}},
        }
    return {"model": "theirs", "hooks": {guarded_host(host).tool_event: [THEIR_HOOK], "Stop": [THEIR_HOOK]}}


def put(path, text):
    write_files(path.parent, {path.name: text})


def hook_light(host, cwd=None):
    checks = json.loads(intrusive("doctor", "--json", check=False, cwd=cwd).stdout)["checks"]
    return next(((c["light"], c["detail"]) for c in checks if c["part"] == f"{host} hook"), None)


@pytest.mark.parametrize("host", HOSTS)
def test_install_and_uninstall_keep_the_users_settings_and_are_safe_to_repeat(home, host, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    path = settings_path(host)
    put(path, "\ufeff" + json.dumps(their_settings(host), indent=1).replace("\n", "\r\n"))
    assert (install(host, home), install(host, home)) == (True, False)
    assert "theirs" in path.read_text() and hook_light(host)[0] == "green"
    assert (uninstall(host, home), uninstall(host, home)) == (True, False)
    assert json.loads(path.read_text()) == their_settings(host) and hook_light(host) is None


@pytest.mark.parametrize("text", ['{ // a comment\n "a": 1}', "[]", '{"hooks": []}'])
def test_settings_that_cannot_be_rewritten_safely_are_left_alone(home, text):
    put(settings_path("gemini"), text)
    with pytest.raises(BadFileError, match=r"settings\.json"):
        install("gemini", home)
    assert settings_path("gemini").read_text() == text


def test_codex_keeps_trusting_the_users_hook_when_ours_leaves_from_before_it(home):
    hooks = settings_path("codex")
    config = hooks.with_name("config.toml")
    put(config, '# mine\nmodel = "x"\n')
    install("codex", home)
    settings = json.loads(hooks.read_text())
    settings["hooks"]["PreToolUse"].append(THEIR_HOOK)
    hooks.write_text(json.dumps(settings))
    config.write_text(
        config.read_text() + f'\n[hooks.state."{hooks}:pre_tool_use:1:0"]\ntrusted_hash = "theirs"\n'
    )
    uninstall("codex", home)
    assert tomllib.loads(config.read_text())["hooks"]["state"] == {
        f"{hooks}:pre_tool_use:0:0": {"trusted_hash": "theirs"}
    }
    assert config.read_text().startswith('# mine\nmodel = "x"\n')


def test_print_changes_nothing_and_shows_a_command_that_works_from_a_path_with_spaces(
    tmp_path, project, monkeypatch
):
    home = Home(tmp_path / ("my agent's " + "long " * 30))
    monkeypatch.setenv("INTRUSIVE_HOME", home.root)
    intrusive("config", "set", "guard.observe_only", "false")
    before = settings_path("claude").read_text()
    printed = json.loads(intrusive("guard", "install", "--host", "claude", "--print").stdout)
    argv = shlex.split(printed["hooks"]["PreToolUse"][0]["hooks"][0]["command"])
    assert "deny" in run_shim(home, "claude", payload("claude", "rm -rf ~", project), argv=argv).stdout
    assert settings_path("claude").read_text() == before


def test_doctor_finds_each_way_in_which_a_hook_is_skipped_silently(home, own_project, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    for host in ("claude", "codex"):
        intrusive("guard", "install", "--host", host)
    write_files(own_project, {".claude/settings.json": '{"disableAllHooks": true}'})
    assert "disableAllHooks" in hook_light("claude", own_project / "src")[1]
    settings_path("codex").with_name("config.toml").write_text("")
    assert "does not trust" in hook_light("codex")[1]
    path = settings_path("claude")
    path.write_text(path.read_text().replace('"timeout": 30', '"timeout": "30"'))
    assert hook_light("claude")[0] == "red"
    path.write_text(path.read_text().replace(str(Path(__file__).parents[2] / "safety"), "/moved/safety"))
    assert "does not work" in hook_light("claude")[1]


def test_a_hook_names_nothing_that_holds_the_version_of_python(home, tmp_path, monkeypatch):
    venv, packaged = tmp_path / "venv", "lib/python3.11/site-packages/safety/shim.py"
    shared = "share/intrusive-thoughts/safety/shim.py"
    write_files(venv, dict.fromkeys(["pyvenv.cfg", "bin/python", "bin/python3.11", packaged, shared], ""))
    monkeypatch.setattr(sys, "executable", str(venv / "bin/python3.11"))
    monkeypatch.setattr(protocol, "PREFIX", str(venv))
    monkeypatch.setattr(protocol, "SHARED_FOLDER", str((venv / shared).parent))
    assert lasting_paths.lasting_shim() == str(Path(protocol.__file__).resolve().with_name("shim.py")), (
        "a checkout runs its own shim"
    )
    monkeypatch.setattr(protocol, "__file__", str(venv / packaged))
    assert shim_argv("claude", home)[:4] == [str(venv / "bin/python"), "-I", "-S", str(venv / shared)]


@pytest.mark.parametrize("host", HOSTS)
def test_a_hook_whose_environment_has_gone_is_red_until_it_is_mended(home, host, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    with monkeypatch.context() as before_the_move:
        before_the_move.setattr(sys, "executable", "/gone/bin/python")
        install(host, home)
    assert hook_light(host) == ("red", "the hook's command does not work")
    assert (mend_hooks(home), mend_hooks(home)) == ([settings_path(host)], [])
    assert hook_light(host)[0] == "green"


def test_mending_leaves_a_hook_that_was_removed_or_that_another_home_took(home, tmp_path, monkeypatch):
    other = Home(tmp_path / "other")
    with monkeypatch.context() as before_the_move:
        before_the_move.setattr(sys, "executable", "/gone/bin/python")
        for host, owner in [("claude", home), ("gemini", home), ("gemini", other)]:
            install(host, owner)
    settings_path("claude").write_text("{}")
    assert mend_hooks(home) == []
    assert settings_path("claude").read_text() == "{}"
    assert registered_argv("gemini", settings_path("gemini"))[-1] == other.root


def test_the_openclaw_plugin_of_another_release_is_reported_and_renewed(home):
    install("openclaw", home)
    code = Path(guarded_host("openclaw").plugin_folder(home), "index.mjs")
    current = code.read_text()
    code.write_text(f"// An earlier release.\n{current}")
    assert hook_light("openclaw")[0] == "yellow"
    assert mend_hooks(home) == [settings_path("openclaw")] and code.read_text() == current
    code.unlink()
    assert hook_light("openclaw")[0] == "red"
