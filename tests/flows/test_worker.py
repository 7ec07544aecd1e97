"""prefect.yaml on a server that `up` did not start, with real workers."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

import pytest

from mind.life import Life
from storage.errors import IntrusiveError
from storage.home import Home
from storage.settings.services import PrefectSettings
from storage.tables.days import PLAN, Planned, pending_plan
from storage.tables.sessions import SESSIONS
from tests.support.commands import Up, intrusive_json, wait_until
from tests.support.homes import configure, only_thought, python_agent, zone_where_it_is_noon
from world import prefect_server
from world.processes import Tree, python_module, tree_tag

PREFECT_YAML = Path(__file__).parents[2] / "prefect.yaml"


class SharedServer:
    def __init__(self, folder, home, port):
        self.folder, self.api = folder, Up(home, None, port, None).api
        # Its INTRUSIVE_HOME is no agent's, so a run that took the worker's home would show.
        self.env = prefect_server.environment(home, port) | {"PREFECT_WORKER_QUERY_SECONDS": "2"}
        self.env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        shutil.copy(PREFECT_YAML, folder)

    def deploy(self, home, name):
        env = self.env | {"INTRUSIVE_HOME": home.root, "INTRUSIVE_AGENT": name, "INTRUSIVE_POOL": name}
        return self.prefect("--no-prompt", "deploy", "--all", env=env)

    def prefect(self, *arguments, env=None):
        argv = python_module("prefect", *arguments)
        return subprocess.run(
            argv,
            env=env or self.env,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    @contextmanager
    def worker(self, home, pool):
        argv = python_module("prefect", "worker", "start", "--pool", pool)
        with (self.folder / f"{pool}.log").open("wb") as log:
            tree = Tree(argv, tag=tree_tag(home, "worker"), cwd=str(self.folder), env=self.env, stdout=log)
        try:
            yield
        finally:
            tree.end()

    def runs(self, flow, name):
        wanted = {"flows": {"name": {"any_": [flow]}}, "deployments": {"name": {"any_": [name]}}}
        return self.api("/flow_runs/filter", wanted)

    def start(self, flow, name):
        wanted = {"flows": {"name": {"any_": [flow]}}, "deployments": {"name": {"any_": [name]}}}
        [deployment] = self.api("/deployments/filter", wanted)
        self.api(f"/deployments/{deployment['id']}/create_flow_run", {"state": {"type": "SCHEDULED"}})


def home_at_noon(root):
    """With no pop-in of its own for hours. Its agent says its name, and the home that it was started for."""
    home, zone = Home(root), zone_where_it_is_noon().key
    only_thought(home, "message")
    agent = python_agent(f"import os; print({root.name!r}, os.environ['INTRUSIVE_HOME'])")
    configure(home, schedule__timezone=zone, **agent)
    others = ["hyperfocus", "curious", "social", "chaotic", "philosophical", "restless", "determined"]
    disabled = "".join(f"[{mood}]\nenabled = false\n" for mood in others)
    Path(home.moods).write_text(f'{disabled}[cozy]\npop_ins = {{ count = [1, 1], hours = "18:00-20:00" }}\n')
    return home


def plan_a_pop_in_now(home):
    life = Life(home)
    with life.database.lease() as db:
        return PLAN.save(db, Planned(life.now(), life.today(), "day")).planned_at


def checks_of(home):
    return intrusive_json("status", env={"INTRUSIVE_HOME": home.root})["checks"]


@pytest.mark.release
def test_two_homes_share_a_server_and_each_worker_runs_the_flows_of_its_own(tmp_path):
    homes = {name: home_at_noon(tmp_path / "my agents" / name) for name in ("ember", "moss")}
    elsewhere = Home(tmp_path / "server")
    with ExitStack() as running:
        port = running.enter_context(prefect_server.server_for_one_run(elsewhere, PrefectSettings()))
        server = SharedServer(tmp_path, elsewhere, port)
        for name, home in homes.items():
            for done in (
                server.prefect("work-pool", "create", "--type", "process", name),
                server.deploy(home, name),
            ):
                assert done.returncode == 0, done.stdout
        refused = server.deploy(homes["moss"], "ember")
        assert refused.returncode != 0 and "belongs to another home" in " ".join(refused.stdout.split())

        planned = {name: plan_a_pop_in_now(home) for name, home in homes.items()}
        for name, home in homes.items():
            running.enter_context(server.worker(home, name))
            server.start("health", name)

        def has_reached(state, flow, name):
            states = [run["state_name"] for run in server.runs(flow, name)]
            assert not {"Failed", "Crashed"} & set(states), (tmp_path / f"{name}.log").read_text()
            return state in states

        for name, home in homes.items():
            for state, flow in [("Completed", "health"), ("Completed", "morning-ritual"), ("Done", "pop-in")]:
                wait_until(lambda state=state, flow=flow, name=name: has_reached(state, flow, name), 240)
            with Life(home).database.lease() as db:
                [session], plan = SESSIONS.select(db, ""), pending_plan(db)
            assert (session.planned_at, session.summary) == (planned[name], f"{name} {home.root}")
            nights = [entry.planned_at for entry in plan if entry.slot == "night"]
            waiting = [run["parameters"]["planned_at"] for run in server.runs("night-workshop", name)]
            assert nights and sorted(map(datetime.fromisoformat, waiting)) == nights
            [scheduler] = (check for check in checks_of(home) if check["part"] == "scheduler")
            assert (scheduler["light"], scheduler["detail"]) == ("green", "a Prefect worker runs the flows")
    assert not os.path.exists(elsewhere.config)


@pytest.fixture
def steps(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    from tasks import deploying

    return deploying


@pytest.mark.parametrize(
    ("variable", "value", "complaint"),
    [
        ("INTRUSIVE_HOME", "", "INTRUSIVE_HOME is not set"),
        ("INTRUSIVE_HOME", "~/mistyped", "mistyped is not a home"),
        ("INTRUSIVE_AGENT", "", "INTRUSIVE_AGENT is not set"),
        ("INTRUSIVE_AGENT", "local", "the name that `up` uses"),
    ],
)
def test_a_deployment_that_names_no_home_or_no_agent_is_refused(
    steps, home, monkeypatch, variable, value, complaint
):
    configure(home)
    monkeypatch.setenv("INTRUSIVE_AGENT", "ember")
    monkeypatch.setenv(variable, value)
    with pytest.raises(IntrusiveError, match=complaint):
        steps.claim_name()


def test_a_worker_runs_only_in_the_home_that_was_deployed(steps, home, tmp_path, monkeypatch):
    with pytest.raises(IntrusiveError, match="does not have the home"):
        steps.enter_home(home.root, "deployed")
    assert not os.path.exists(home.root)
    configure(home)
    Path(home.path("home-id")).write_text("at the same path on another machine")
    with pytest.raises(IntrusiveError, match="does not have the home"):
        steps.enter_home(home.root, "deployed")
    Path(home.path("home-id")).write_text("deployed")
    monkeypatch.setenv("INTRUSIVE_HOME", str(tmp_path / "other"))
    with pytest.raises(IntrusiveError, match=r"leads to .*other"):
        steps.enter_home(home.root, "deployed")
