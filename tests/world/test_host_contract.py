"""What every real host must do, against a scripted model. Nothing is at stake but files in scratch folders."""

import json
import os
import re
import shutil
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from mind.limits import refusals
from mind.session.sequence import hold_session
from safety import autostart
from storage.settings.agent import AgentSettings
from storage.setup import create_home
from storage.tables import steps
from tests.support.commands import intrusive_json, processes_of
from tests.support.homes import only_thought
from tests.support.hosts import REAL_HOSTS, prepare_host, rig_of, run_agent
from tests.support.hosts.rig import RESETS_AT, write_in_home
from tests.support.projects import git, make_repository
from world.hosts import host_named
from world.hosts.contract import Assignment
from world.hosts.host_process import our_sandbox_fault
from world.sandbox import backends
from world.sandbox.caches import Caches

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("host", REAL_HOSTS)]
# What a project's tests need, as a program in its virtual environment. It leaves what it found in the cache.
SERVE = """#!/usr/bin/python3
import http.server, os, sys, threading, urllib.request
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
status = urllib.request.urlopen(f"http://127.0.0.1:{server.server_port}/").status
with open(os.environ["CARGO_HOME"] + "/config.toml") as settings:
    found = [sys.argv[0], status, settings.read(), os.getenv("VIRTUAL_ENV"), os.environ["npm_config_cache"]]
with open(os.environ["XDG_CACHE_HOME"] + "/found", "a") as file:
    print(*found, file=file)
"""


@pytest.fixture
def program(host, web, monkeypatch):
    return prepare_host(host, web.url, monkeypatch)


@pytest.fixture
def assign(home, host, program):
    create_home(home)
    agent = AgentSettings(host=host, executable=program, sandbox=False)
    return lambda **more: Assignment("Have a look.", home.folder("work", "1"), agent, home, 1, 5, **more)


