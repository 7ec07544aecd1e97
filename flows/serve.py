"""The scheduler that `up` runs: serves the deployments, and keeps their runs in line with the plan."""

import asyncio
import logging
from typing import Any

import httpx
from prefect import Flow
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.types.entrypoint import EntrypointType

from flows.consolidation import consolidation
from flows.evolution import evolution
from flows.health import health
from flows.morning import morning_ritual
from flows.scout import scout
from flows.sessions import night_workshop, pop_in
from mind.health import incidents
from mind.health.machine import unreadable_settings
from mind.life import Life
from mind.memory import context
from mind.messages import deliver
from mind.runtime import guard_feedback, outage, pulse
from storage.errors import BadFileError, IntrusiveError
from storage.home import Home
from storage.locks import lock
from storage.stack import beat
from tasks.runs import LOCAL_DEPLOYMENT, Aligner, crash_abandoned_runs, cron_schedules

FLOWS: list[Flow[..., Any]] = [
    morning_ritual,
    pop_in,
    night_workshop,
    scout,
    consolidation,
    evolution,
    health,
]
ALIGN_EVERY_SECONDS = 20
PARALLEL_RUNS = 3


def deployments(life: Life) -> list[RunnerDeployment]:
    crons = cron_schedules(life.config.schedule)
    return [
        RunnerDeployment.from_flow(
            flow,
            name=LOCAL_DEPLOYMENT,
            schedules=[crons[flow.name]] if flow.name in crons else [],
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for flow in FLOWS
    ]


def tend(last_good: Life, aligner: Aligner) -> Life:
    """With a broken file no session can run, so the human is told through the settings that last worked."""
    try:
        life = Life(last_good.home)
        life.read_catalog()
    except BadFileError as error:
        with outage.reported(last_good), last_good.database.lease() as db:
            incidents.follow(last_good, db, [unreadable_settings(error)])
        deliver(last_good)
        return last_good
    with outage.reported(life):
        try:
            aligner.align(life)
            beat(life.home, life.now())
        finally:
            # Also when Prefect does not answer, so that the missing beat is reported.
            pulse.record_heartbeat(life)
        deliver(life)
        if guard_feedback.is_stale(life):
            guard_feedback.publish(life)
        context.publish(life)
    return life


async def keep_aligned(home: Home) -> None:
    life, aligner = Life(home), Aligner()
    while True:
        try:
            life = await asyncio.to_thread(tend, life, aligner)
        except (IntrusiveError, httpx.HTTPError) as error:
            logging.getLogger("prefect.scheduler").error("The plan could not be brought in line: %s", error)
        await asyncio.sleep(ALIGN_EVERY_SECONDS)


async def serve(home: Home) -> None:
    runner = Runner("intrusive-thoughts", limit=PARALLEL_RUNS, pause_on_shutdown=False)
    for deployment in deployments(Life(home)):
        await runner.aadd_deployment(deployment)
    await asyncio.to_thread(crash_abandoned_runs)
    jobs = [asyncio.create_task(runner.start()), asyncio.create_task(keep_aligned(home))]
    # Either one ending ends the process, and `up` starts a new one.
    finished, _ = await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
    finished.pop().result()


if __name__ == "__main__":
    with lock(Home.locate(), "scheduler"):
        asyncio.run(serve(Home.locate()))
