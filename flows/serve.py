"""The scheduler that `up` runs: serves the deployments, and keeps their runs in line with the plan."""

import asyncio
import logging
from typing import Any

import httpx
from prefect import Flow
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.types.entrypoint import EntrypointType

from flows.morning import morning_ritual
from flows.sessions import night_workshop, pop_in
from mind import alarms
from mind.life import Life
from mind.messages import deliver
from storage.errors import IntrusiveError
from storage.home import Home
from storage.locks import lock
from storage.stack import beat
from tasks.runs import LOCAL_DEPLOYMENT, align, crash_abandoned_runs, ritual_schedule

FLOWS: list[Flow[..., Any]] = [morning_ritual, pop_in, night_workshop]
ALIGN_EVERY_SECONDS = 20
PARALLEL_RUNS = 3


def deployments(life: Life) -> list[RunnerDeployment]:
    return [
        RunnerDeployment.from_flow(
            flow,
            name=LOCAL_DEPLOYMENT,
            schedules=[ritual_schedule(life.config.schedule)] if flow is morning_ritual else [],
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for flow in FLOWS
    ]


async def keep_aligned(home: Home) -> None:
    while True:
        try:
            await asyncio.to_thread(lambda: align(Life(home), LOCAL_DEPLOYMENT))
            beat(home)
            await asyncio.to_thread(lambda: deliver(Life(home)))
            await asyncio.to_thread(lambda: alarms.publish(Life(home)))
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
