"""The morning ritual."""

from prefect import flow

from mind.day import ritual
from mind.day.mood import Signs
from mind.life import Life
from storage.home import Home
from tasks.artifacts import publish_brief, publish_ritual
from tasks.evolution import evolve_if_overdue
from tasks.health import sync_waiting_work
from tasks.messages import deliver_messages, write_brief
from tasks.ritual import clear_rejected_work, hold_ritual, look_over_waiting_work, read_signs
from tasks.runs import RITUAL_FLOW, schedule_runs


@flow(name=RITUAL_FLOW, flow_run_name=lambda: f"Ritual, {Life(Home.locate()).today():%a %d %b}")
def morning_ritual() -> None:
    """Draws the day's mood, plans its sessions and sends the brief. A second run repeats none of that."""
    life = Life(Home.locate())
    signs = read_signs(life) if ritual.is_due(life) else Signs()
    evolve_if_overdue(life)
    hold_ritual(life, signs)
    # Neither may cost the morning its brief.
    sync_waiting_work(life, return_state=True)
    look_over_waiting_work(life, return_state=True)
    brief = write_brief(life)
    deliver_messages(life)
    schedule_runs(life)
    publish_ritual(life)
    publish_brief(brief)
    clear_rejected_work(life)
