import os
import time
from collections import namedtuple
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from mind.day import ritual
from mind.day.mood import Signs
from mind.limits import hardware, pausing
from mind.messages import deliver
from mind.reports import pages
from mind.runtime import pulse, upkeep
from mind.runtime.briefing import send_if_missed
from mind.runtime.pulse import record_heartbeat, watch_and_alert
from mind.session.sequence import hold_session
from safety.installing.install import install, settings_path, uninstall
from storage.guard import spool
from storage.locks import lock
from storage.stack import beat
from storage.tables.heartbeats import HEARTBEATS
from storage.tables.incidents import INCIDENTS
from tasks.ritual import read_signs
from tests.support.commands import intrusive
from tests.support.homes import only_thought
from tests.support.views import mood_of, status_of
from world.vitals import Vitals, read_vitals


@pytest.fixture
def told(tmp_path):
    (tmp_path / "told").touch()
    return tmp_path / "told"


@pytest.fixture
def scheduler(home):
    with lock(home, "scheduler") as held:
        yield held


@pytest.fixture
def healthy(live, home, clock, told, scheduler):
    """Opens a home at noon, with its ritual held and a scheduler that beats."""

    def open_with(**changes):
        clock.now = clock.now.replace(hour=12)
        life = live(notify__command=["sh", "-c", f"cat >> {told}"], **changes)
        ritual.hold(life, Signs())
        beat(home, clock.now)
        return life

    return open_with


def light_of(life, part):
    return next((check.light for check in watch_and_alert(life) if check.part == part), None)


def incidents(life):
    with life.database.lease() as db:
        return [(entry.part, entry.closed_at is None) for entry in INCIDENTS.select(db, "ORDER BY id")]


def stay_awake(home, clock, minutes):
    for _ in range(minutes):
        clock.advance(minutes=1)
        beat(home, clock.now)


def expect_one_incident(life, part, told):
    for _ in range(2):
        view = status_of(life)
    [red] = [check for check in view.checks if check.light == "red"]
    assert (view.light, red.part) == ("red", part) and red.fix
    assert incidents(life) == [(part, True)] and told.read_text().count("needs you") == 1


def expect_recovery(life, part, told):
    assert light_of(life, part) in ("green", None)
    assert incidents(life) == [(part, False)] and told.read_text().count("needs you") == 1


def test_a_stopped_scheduler_is_one_incident_until_it_runs_again(healthy, scheduler, told):
    life = healthy()
    install("claude", life.home)
    assert status_of(life).light == "green"
    scheduler.release()
    expect_one_incident(life, "scheduler", told)
    scheduler.acquire()
    expect_recovery(life, "scheduler", told)


def test_a_scheduler_that_hangs_is_red_and_one_that_has_just_woken_is_not(healthy, clock, monkeypatch):
    life = healthy()
    clock.advance(minutes=2)
    assert light_of(life, "scheduler") == "green"
    monkeypatch.setattr("storage.stack.time", SimpleNamespace(monotonic=lambda: time.monotonic() + 120))
    assert light_of(life, "scheduler") == "red"


