"""Runs each step of a session as a Prefect task. None is retried: a second try could start the agent twice."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from prefect import allow_failure, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from mind.session.sequence import Returned
from mind.wording import cost_of
from storage.errors import IntrusiveError
from storage.secrets.masking import mask_secrets
from storage.tables.sessions import Session
from storage.tables.steps import Step

# Is told the name of each step as it starts, for someone who waits at a terminal.
on_step: ContextVar[Callable[[str], None]] = ContextVar("on_step", default=lambda name: None)


class AsTasks:
    """Each task waits for the one before it, which is what draws the session as a graph."""

    def __init__(self) -> None:
        self._last: State[Any] | None = None

    def __call__(self, name: str, seconds: float, action: Callable[[], Returned]) -> Returned:
        on_step.get()(name)
        returned: list[Returned] = []
        faults: list[Exception] = []

        @task(name=name, task_run_name=name, timeout_seconds=seconds, cache_policy=NO_CACHE)
        def step() -> State[Any]:
            try:
                returned.append(action())
            except Exception as error:
                faults.append(error)
                if isinstance(error, TimeoutError) or not isinstance(error, IntrusiveError | OSError):
                    raise
                # Foreseen, so Prefect is given the cause and no traceback.
                get_run_logger().error("%s", mask_secrets(str(error)))
                return Failed(message=mask_secrets(str(error)))
            return _state_after(returned[0])

        self._last = step(return_state=True, wait_for=[allow_failure(self._last)] if self._last else None)
        if returned:
            return returned[0]
        if self._last.name == "TimedOut":
            raise IntrusiveError(f"the step {name} did not finish within {seconds:.0f} s")
        raise faults[0]


def _state_after(returned: object) -> State[Any]:
    log = get_run_logger()
    if isinstance(returned, Session):
        log.info(
            "Session %s, on %s, is %s. %s", returned.id, returned.thought, returned.status, returned.reason
        )
    if not isinstance(returned, Step):
        return Completed()
    cost = f", on {returned.host}, {cost_of(returned)}" if returned.host else ""
    log.info("%s%s.\n%s", returned.result.capitalize(), cost, returned.output)
    return (Completed if returned.result in ("done", "passed") else Failed)(name=returned.result.capitalize())
