"""Settings for each project."""

import pytest

from mind.session.sequence import hold_session
from mind.work import agenda
from storage.errors import BadFileError
from storage.settings.config import Config
from storage.settings.config_file import set_value
from storage.settings.work import ProjectSettings
from tests.support.commands import intrusive, intrusive_json
from tests.support.projects import make_repository

FIX = "echo fixed > app.txt"


@pytest.fixture
def other(tmp_path):
    return str(make_repository(tmp_path / "other", {"app.txt": "broken\n"}))


def test_a_project_has_its_own_host_and_model(working, project, other):
    own = {"path": other, "host": "command", "model": "small"}
    life = working(
        f"{FIX}; echo $INTRUSIVE_MODEL",
        agent__host="manual",
        agent__model="large",
        work__projects=[str(project), other],
        work__overrides=[own],
    )
    first, second = hold_session(life), hold_session(life)
    assert (first.host, first.status, first.dispatched) == ("manual", "waiting", False)
    assert (second.host, second.status, second.project, second.summary) == ("command", "done", other, "small")


def test_the_cap_follows_from_the_projects_host(working, project, other):
    """Only a host that stops at a limit can be given the rest of the budget."""
    life = working(
        f"{FIX}; echo '{{\"cost_usd\": 0.7}}'",
        budget__usd_per_day=1,
        work__projects=[str(project), other],
        work__overrides=[{"path": other, "host": "claude", "executable": "/no/such/claude"}],
    )
    held = [hold_session(life) for _ in range(2)]
    assert [(s.host, round(s.cap_usd, 2)) for s in held] == [("command", 0.75), ("claude", 0.3)]


def test_another_host_inherits_neither_model_nor_executable():
    agent = {"host": "claude", "model": "opus", "executable": "/opt/claude"}
    overrides = [{"path": "/a", "host": "Codex"}, {"path": "/b", "check": "make"}]
    config = Config.model_validate({"agent": agent, "work": {"overrides": overrides}})
    assert (config.project("/a").agent.program, config.project("/a").agent.model) == ("codex", "")
    assert (config.project("/b").agent.program, config.project("/b").agent.model) == ("/opt/claude", "opus")


@pytest.mark.parametrize("key", ProjectSettings.model_fields)
def test_an_override_changes_its_key_and_no_other_even_after_being_written_out(key):
    usual = ProjectSettings().model_dump()[key]
    changed = {bool: not usual, int: 9, dict: {"lint": "ruff"}, list: ["junit.xml"], str: "codex"}[
        type(usual)
    ]
    changed = True if key == "second_opinion" else changed
    work = {"timeout_seconds": 77, "check": "make", "overrides": [{"path": "/a", key: changed}]}
    config = Config.model_validate(Config.model_validate({"work": work}).model_dump(mode="json"))
    own, others = config.project("/a").model_dump(), config.project("/b").model_dump()
    assert {name for name in own if own[name] != others[name]} == {"path", key} and own[key] == changed


def test_a_project_that_is_not_listed_runs_only_its_own_check(working, other):
    life = working(FIX, work__check="false", work__setup="false")
    assert "has no check" in intrusive("agenda", "add", "Fix it", "--project", other).stderr
    assert (hold_session(life).status, intrusive_json("history")[0]["evidence"]["check"]) == ("done", "none")
    life = working(FIX, work__overrides=[{"path": other, "check": "grep fixed app.txt"}])
    agenda.add(life, "Fix it again", other, "medium", None)
    assert hold_session(life).check_result == "passed"


def test_emptying_the_list_of_projects_leaves_a_file_that_works(working, project):
    working(FIX, work__overrides=[{"path": str(project), "check": "true"}])
    intrusive("config", "set", "work.projects", "[]")
    assert intrusive_json("config", "get", "work.overrides")[0]["check"] == "true"


@pytest.mark.parametrize("value", ["x" * 1_000_000, "bad \udcff byte"], ids=["too long", "not text"])
def test_no_edit_turns_a_valid_file_into_an_invalid_one(live, home, value):
    live()
    with pytest.raises(BadFileError):
        set_value(home, "work.check", value)
    assert live().config.work.check == ""