def test_a_worker_is_seen_by_its_hourly_beat(live, home, clock):
    life = live()
    beat(home, clock.now, by_worker=True)
    clock.advance(minutes=70)
    assert light_of(life, "scheduler") == "green"
    clock.advance(minutes=70)
    assert light_of(life, "scheduler") == "red"


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "openclaw"])
def test_a_removed_hook_is_one_incident_until_it_is_back(healthy, home, told, host, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    life = healthy()
    install(host, home)
    assert light_of(life, f"{host} hook") == "green"
    settings_path(host).write_text("{}")
    expect_one_incident(life, f"{host} hook", told)
    install(host, home)
    expect_recovery(life, f"{host} hook", told)
    uninstall(host, home)
    assert light_of(life, f"{host} hook") is None


def test_a_change_of_mode_updates_an_installed_hook_and_raises_no_alarm(healthy, home):
    life = healthy()
    install("claude", home)
    intrusive("config", "set", "guard.observe_only", "false")
    assert "onFailure" in settings_path("claude").read_text() and light_of(life, "claude hook") == "green"


def test_a_failing_agent_is_one_incident_until_it_works(healthy, home, told, tmp_path):
    only_thought(home, "message")
    life = healthy(agent__host="command", agent__command=["cat", str(tmp_path / "answer")])
    hold_session(life)
    assert light_of(life, "agent") == "yellow" and incidents(life) == []
    hold_session(life), hold_session(life)
    expect_one_incident(life, "agent", told)
    (tmp_path / "answer").write_text("Hello")
    pausing.resume(life)
    assert hold_session(life).status == "done"
    expect_recovery(life, "agent", told)


def test_a_light_that_flickers_tells_the_human_once(healthy, scheduler, told):
    life = healthy()
    for _ in range(3):
        scheduler.release(), watch_and_alert(life), scheduler.acquire(), watch_and_alert(life)
    expect_recovery(life, "scheduler", told)


def test_an_incident_that_closes_in_quiet_hours_is_never_sent(healthy, scheduler, told, home, clock):
    life = healthy(schedule__quiet_hours="11:00-12:05")
    scheduler.release(), watch_and_alert(life), scheduler.acquire(), watch_and_alert(life)
    clock.advance(minutes=10)
    deliver(life)
    assert told.read_text() == ""


def test_ninety_idle_days_are_not_green(healthy, home, clock):
    life = healthy()
    clock.advance(days=90)
    beat(home, clock.now)
    lights = {check.part: check.light for check in watch_and_alert(life)}
    assert [lights[part] for part in ("ritual", "consolidation", "evolution")] == ["yellow"] * 3
    stay_awake(home, clock, 20)
    assert light_of(life, "ritual") == "red", "a scheduler that is awake has no excuse"
    ritual.hold(life, Signs())
    assert light_of(life, "ritual") == "green"


@pytest.mark.parametrize(("is_awake", "light"), [(False, "yellow"), (True, "red")])
def test_a_missed_session_is_worse_when_the_scheduler_was_awake(healthy, home, clock, is_awake, light):
    life = healthy(schedule__pop_ins="off")
    clock.now = upkeep.settle(life)[0].planned_at - timedelta(minutes=2)
    stay_awake(home, clock, 25) if is_awake else clock.advance(minutes=25)
    beat(home, clock.now)
    assert light_of(life, "sessions") == light


def test_a_source_that_failed_is_yellow(live):
    life = live(weather__enabled=True)
    ritual.hold(life, Signs(notes=["weather: answered with status 503"]))
    assert light_of(life, "sources") == "yellow"


def test_the_spool_is_drained_and_damage_is_pointed_out(healthy, home):
    life = healthy()
    spool.append(home, {"torn": True})
    assert light_of(life, "spool") == "yellow"
    Path(home.path("guard", "spool", spool.DAMAGED)).unlink()
    assert light_of(life, "spool") == "green"
    Path(home.path("guard", "spool", "decisions-1.sealed")).mkdir()
    assert light_of(life, "spool") == "red"


@pytest.mark.parametrize(("free_gb", "light"), [(5, "green"), (0.5, "yellow"), (0.01, "red")])
def test_the_disk(healthy, monkeypatch, free_gb, light):
    monkeypatch.setattr(pulse, "read_vitals", lambda _: Vitals(0, free_gb))
    assert light_of(healthy(), "disk") == light


def test_the_pulse_is_recorded_every_five_minutes(healthy, home, clock):
    life = healthy(schedule__pop_ins="off")
    install("claude", home)
    for _ in range(6):
        record_heartbeat(life), stay_awake(home, clock, 1)
    with life.database.lease() as db:
        assert [entry.light for entry in HEARTBEATS.select(db)] == ["green"] * 2


def test_vitals_come_from_psutil_where_it_has_them(monkeypatch, tmp_path):
    battery, sensor = namedtuple("Battery", "percent power_plugged"), namedtuple("Sensor", "current")
    monkeypatch.setattr(psutil, "sensors_battery", lambda: battery(12, False))
    monkeypatch.setattr(
        psutil, "sensors_temperatures", lambda: {"cpu": [sensor(91), sensor(255)]}, raising=False
    )
    assert (read_vitals(tmp_path).battery, read_vitals(tmp_path).celsius) == (12, 91)
    monkeypatch.setattr(psutil, "sensors_battery", lambda: battery(12, True))
    monkeypatch.delattr(psutil, "sensors_temperatures")
    assert (read_vitals(tmp_path).battery, read_vitals(tmp_path).celsius) == (None, None)


@pytest.mark.parametrize(
    ("settings", "vitals", "strains", "is_deferred"),
    [
        ({"awareness": "oblivious"}, Vitals(9, 0.5, 5, 99), [], False),
        ({"awareness": "aware"}, Vitals(9, 1.5, 5, 99), ["busy", "low-battery", "low-disk", "hot"], False),
        ({"awareness": "frugal"}, Vitals(0.8, 50, 80, 80), [], False),
        ({"awareness": "frugal"}, Vitals(0, 50, 20), ["low-battery"], True),
        ({"awareness": "frugal", "temperature": False}, Vitals(0, 50, None, 99), [], False),
        ({"awareness": "survival"}, Vitals(0.8, 50, 80, 80), ["busy", "low-battery", "hot"], True),
    ],
)
def test_strain_shades_the_mood_or_defers_sessions(
    live, clock, monkeypatch, settings, vitals, strains, is_deferred
):
    monkeypatch.setattr(hardware, "read_vitals", lambda _: vitals)
    life = live(schedule__pop_ins="off", **{f"hardware__{key}": value for key, value in settings.items()})
    signs = read_signs(life)
    assert signs.strains == strains
    ritual.hold(life, signs)
    cozy = next(odds for odds in mood_of(life).odds if odds.id == "cozy")
    assert sum(factor.name == "machine" for factor in cozy.factors) == len(strains)
    clock.now = upkeep.settle(life)[0].planned_at
    session = hold_session(life, "night", clock.now)
    assert (session.status == "skipped", "deferred to" in session.reason) == (is_deferred,) * 2
    assert hold_session(life).status == "waiting", "a session by hand is never held back"


def test_a_machine_with_no_power_supply_to_ask_is_on_mains(monkeypatch, tmp_path):
    monkeypatch.setattr(psutil, "sensors_battery", (tmp_path / "power_supply").read_text)
    assert read_vitals(tmp_path).battery is None


def test_an_agent_that_gets_nothing_done_is_not_green(healthy, home):
    only_thought(home)
    life = healthy(agent__host="command", agent__command=["true"])
    lights = [hold_session(life).status == "nothing" and light_of(life, "agent") for _ in range(4)]
    assert lights == ["green"] * 3 + ["yellow"]


def test_the_agent_is_looked_for_on_the_schedulers_path(healthy, home, clock, monkeypatch):
    life, usual = healthy(agent__host="command", agent__command=["true"]), os.environ["PATH"]
    monkeypatch.setenv("PATH", "/nowhere")
    assert light_of(life, "agent") == "green"
    beat(home, clock.now)
    monkeypatch.setenv("PATH", usual)
    assert light_of(life, "agent") == "red"


def test_each_broken_project_has_its_own_incident(healthy, tmp_path):
    life = healthy(work__projects=[str(tmp_path / "a"), str(tmp_path / "b")])
    watch_and_alert(life)
    assert len(incidents(life)) == 2


def test_a_broken_achievements_file_is_yellow_and_hides_nothing_else(healthy, home):
    life = healthy()
    Path(home.achievements).write_text("[x]\ngoal = 0\n")
    assert light_of(life, "achievements") == "yellow" and "x.goal" in pages.activity(life, 7).achievements


def test_a_brief_that_the_ritual_never_sent_goes_out_once(healthy, told):
    life = healthy()
    for _ in range(2):
        send_if_missed(life), deliver(life)
    assert told.read_text().count("Ahead:") == 1
