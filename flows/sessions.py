"""Pop-ins and the night workshop."""

from datetime import datetime

from filelock import Timeout
from prefect import flow, runtime
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from mind.life import Life
from mind.session.back_to_back import AGENDA_LOCK, AT_NIGHT, why_it_ends, work_through
from mind.session.choosing import Asked
from mind.session.sequence import hold_session
from mind.wording import counted
from storage.errors import IntrusiveError
from storage.home import Home
from storage.locks import lock
from storage.settings.agent import Slot
from storage.tables.sessions import Session, of_flow_run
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
def night_workshop(planned_at: datetime | None = None, agenda_only: bool = False) -> State[None]:
    """One night session. Without a planned time it is a new one, run now.

    At a planned time, whatever was asked for goes first, in a run for each session. `agenda_only` stops after those.
    """
    if planned_at or agenda_only:
        life = Life(Home.locate())
        try:
            turn = lock(
                life.home, AGENDA_LOCK, 1 if agenda_only else 60 * life.config.schedule.late_minutes
            ).acquire()
        except Timeout:
            return Completed(name="Skipped", message="Another run is working through the agenda.")
        with turn:
            held = list(work_through(life, AT_NIGHT, lambda: hold_asked(life, AT_NIGHT)))
        if agenda_only:
            ending = why_it_ends(life, AT_NIGHT) or "the last was turned away"
            return Completed(message=f"{counted(len(held), 'session')}, and then {ending}.")
    return _as_a_flow("night", planned_at)


@flow(name=SESSION_FLOWS["night"], flow_run_name=lambda: _run_name("night"))
def asked_session(item: int | None, is_scheduled: bool) -> State[None]:
    """One session of asked-for work."""
    return _as_a_flow("night", None, Asked(item, is_scheduled))


def hold_asked(life: Life, asked: Asked) -> Session | None:
    """In this process, since a new one takes seconds to load Prefect."""
    state = asked_session(asked.item, asked.is_scheduled, return_state=True)
    with life.database.lease() as db:
        session = of_flow_run(db, str(state.state_details.flow_run_id))
    if session is None and not state.is_completed():
        raise IntrusiveError(f"The flow did not finish. {state.message}")
    return session


def _as_a_flow(slot: Slot, planned_at: datetime | None, asked: Asked | None = None) -> State[None]:
    life = Life(Home.locate())
    session = hold_session(life, slot, planned_at, run=AsTasks(), flow_run=runtime.flow_run.id, asked=asked)
    if session is None:
        return Completed(name="Skipped", message="This was already dealt with, or has left the plan.")
    publish_session(session)
    state = Failed if session.is_failure or session.status == "interrupted" else Completed
    return state(name=session.status.capitalize(), message=f"Session {session.id}: {session.status}")
