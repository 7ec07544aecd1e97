"""Pop-ins and the night workshop."""

from datetime import datetime

from prefect import flow, runtime
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from mind.life import Life
from mind.session import admission
from storage.home import Home
from storage.settings.config import Slot
from tasks.artifacts import publish_session
from tasks.messages import deliver_messages
from tasks.runs import SESSION_FLOWS, session_run_name
from tasks.sessions import admit_session, run_agent


def _run_name(slot: Slot) -> str:
    life = Life(Home.locate())
    planned_at = runtime.flow_run.parameters.get("planned_at")
    return session_run_name(life, slot, datetime.fromisoformat(str(planned_at)) if planned_at else life.now())


@flow(name=SESSION_FLOWS["day"], flow_run_name=lambda: _run_name("day"))
def pop_in(planned_at: datetime | None = None) -> State[None]:
    """One daytime session. Without a planned time it is a new one, run now."""
    return _hold_session("day", planned_at)


@flow(name=SESSION_FLOWS["night"], flow_run_name=lambda: _run_name("night"))
def night_workshop(planned_at: datetime | None = None) -> State[None]:
    """One night session. Without a planned time it is a new one, run now."""
    return _hold_session("night", planned_at)


def _hold_session(slot: Slot, planned_at: datetime | None) -> State[None]:
    with admission.turn(Life(Home.locate())) as has_turn:
        life = Life(Home.locate())  # The settings may have changed during the wait.
        session = admit_session(life, slot, planned_at, has_turn)
        if session is None:
            return Completed(
                name="Skipped", message="This time was already dealt with, or has left the plan."
            )
        if session.status == "running":
            session = run_agent(life, session)
    deliver_messages(life)
    publish_session(session)
    state = Failed if session.status in ("failed", "timed-out", "interrupted") else Completed
    return state(name=session.status.capitalize(), message=f"Session {session.id}: {session.status}")
