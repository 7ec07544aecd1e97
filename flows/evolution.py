"""The nightly evolution."""

from prefect import flow

from mind.life import Life
from mind.reports.evolution import CycleView
from storage.home import Home
from tasks.artifacts import publish_cycle
from tasks.evolution import evolve
from tasks.runs import EVOLUTION_FLOW


@flow(name=EVOLUTION_FLOW, flow_run_name=lambda: f"Evolution, {Life(Home.locate()).today():%a %d %b}")
def evolution() -> CycleView:
    """Learns which thoughts, moods and hours pay off. With no new evidence, a second run changes nothing."""
    life = Life(Home.locate())
    cycle = evolve(life)
    publish_cycle(cycle)
    return cycle
