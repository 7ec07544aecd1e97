"""Settings whose effect no feature's own tests happen to show."""

import json
import socket
import sqlite3
from contextlib import closing

import pytest

from mind.day import ritual
from mind.day.mood import Signs
from mind.health.guard import check_senses
from mind.reports.day import plan_view
from mind.runtime import upkeep
from mind.runtime.stack import own_stack
from mind.session.sequence import hold_session
from storage.settings.agent import AgentSettings
from storage.settings.services import LanguageModelSettings, PrefectSettings
from tests.support.commands import Up, intrusive, wait_until
from tests.support.homes import configure, only_thought
from world import prefect_server
from world.hosts import claude, gemini
from world.hosts.contract import Assignment
from world.language_model import one_sentence
from world.loopback import claim_port


@pytest.mark.parametrize(("minutes", "status"), [(5, "skipped"), (15, "waiting")])
def test_late_minutes_decides_when_a_session_is_overdue(live, clock, minutes, status):
    life = live(schedule__late_minutes=minutes, schedule__pop_ins="off")
    ritual.hold(life, Signs())
    clock.now = planned_at = upkeep.settle(life)[0].planned_at
    clock.advance(minutes=10)
    assert hold_session(life, "night", planned_at).status == status


def test_the_model_reaches_a_command(live, home):
    only_thought(home, "message")
    life = live(agent__host="command", agent__command=["printenv", "INTRUSIVE_MODEL"], agent__model="small")
    assert hold_session(life).summary == "small"


@pytest.mark.parametrize("host", [claude, gemini])
def test_the_model_is_on_a_hosts_command_line(home, tmp_path, host):
    agent = AgentSettings(executable="true", model="small")
    assert "--model small" in " ".join(host.launch(Assignment("hi", str(tmp_path), agent, home, 1, 1)).argv)


def test_up_takes_its_port_from_the_config(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        configure(home, prefect__port=port)
        assert f"Port {port} cannot be used" in intrusive("up", check=False).stderr


def test_prefect_forgets_runs_after_history_days(home):
    port = claim_port(0)
    server = prefect_server.server_part(home, port, PrefectSettings(history_days=2), for_one_run=True)
    server.env |= {"PREFECT_SERVER_SERVICES_DB_VACUUM_LOOP_SECONDS": "2"}
    api = Up(home, None, port, None).api
    try:
        prefect_server.start_and_wait(server, port)
        flow = api("/flows/", {"name": "chore"})["id"]
        for days in ("1", "3"):
            api("/flow_runs/", {"flow_id": flow, "name": days, "state": {"type": "COMPLETED"}})
        with closing(sqlite3.connect(home.path("prefect", "prefect.db"), timeout=60)) as db, db:
            db.execute("UPDATE flow_run SET end_time = datetime('now', '-' || name || ' days') || '.000000'")
        wait_until(lambda: [run["name"] for run in api("/flow_runs/filter")] == ["1"], 120)
    finally:
        server.stop()


def test_stopping_keeps_the_plan_of_the_present_settings(live):
    life = live(schedule__pop_ins="off")
    with own_stack(life, claim_port(0), 0) as stack:
        stack.parts = []
        changed = live(schedule__night_sessions=2)
        ritual.hold(changed, Signs())
        stack.tend()
    assert len(plan_view(changed).sessions) == 2


def test_models_dir_is_where_the_ensemble_is_looked_for(live, home):
    life = live(guard__legacy_ensemble=True, guard__models_dir="mine")
    assert f"{home.path('mine')} lacks" in check_senses(life, True).detail


def test_the_language_model_is_asked_by_name_with_its_key(home, web, monkeypatch):
    monkeypatch.setenv("INTRUSIVE_LLM_KEY", "made-up")
    one_sentence(["note"], LanguageModelSettings(enabled=True, url=web.url, model="small"), home)
    [request] = web.requests
    assert (json.loads(request.body)["model"], request.headers["Authorization"]) == (
        "small",
        "Bearer made-up",
    )
