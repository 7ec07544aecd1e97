"""Pop-ins and the night workshop."""

from datetime import datetime

from prefect import flow, runtime
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from mind.life import Life
from mind.session.sequence import hold_session
from storage.home import Home
from storage.settings.agent import Slot
from tasks.artifacts import publish_session
from tasks.runs import SESSION_FLOWS, session_run_name
from tasks.sessions import AsTasks


def _run_name(slot: Slot) -> str:
    life = Life(Home.locate())
    planned_at = runtime.flow_run.parameters.get("planned_at")
    return session_run_name(life, slot, datetime.fromisoformat(str(planned_at)) if planned_at else life.now())


@flow(name=SESSION_FLOWS["day"], flow_run_name=lambda: _run_name("day"))
def pop_in(planned_at: datetime | None = None) -> State[None]:
    """One daytime session. Without a planned time it is a new one, run now."""
    return _as_a_flow("day", planned_at)


@flow(name=SESSION_FLOWS["night"], flow_run_name=lambda: _run_name("night"))
def night_workshop(planned_at: datetime | None = None) -> State[None]:
    """One night session. Without a planned time it is a new one, run now."""
    return _as_a_flow("night", planned_at)


def _as_a_flow(slot: Slot, planned_at: datetime | None) -> State[None]:
    life = Life(Home.locate())
    session = hold_session(life, slot, planned_at, run=AsTasks(), flow_run=runtime.flow_run.id)
    if session is None:
        return Completed(name="Skipped", message="This time was already dealt with, or has left the plan.")
    publish_session(session)
    state = Failed if session.is_failure or session.status == "interrupted" else Completed
    return state(name=session.status.capitalize(), message=f"Session {session.id}: {session.status}")
