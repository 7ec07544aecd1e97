"""The morning ritual."""

from prefect import flow

from mind import ritual
from mind.life import Life
from mind.mood import Signs
from storage.home import Home
from tasks.artifacts import publish_ritual
from tasks.ritual import hold_ritual, read_signs
from tasks.runs import RITUAL_FLOW, schedule_runs


@flow(name=RITUAL_FLOW, flow_run_name=lambda: f"Ritual, {Life(Home.locate()).today():%a %d %b}")
def morning_ritual() -> None:
    """Draws the day's mood, and plans its pop-ins and night sessions. A second run changes neither."""
    life = Life(Home.locate())
    signs = read_signs(life) if ritual.is_due(life) else Signs()
    hold_ritual(life, signs)
    schedule_runs(life)
    publish_ritual(life)
