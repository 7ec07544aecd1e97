"""No face says that more is in force than is."""

import json
import socket
from contextlib import chdir
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from mind.health import hooks, incidents
from mind.health.checks import Check
from mind.reports.alarms import report_view
from mind.reports.health import SILENT, health_history
from mind.runtime.examining import examine
from mind.runtime.guard_feedback import mark, publish
from mind.runtime.pulse import watch
from safety.hook import Hook
from safety.installing import inspection
from safety.installing.install import install, settings_path, uninstall
from safety.protocol import SOCKET_NAME
from storage.errors import BadFileError
from storage.locks import lock
from storage.settings.config_file import set_value
from storage.tables.decisions import DECISIONS, load_spool
from storage.tables.heartbeats import HEARTBEATS, Heartbeat
from tests.support.commands import intrusive
from tests.support.hooks import ask_hook, payload
from tests.support.projects import git
from tests.support.views import guard_log_of


@pytest.fixture(autouse=True)
def no_real_host(monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")


@pytest.fixture
def week_of_calls(home, clock, tmp_path, monkeypatch):
    """555 calls on five days, of which five raise an alarm. Returns the alarms' ids."""

    def make(life, **changes):
        hook = Hook(home)
        for day in range(5):
            monkeypatch.setattr("safety.log.time.time", lambda day=day: clock().timestamp() - day * 86400)
            for command in ["terraform destroy", "ls"]:
                ask_hook(home, payload("claude", command, tmp_path), hook=hook)
        load_spool(life.database)
        with life.database.lease() as db:
            made = [replace(call, **changes) for call in DECISIONS.select(db)]
            for call in made:
                DECISIONS.save(db, call)
            quiet = [call for call in made if call.subject == "ls"]
            DECISIONS.add_all(db, [replace(c, id=f"{n}-{c.id}") for c in quiet for n in range(109)])
        return [call.id for call in made if call.verdict != "pass"]

    return make


def states(life):
    life.read_settings()
    return [(stage.state, stage.light) for stage in report_view(life).readiness.values()]


def test_the_rules_are_ready_once_marked_and_enforced_only_while_a_hook_is_in_force(
    live, home, week_of_calls
):
    install("claude", (life := live()).home)
    alarms = week_of_calls(life)
    assert "Mark 5 more alarms" in report_view(life).readiness["aegis"].sentences[0]
    for alarm in alarms:
        mark(life, alarm, "right")
    ready = json.loads(Path(home.path("guard", "status.json")).read_text())["ready"]
    assert ready == {"aegis": True, "learned": False}
    assert states(life) == [("ready", "green"), ("not yet", "yellow")]
    set_value(home, "guard.observe_only", "false")
    install("claude", home)
    assert states(life)[0] == ("enforced", "green")
    uninstall("claude", home)
    assert states(life) == [("not in force", "yellow")] * 2
    assert not report_view(life).readiness["aegis"].ready


def test_phase_2_is_offered_only_while_the_rules_are_ready(live, week_of_calls):
    install("claude", (life := live()).home)
    alarms = week_of_calls(life, novel=False)
    for alarm in alarms:
        mark(life, alarm, "right")
    assert report_view(life).readiness["learned"].commands[-1] == "intrusive config set guard.phase 2"
    for alarm in alarms[:2]:
        mark(life, alarm, "wrong")
    report = report_view(life)
    assert [day.aegis for day in report.days] == [1] * 5 and report.rules[0].wrong_share == 0.4
    assert [(stage.ready, stage.commands) for stage in report.readiness.values()] == [(False, [])] * 2


def test_night_sessions_neither_make_it_ready_nor_count_as_the_hook_being_called(live, week_of_calls):
    install("claude", (life := live()).home)
    for alarm in week_of_calls(life, session=1):
        mark(life, alarm, "right")
    assert report_view(life).calls == 555 and states(life)[0] == ("not yet", "yellow")
    [hook] = [check for check in watch(life) if check.part == "claude hook"]
    assert "none of your own sessions has called it" in hook.detail


def test_rules_that_are_off_are_not_ready_and_what_they_never_judged_does_not_count(
    live, home, week_of_calls
):
    install("claude", (life := live(guard__aegis_enabled=False)).home)
    assert week_of_calls(life) == [] and states(life)[0] == ("off", "yellow")
    set_value(home, "guard.aegis_enabled", "true")
    assert states(life)[0] == ("not yet", "yellow")
    Path(home.guard_rules).write_text('disable = ["*"]')
    assert states(life)[0] == ("off", "yellow")


def test_a_hook_that_its_host_does_not_trust_is_not_enforced(live):
    install("codex", (life := live(guard__observe_only=False)).home)
    assert publish(life).readiness["aegis"].state == "enforced"
    settings_path("codex").with_name("config.toml").write_text("")
    assert publish(life).readiness["aegis"].state == "not in force"


def test_only_a_call_that_was_put_to_the_human_reads_asked(live, home, tmp_path):
    life = live(guard__observe_only=False)
    for host, extra in (("claude", {}), ("codex", {}), ("openclaw", {"canAsk": False})):
        ask_hook(home, payload(host, "terraform destroy", tmp_path) | extra, host)
    load_spool(life.database)
    outcomes = {call.host: call.outcome for call in guard_log_of(life)}
    assert outcomes == {"claude": "asked you", "codex": "refused", "openclaw": "refused"}


def troubles(home, **options):
    checks = examine(home, **options).status.checks
    return {c.part: c.light for c in checks if c.light != "green" and c.part not in ("scheduler", "ritual")}


def switch_hooks_off(folder):
    (folder / ".claude").mkdir(parents=True)
    (folder / ".claude/settings.json").write_text('{"disableAllHooks": true}')


def test_a_page_finds_what_doctor_finds(live, home, tmp_path):
    project = tmp_path / "shop"
    git(tmp_path, "init", "shop"), git(project, "commit", "--allow-empty", "-m", "Begin")
    live(work__projects=[str(project)])
    assert troubles(home) == troubles(home, try_hooks_in=tmp_path) == {"hook": "yellow"}
    install("claude", home)
    assert troubles(home) == {}
    switch_hooks_off(project)
    assert troubles(home) == troubles(home, try_hooks_in=tmp_path) == {"claude hook": "red"}


def test_what_doctor_finds_in_its_own_folder_shows_everywhere_until_it_is_mended(live, home, tmp_path):
    install("claude", live().home)
    switch_hooks_off(tmp_path / "other")
    assert troubles(home, try_hooks_in=tmp_path / "other") == troubles(home) == {"claude hook": "red"}
    (tmp_path / "other/.claude/settings.json").unlink()
    assert troubles(home) == {}


def test_a_resident_that_hangs_is_not_taken_for_one_that_was_never_started(live, home):
    install("claude", live().home)
    assert troubles(home) == {}
    with lock(home, "guard"), socket.socket(socket.AF_UNIX) as deaf:
        with chdir(home.folder("run")):
            deaf.bind(SOCKET_NAME)
        deaf.listen()
        assert troubles(home) == {"guard": "yellow"}


def test_a_hook_is_tried_again_only_when_its_settings_change_or_the_trial_is_old(live, clock, monkeypatch):
    install("claude", (life := live()).home)
    tried, real = [], inspection.shim_refuses
    monkeypatch.setattr(inspection, "shim_refuses", lambda *given: tried.append(1) or real(*given))
    watch(life), watch(life)
    assert len(tried) == 1
    settings_path("claude").write_text(settings_path("claude").read_text() + " ")
    watch(life)
    clock.now += hooks.PASS_LASTS
    watch(life)
    assert len(tried) == 3


def test_an_incident_shows_its_present_cause_and_keeps_its_first(live):
    life = live()
    for cause in ("it has gone", "it was changed", "it is switched off"):
        with life.database.lease() as db:
            incidents.follow(life, db, [Check("claude hook", "red", cause)])
    [incident] = health_history(life).incidents
    assert (incident.first_detail, incident.detail) == ("it has gone.", "it is switched off.")


def test_the_strip_shows_a_silence_and_an_incident_for_what_they_are(live, clock):
    life, start = live(), clock.now
    with life.database.lease() as db:
        for minute in (0, 5, 10, 18, 23, 28, 33):
            HEARTBEATS.insert(db, Heartbeat(start + timedelta(minutes=minute), "green", 0, 9, None, None))
        for minute, light in ((24, "red"), (26, "green")):
            clock.now = start + timedelta(minutes=minute)
            incidents.follow(life, db, [Check("scheduler", light, "not running")])
    clock.now = start + timedelta(minutes=60)
    ends = [(one.state, (one.end - start) / timedelta(minutes=1)) for one in health_history(life).stretches]
    assert ends == [("green", 12.5), (SILENT, 18), ("green", 24), ("red", 26), ("green", 35.5), (SILENT, 60)]


@pytest.mark.parametrize(
    ("file", "text", "line"),
    [
        ("config.toml", "[agent]\n# nmae = 1\nnmae = 'Ember'", 3),
        ("config.toml", "[agent]\ntimeout_seconds = 60\n[work]\nTimeout_Seconds = 'soon'", 4),
        ("config.toml", "\n[agnet]\nname = 'Ember'", 2),
        ("config.toml", "\nagent.name = 'Ember", "end of document"),
        ("config.toml", "[agent]\nname = Ember\n", 2),
        ("config.toml", "[[work.overrides]]\npath = '/a'\n[[work.overrides]]\npath = 3", 4),
        ("moods.toml", "[cozy]\nweight = 'a lot'", 2),
    ],
)
def test_a_typo_is_a_red_light_with_its_file_and_line(live, home, file, text, line):
    Path(live().home.path(file)).write_text(text)
    status, life, bad_file = examine(home)
    assert (status.light, life) == ("red", None) and isinstance(bad_file, BadFileError)
    assert home.path(file) in status.checks[0].detail
    assert (f"at line {line}" if isinstance(line, int) else line) in status.checks[0].detail


def test_a_typo_takes_away_neither_pause_nor_the_light(live, home):
    Path(live().home.config).write_text("[agent]\nnmae = 'Ember'")
    intrusive("pause")
    for command in (["status"], ["doctor"], ["run", "health"]):
        done = intrusive(*command, "--json", check=False)
        status = json.loads(done.stdout)
        assert (done.returncode, status["light"], status["paused"]) == (1, "red", True)
        assert "did you mean name? (at line 2)" in status["checks"][0]["detail"]


def test_hooks_are_checked_in_every_repository_that_the_log_has_seen(live, home, tmp_path):
    install("claude", live().home)
    for name in ("blog", "wiki", "unseen"):
        git(tmp_path, "init", name)
        (tmp_path / name / "src").mkdir()
    for name in ("blog", "wiki"):
        ask_hook(home, payload("claude", "ls", tmp_path / name / "src"))
    switch_hooks_off(tmp_path / "unseen")
    assert troubles(home) == {}
    for name in ("blog", "wiki"):
        switch_hooks_off(tmp_path / name)
    [hook] = (check for check in examine(home).status.checks if check.part == "claude hook")
    assert hook.light == "red" and all(f"{name}/.claude" in hook.detail for name in ("blog", "wiki"))
