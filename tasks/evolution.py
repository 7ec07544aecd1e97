"""The step of evolution."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from mind.evolution import cycle
from mind.life import Life


@task(name="Learn from outcomes", cache_policy=NO_CACHE, retries=2, retry_delay_seconds=5)
def evolve(life: Life) -> cycle.Cycle:
    return cycle.evolve(life)


def evolve_if_overdue(life: Life) -> None:
    """A failure here must not cost the day its ritual. `status` reports an evolution that has not run."""
    if cycle.is_overdue(life):
        evolve(life, return_state=True)
