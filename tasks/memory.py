"""The steps of consolidation."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from mind.life import Life
from mind.memory.consolidation import STEPS
from mind.runtime import retention
from storage.db import backups


@task(name="Consolidate", task_run_name="{step}", cache_policy=NO_CACHE, retries=2, retry_delay_seconds=10)
def consolidate_step(life: Life, step: str) -> dict[str, int]:
    return STEPS[step](life)


@task(name="Clear away old records", cache_policy=NO_CACHE, retries=2, retry_delay_seconds=10)
def clear_away(life: Life) -> dict[str, int]:
    return retention.clear_away(life)


@task(name="Back up the database", cache_policy=NO_CACHE, retries=1, retry_delay_seconds=10)
def back_up(life: Life) -> str:
    return str(backups.back_up(life.database, life.now()))
