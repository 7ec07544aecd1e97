"""The steps of the health check."""

from prefect import get_run_logger, runtime, task
from prefect.cache_policies import NO_CACHE

from mind.health.checks import Check
from mind.life import Life
from mind.memory import context
from mind.runtime import guard_feedback, pulse
from mind.work import syncing
from storage.stack import beat
from tasks.runs import LOCAL_DEPLOYMENT, align


@task(name="Stand in for the scheduler", cache_policy=NO_CACHE, retries=2, retry_delay_seconds=5)
def stand_in_for_scheduler(life: Life) -> None:
    """A home that a worker serves has no scheduler of its own, so this run is its heartbeat."""
    if (deployment := runtime.deployment.name) not in (None, LOCAL_DEPLOYMENT):
        align(life, deployment)
        beat(life.home, life.now(), by_worker=True)
        guard_feedback.publish(life)
        context.publish(life)


@task(name="Check every part", cache_policy=NO_CACHE, retries=1, retry_delay_seconds=5)
def check_health(life: Life) -> list[Check]:
    return pulse.record_heartbeat(life)


@task(name="Award achievements", cache_policy=NO_CACHE, retries=1, retry_delay_seconds=5)
def award_achievements(life: Life) -> None:
    from mind.runtime.awarding import award  # With polars, which the scheduler does without.

    award(life)


@task(name="Read back what became of waiting work", cache_policy=NO_CACHE)
def sync_waiting_work(life: Life) -> None:
    synced = syncing.sync(life)
    for line in (*synced.news, *synced.problems):
        get_run_logger().info("%s", line)
