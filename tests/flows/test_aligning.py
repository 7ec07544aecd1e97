"""The scheduler, the ritual and the health flow each bring Prefect's runs in line with the plan."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from datetime import datetime
from threading import Event

import pytest

from mind.day import ritual
from mind.day.mood import Signs
from mind.life import Life
from storage.settings.services import PrefectSettings
from storage.tables.days import pending_plan
from tests.support.commands import Up
from tests.support.homes import configure, zone_where_it_is_noon
from world import prefect_server


@pytest.fixture
def served(home, tmp_path, monkeypatch):
    """A real server with the home's deployments, and nothing that would start their runs."""
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    from prefect import settings

    from flows.serve import deployments

    configure(home, schedule__timezone=zone_where_it_is_noon().key)
    with prefect_server.server_for_one_run(home, PrefectSettings()) as port:
        env = prefect_server.environment(home, port)
        wanted = (settings.PREFECT_API_URL, settings.PREFECT_API_AUTH_STRING)
        with settings.temporary_settings({setting: env[setting.name] for setting in wanted}):
            for deployment in deployments(Life(home)):
                deployment.apply()
            yield Up(home, None, port, None).api


def test_one_that_stalls_with_an_old_plan_takes_away_no_run_of_a_newer_one(home, served, monkeypatch):
    from tasks import runs

    life, has_stalled, may_go_on = Life(home), Event(), Event()
    create_run = runs._create_run

    def create_run_slowly_once(*arguments):
        if not has_stalled.is_set():
            has_stalled.set()
            may_go_on.wait(120)
        create_run(*arguments)

    monkeypatch.setattr(runs, "_create_run", create_run_slowly_once)
    with ThreadPoolExecutor() as pool:
        before_the_ritual = pool.submit(copy_context().run, runs.Aligner().align, life)
        assert has_stalled.wait(120)
        ritual.hold(life, Signs())
        after_the_ritual = pool.submit(copy_context().run, runs.align, life, runs.LOCAL_DEPLOYMENT)
        wait([after_the_ritual], timeout=5)
        may_go_on.set()
        before_the_ritual.result(), after_the_ritual.result()

    with life.database.lease() as db:
        planned = [entry.planned_at for entry in pending_plan(db)]
    scheduled = [run["parameters"]["planned_at"] for run in served("/flow_runs/filter") if run["parameters"]]
    assert len(planned) >= 5 and sorted(map(datetime.fromisoformat, scheduled)) == planned


def test_a_missing_deployment_is_named_and_the_sessions_are_still_scheduled(home, served):
    from prefect import get_client

    from tasks import runs

    with get_client(sync_client=True) as client:
        client.delete_deployment(client.read_deployment_by_name("scout/local").id)
    ritual.hold(life := Life(home), Signs())
    with pytest.raises(runs.NotDeployedError, match=r"scout/local\. Deploy this home again"):
        runs.align(life, runs.LOCAL_DEPLOYMENT)
    assert len([run for run in served("/flow_runs/filter") if run["parameters"]]) >= 5
