import json
from pathlib import Path

import pytest

from safety import Guard
from safety.installing.install import install, settings_path
from storage.guard.opt_in import record_choice
from tests.support.commands import intrusive, intrusive_json
from tests.support.homes import configure
from tests.support.hooks import ask_hook, decision_in, payload

INSTALL = ("guard", "install", "--host", "claude")
RELEASED_DEFAULT = "[guard]\n# Log what would be stopped, and let every call through.\nobserve_only = true\n"


@pytest.fixture
def project(own_project):
    """These tests write the user's settings, so they cannot share a user."""
    return own_project


def decision(home, project):
    return decision_in(ask_hook(home, payload("claude", "rm -rf ~", project)))


def mode_in_doctor():
    checks = json.loads(intrusive("doctor", "--json", check=False).stdout)["checks"]
    lights = {check["part"]: check for check in checks}
    assert lights["claude hook"]["light"] == "green"
    return lights["guard"]["detail"].split()[0]


def test_installing_enforces_the_rules_in_the_hook_alone(home, project):
    assert "is enforcing" in intrusive(*INSTALL).stdout
    assert decision(home, project) == "deny" and mode_in_doctor() == "enforcing"
    assert "onFailure" in settings_path("claude").read_text()
    assert intrusive_json("guard", "check", "rm -rf ~")["enforced"]
    assert intrusive_json("guard", "report")["mode"] == "enforcing"
    assert not Guard(home.root).check_command("rm -rf ~", project).enforced
    assert intrusive_json("config", "get", "guard.observe_only") is True


@pytest.mark.parametrize("choice", [(*INSTALL, "--observe"), ("config", "set", "guard.observe_only", "true")])
def test_choosing_to_observe_lasts_until_the_next_plain_install(home, project, choice):
    configure(home, guard__observe_only=False)
    intrusive(*INSTALL)
    intrusive(*choice)
    assert mode_in_doctor() == "observing" and decision(home, project) == "pass"
    assert "onFailure" not in settings_path("claude").read_text()
    said = intrusive_json(*INSTALL)
    assert (said["mode"], said["changed"], decision(home, project)) == ("enforcing", True, "deny")


def test_a_hook_that_had_to_be_added_by_hand_enforces_and_can_be_told_to_observe(home, project):
    intrusive(*INSTALL)
    (theirs := settings_path("gemini")).parent.mkdir(exist_ok=True)
    theirs.write_text("// Mine.\n" + intrusive("guard", "install", "--host", "gemini", "--print").stdout)
    intrusive("guard", "uninstall", "--host", "claude")
    assert decision(home, project) == "deny"
    intrusive("config", "set", "guard.observe_only", "true")
    assert decision(home, project) == "pass"


def released_home(home, settings):
    """With a hook that was installed when that recorded no mode."""
    configure(home)
    Path(home.config).write_text(settings)
    install("claude", home)
    record_choice(home, None)


def test_a_hook_from_before_the_upgrade_enforces_from_its_next_call(home, project):
    released_home(home, RELEASED_DEFAULT)
    assert decision(home, project) == "deny"
    assert mode_in_doctor() == "enforcing" and "onFailure" in settings_path("claude").read_text()


def test_an_upgrade_keeps_observing_that_was_written_by_hand(home, project):
    released_home(home, "[guard]\nobserve_only = true\n")
    assert decision(home, project) == "pass" and mode_in_doctor() == "observing"


def test_an_upgrade_keeps_observing_for_whoever_enforced_and_went_back(home, project):
    configure(home, guard__observe_only=False)
    assert decision(home, project) == "deny"
    released_home(home, RELEASED_DEFAULT)
    assert mode_in_doctor() == "observing" and decision(home, project) == "pass"
