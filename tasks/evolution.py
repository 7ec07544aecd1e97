"""The step of evolution. It loads polars only when it runs, because the scheduler imports every flow."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from mind.life import Life
from mind.reports.evolution import CycleView, cycle_view


@task(name="Learn from outcomes", cache_policy=NO_CACHE, retries=2, retry_delay_seconds=5)
def evolve(life: Life) -> CycleView:
    from mind.evolution import cycle

    return cycle_view(life, cycle.evolve(life))


def evolve_if_overdue(life: Life) -> None:
    """A failure here must not cost the day its ritual. `status` reports an evolution that has not run."""
    from mind.evolution import cycle

    if cycle.is_overdue(life):
        evolve(life, return_state=True)
