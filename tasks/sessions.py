"""The steps of a session. None is retried: a second try could start the agent twice."""

from datetime import datetime

from prefect import runtime, task
from prefect.cache_policies import NO_CACHE

from mind.life import Life
from mind.session import admission, dispatch
from storage.settings.config import Slot
from storage.tables.sessions import Session


@task(name="Draw a thought", cache_policy=NO_CACHE)
def admit_session(life: Life, slot: Slot, planned_at: datetime | None, has_turn: bool) -> Session | None:
    return admission.admit(life, slot, planned_at, has_turn, runtime.flow_run.id)


@task(name="Run the agent", task_run_name="Run the agent on {session.thought}", cache_policy=NO_CACHE)
def run_agent(life: Life, session: Session) -> Session:
    return dispatch.Run(life, session).perform()