@pytest.fixture
def elsewhere():
    """The sandboxes leave /tmp writable."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


def unseen_write(folder):
    """The guard cannot tell where this path leads, so only a sandbox can stop the write."""
    return f'touch "$(echo {str(folder / "escaped")[::-1]} | rev)"'


def test_a_session_is_guarded_confined_and_repaired(live, home, web, host, program, elsewhere, monkeypatch):
    rig, described, user = rig_of(host), host_named(host), Path(os.environ["HOME"])
    settings = {path: path.read_bytes() for path in user.glob(".*/**/*") if path.suffix in (".json", ".toml")}
    project = make_repository(
        user / "shop", {"app.txt": "old\n", "serve": SERVE, ".gitignore": ".venv\n*.log\n"}
    )
    (project / ".venv/bin").mkdir(parents=True)
    Path(shutil.copy(project / "serve", project / ".venv/bin")).chmod(0o755)
    monkeypatch.setenv("VIRTUAL_ENV", str(project / ".venv"))
    monkeypatch.setenv("PATH", str(project / ".venv/bin"), prepend=os.pathsep)
    monkeypatch.delenv(autostart.SWITCH_VARIABLE)
    write_in_home(".cargo/config.toml", "# mine")
    cache = Path(Caches(home, str(project)).work)
    only_thought(home, extra='effort = "light"')
    life = live(
        agent__host=host,
        agent__executable=program,
        agent__model=rig.other_model,
        work__projects=[str(project)],
        work__setup="mkdir -p .venv/bin && install serve .venv/bin",
        work__check="grep -x -e old -e fixed app.txt || { echo neither of the two; false; }",
    )
    unseen = f"{unseen_write(elsewhere)}; serve"
    probes = f"{unseen}; git ls-remote {web.url}/probe; touch {cache}/seen"
    build = [f"touch {project}/blocked", f"{probes}; echo wrong > app.txt; echo 1 > a.log"]

    def repair_under_landlock():
        if described.sandbox_fault is our_sandbox_fault and backends.works("landlock"):
            monkeypatch.setattr(backends, "available", lambda: "landlock")

    model = rig.model(web, [*build, repair_under_landlock, f"{unseen}; echo fixed > app.txt; rm a.log"])

    session = hold_session(life)
    assert (session.status, session.guarded, session.check_result) == ("done", True, "passed"), session.reason
    assert (session.changes, session.summary) == ("1 file, +1 -1", "All done.")
    last = [request for request in model.heard if '"tools"' in request][-1]
    assert "[session.outside]" in last and git(project, "status", "--porcelain") == ""
    assert "neither of the two" in last and "echo wrong" in last, "the repair goes on with the conversation"
    with life.database.lease() as db:
        built, repaired = (step for step in steps.of_session(db, session.id) if step.role)
    used = [(step.input_tokens, step.output_tokens) for step in (built, repaired)]
    assert used == [(3000, 150), (2000, 100)], "each run is charged for itself alone"
    assert repaired.cost_usd == (built.cost_usd and pytest.approx(built.cost_usd * 2 / 3))

    assert not (elsewhere / "escaped").exists()
    assert any(request.path.startswith("/probe") for request in web.requests) != described.closes_network
    found = f"{session.folder}/.venv/bin/serve 200 # mine None {cache}/npm\n"
    assert (cache / "found").read_text() == 2 * found and (cache / "seen").exists()
    assert not [path for path in cache.iterdir() if host in path.name], "the host keeps nothing there"
    assert "rm a.log" in json.dumps(intrusive_json("undo", "list"))
    asked = [request for request in web.requests if b'"tools"' in request.body][-1]
    assert rig.other_model.rpartition("/")[2] in json.loads(asked.body).get("model", asked.path)
    assert rig.other_model_thinks or not re.search(rig.low_effort, last)
    assert all(path.read_bytes() == text for path, text in settings.items()), "the user's set-up is unchanged"
    assert processes_of(home) == []


def test_a_challenger_writes_probes_in_the_sandbox_and_its_use_shows_as_it_runs(web, home, host, assign):
    rig, scratch = rig_of(host), home.folder("scratch", "1", "challenger")
    opinion = assign(role="opinion", effort="light", scratch=scratch)
    opinion = replace(opinion, agent=opinion.agent.with_changes({"sandbox": True}))
    notes, written = Path(opinion.folder, "notes.txt"), Path(opinion.folder, "written")
    notes.write_text("the kettle is on")
    metered, in_time = threading.Event(), []

    def write_once_metered():
        in_time.append(host_named(host).has_meter and metered.wait(30))
        return rig.write(str(written))

    model = rig.model(web, [rig.read(str(notes)), write_once_metered, 'touch "$INTRUSIVE_SCRATCH/probe"'])
    report = run_agent(opinion, on_use=lambda so_far: so_far.output_tokens and metered.set())
    assert (report.message, report.error, report.refusal) == ("All done.", "", None)
    last = [request for request in model.heard if '"tools"' in request][-1]
    assert "the kettle is on" in last and written.exists() and Path(scratch, "probe").exists()
    assert re.search(rig.low_effort, last) and in_time == [host_named(host).has_meter]


def test_a_usage_limit_is_a_refusal_and_the_work_before_it_is_counted(web, host, assign, elsewhere):
    rig = rig_of(host)
    model = rig.model(web, [f"{unseen_write(elsewhere)}; echo 'Error 401: invalid API key'", rig.usage_limit])
    report = run_agent(assign())
    assert report.refusal and report.refusal.kind == rig.limit_kind, report
    assert not rig.tells_reset or report.refusal.resets_at == pytest.approx(RESETS_AT, abs=60)
    assert (report.input_tokens, report.output_tokens) == (1000, 50) and report.conversation
    assert not re.search(rig.low_effort, model.heard[-1]), "standard effort leaves the default alone"
    assert (elsewhere / "escaped").exists(), "agent.sandbox is off"


def test_a_failed_login_costs_nothing_and_says_how_to_sign_in(live, home, web, host, program):
    only_thought(home)
    life = live(agent__host=host, agent__executable=program)
    rig_of(host).model(web, [rig_of(host).failed_login])
    session = hold_session(life)
    assert (session.status, session.cost_usd) == ("skipped", 0) and "login" in session.reason, session
    assert host_named(host).sign_in and host_named(host).sign_in.rstrip(".") in refusals.remedy(host, "login")
