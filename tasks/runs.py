"""Brings Prefect's scheduled runs in line with the plan in DuckDB."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, timedelta
from typing import Any
from uuid import UUID

from prefect import get_client, runtime, task
from prefect.cache_policies import NO_CACHE
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.events.worker import EventsWorker
from prefect.exceptions import ObjectNotFound
from prefect.logging.handlers import APILogWorker
from prefect.states import Crashed, Scheduled

from mind.calendar import ONE_DAY
from mind.day import ritual
from mind.life import Life
from mind.runtime import upkeep
from mind.session import back_to_back
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.settings.agent import ScheduleSettings, Slot
from storage.tables import sessions
from storage.tables.days import Planned
from storage.tables.heartbeats import CONSOLIDATION, EVOLUTION

LOCAL_DEPLOYMENT = "local"
RITUAL_FLOW = "morning-ritual"
CONSOLIDATION_FLOW, EVOLUTION_FLOW = CONSOLIDATION, EVOLUTION
HEALTH_FLOW, SCOUT_FLOW = "health", "scout"
SESSION_FLOWS: dict[Slot, str] = {"day": "pop-in", "night": "night-workshop"}
RETRY_EVERY_SECONDS = 60
FULL_ALIGN_EVERY_SECONDS = 120
_UNFINISHED = [StateType.SCHEDULED, StateType.PENDING, StateType.RUNNING]


def cron_schedules(schedule: ScheduleSettings) -> dict[str, CronSchedule]:
    """By flow."""
    night = datetime.combine(date(2000, 1, 2), schedule.night_start)
    times = {
        RITUAL_FLOW: schedule.morning,
        SCOUT_FLOW: (night - timedelta(minutes=45)).time(),
        CONSOLIDATION_FLOW: (night - timedelta(minutes=15)).time(),
        EVOLUTION_FLOW: (night - timedelta(minutes=10)).time(),
    }
    crons = {flow: f"{at.minute} {at.hour} * * *" for flow, at in times.items()} | {HEALTH_FLOW: "41 * * * *"}
    return {flow: CronSchedule(cron=cron, timezone=schedule.timezone) for flow, cron in crons.items()}


def session_run_name(life: Life, slot: Slot, moment: datetime) -> str:
    return f"{'Pop-in' if slot == 'day' else 'Night session'}, {life.local(moment):%a %d %b %H:%M}"


class NotDeployedError(IntrusiveError):
    pass


@task(name="Schedule the day's runs", cache_policy=NO_CACHE, retries=3, retry_delay_seconds=3)
def schedule_runs(life: Life) -> None:
    # With no deployments yet, the plan waits for `up`.
    with suppress(NotDeployedError):
        align(life, runtime.deployment.name or LOCAL_DEPLOYMENT)


class Aligner:
    """For the scheduler. While nothing is due and the plan stands, it mostly just sees that Prefect answers."""

    def __init__(self) -> None:
        self._last: object = None

    def align(self, life: Life) -> None:
        with _plan_to_follow(life) as pending:
            state = (pending, life.config.schedule, life.now().timestamp() // FULL_ALIGN_EVERY_SECONDS)
            is_session_due = any(entry.planned_at <= life.now() for entry in pending)
            if state != self._last or is_session_due or ritual.is_due(life) or back_to_back.is_due(life):
                _follow(life, LOCAL_DEPLOYMENT, pending)
                self._last = state
                return
        with get_client(sync_client=True) as client:
            client.hello()


def align(life: Life, deployment_name: str) -> None:
    with _plan_to_follow(life) as pending:
        _follow(life, deployment_name, pending)


@contextmanager
def _plan_to_follow(life: Life) -> Iterator[list[Planned]]:
    """One process at a time. One that Prefect kept waiting would otherwise delete the runs of a newer plan."""
    with lock(life.home, "align"):
        yield upkeep.settle(life)


def _follow(life: Life, deployment_name: str, pending: list[Planned]) -> None:
    with get_client(sync_client=True) as client:
        _start_ritual_if_due(life, client, _deployment(client, RITUAL_FLOW, deployment_name))
        for slot, flow_name in SESSION_FLOWS.items():
            deployment = _deployment(client, flow_name, deployment_name)
            if slot == "night":
                _start_agenda_if_due(life, client, deployment)
            missing = {planned.planned_at for planned in pending if planned.slot == slot}
            for run in _runs(client, deployment, _UNFINISHED):
                if not run.parameters.get("planned_at"):
                    continue  # It is for the agenda, or someone started it from Prefect's UI.
                planned_at = datetime.fromisoformat(run.parameters["planned_at"])
                if planned_at in missing:
                    missing.remove(planned_at)
                # One that is due may be starting this moment. It will find that it has nothing to do.
                elif (
                    run.state_type == StateType.SCHEDULED
                    and abs(planned_at - life.now()).total_seconds() > 60
                ):
                    with suppress(ObjectNotFound):
                        client.delete_flow_run(run.id)
            for moment in sorted(missing):
                name = session_run_name(life, slot, moment)
                _create_run(life, client, deployment, name, moment, {"planned_at": moment.isoformat()})
        for flow_name, wanted in cron_schedules(life.config.schedule).items():
            _align_cron(client, _deployment(client, flow_name, deployment_name), wanted)
        _crash_runs_of_killed_sessions(life, client)


def _deployment(client: SyncPrefectClient, flow_name: str, name: str) -> DeploymentResponse:
    try:
        return client.read_deployment_by_name(f"{flow_name}/{name}")
    except ObjectNotFound:
        raise NotDeployedError(
            f"Prefect has no deployment {flow_name}/{name}. Deploy this home again."
        ) from None


def _align_cron(client: SyncPrefectClient, deployment: DeploymentResponse, wanted: CronSchedule) -> None:
    if [entry.schedule for entry in deployment.schedules] != [wanted]:
        for entry in deployment.schedules:
            client.delete_deployment_schedule(deployment.id, entry.id)
        client.create_deployment_schedules(deployment.id, [DeploymentScheduleCreate(schedule=wanted)])


def _start_ritual_if_due(life: Life, client: SyncPrefectClient, deployment: DeploymentResponse) -> None:
    if ritual.is_due(life):
        starts = (run.expected_start_time for run in _runs(client, deployment, _UNFINISHED))
        if not any(start and start <= life.now() for start in starts):
            _create_run(life, client, deployment, f"Ritual, {life.today():%a %d %b}", life.now(), {})


def _start_agenda_if_due(life: Life, client: SyncPrefectClient, deployment: DeploymentResponse) -> None:
    if back_to_back.is_due(life):
        starting = _runs(client, deployment, [StateType.SCHEDULED, StateType.PENDING])
        if not any(run.parameters.get("agenda_only") for run in starting):
            name = f"Agenda, {life.local(life.now()):%a %d %b %H:%M}"
            _create_run(life, client, deployment, name, life.now(), {"agenda_only": True})


def _crash_runs_of_killed_sessions(life: Life, client: SyncPrefectClient) -> None:
    """A runner reports only on the run that it started, and not on the runs inside that."""
    with life.database.lease() as db:
        recent = sessions.since_day(db, life.today() - ONE_DAY)
    if killed := [session.flow_run for session in recent if session.cause == "killed" and session.flow_run]:
        of_those = filters.FlowRunFilter(id=filters.FlowRunFilterId(any_=[*map(UUID, killed)]))
        for run in client.read_flow_runs(flow_run_filter=of_those):
            if run.state_type == StateType.RUNNING:
                client.set_flow_run_state(run.id, Crashed(message="Its process was killed."), force=True)


def _create_run(
    life: Life,
    client: SyncPrefectClient,
    deployment: DeploymentResponse,
    name: str,
    moment: datetime,
    parameters: dict[str, Any],
) -> None:
    # The key merges a request with its retries, and spaces out the tries of a run that crashes.
    key = f"{deployment.id} {name} {parameters} {life.now().timestamp() // RETRY_EVERY_SECONDS}"
    client.create_flow_run_from_deployment(
        deployment.id,
        name=name,
        parameters=parameters,
        state=Scheduled(scheduled_time=moment),
        idempotency_key=key,
    )


def _runs(
    client: SyncPrefectClient, deployment: DeploymentResponse, states: list[StateType]
) -> list[FlowRun]:
    return client.read_flow_runs(
        deployment_filter=filters.DeploymentFilter(id=filters.DeploymentFilterId(any_=[deployment.id])),
        flow_run_filter=filters.FlowRunFilter(
            state=filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=states))
        ),
    )


def crash_abandoned_runs() -> None:
    """For a scheduler that is starting: whatever its predecessor had begun died with it."""
    with get_client(sync_client=True) as client:
        for deployment in client.read_deployments():
            for run in _runs(client, deployment, [StateType.PENDING, StateType.RUNNING]):
                client.set_flow_run_state(run.id, Crashed(message="The scheduler stopped."), force=True)


def flush_reports() -> None:
    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)
