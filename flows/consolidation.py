"""The nightly consolidation of memory, the clearing away of old records, and the backup."""

from prefect import flow

from mind.life import Life
from mind.memory.consolidation import STEPS
from storage.home import Home
from storage.locks import lock
from storage.tables.heartbeats import FLOW_FINISHES, FlowFinish
from tasks.memory import back_up, clear_away, consolidate_step
from tasks.runs import CONSOLIDATION_FLOW


@flow(name=CONSOLIDATION_FLOW, flow_run_name=lambda: f"Consolidation, {Life(Home.locate()).today():%a %d %b}")
def consolidation() -> dict[str, int]:
    """Merges, promotes, retires and archives memories, and learns procedures. It is safe to run twice or to kill."""
    life = Life(Home.locate())
    with lock(life.home, "consolidation"):
        try:
            counts = {name: count for step in STEPS for name, count in consolidate_step(life, step).items()}
            counts |= clear_away(life)
        finally:
            back_up(life)  # Last, since clearing away may be what makes room for it.
    with life.database.lease() as db:
        FLOW_FINISHES.save(db, FlowFinish(CONSOLIDATION_FLOW, life.now()))
    return counts
