"""A session from start to end. The flows, the simulation and the tests all run this."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Protocol, TypeVar

from mind.evidence.checking import MAX_RUNS
from mind.life import Life
from mind.messages import deliver
from mind.session import admission, closing
from mind.session.programs import Programs, RealPrograms
from mind.session.sitting import Sitting
from mind.session.steps.agent import build, repair, second_opinion
from mind.session.steps.catching_up import catch_up
from mind.session.steps.checks import baseline, check, prove, set_up
from mind.session.steps.scouting import may_draw_a_lead, scout, survey
from mind.session.steps.workspace import gather, prepare
from mind.work.delivery import deliver_unasked
from storage.errors import IntrusiveError
from storage.settings.config import Slot
from storage.tables.sessions import Session
from storage.tables.steps import Step

Returned = TypeVar("Returned")
# Each program that a step starts has its own limit. This is what a step may take beyond that.
OWN_SECONDS = 1800


class Take(Protocol):
    def __call__(self, step: Callable[[Sitting, Step], None], seconds: float = 0) -> None: ...


class Runner(Protocol):
    """Calls the action once. In a flow, it does so as a Prefect task with that name and timeout."""

    def __call__(self, name: str, seconds: float, action: Callable[[], Returned], /) -> Returned: ...


def steps_of(sitting: Sitting, take: Take) -> None:
    limit = sitting.project.timeout_seconds  # For each run of the set-up or the check.

    def attempt(agent_step: Callable[[Sitting, Step], None]) -> None:
        take(agent_step, sitting.agent_seconds_left)
        take(gather)
        if sitting.has_work_to_check:
            if sitting.needs_baseline:
                take(baseline, MAX_RUNS * limit)
            take(check, MAX_RUNS * limit)
        if sitting.should_repair:
            return attempt(repair)
        if sitting.can_be_proved:
            take(prove, MAX_RUNS * limit)
        if sitting.wants_opinion:
            take(second_opinion, sitting.agent_seconds_left + 2 * limit)
        return None

    take(prepare)
    if sitting.must_catch_up:
        take(catch_up)
    if sitting.needs_set_up:
        take(set_up, 2 * limit)
    if sitting.needs_baseline:
        take(baseline, MAX_RUNS * limit)
    attempt(build)
    if sitting.is_sent_back:
        attempt(repair)
    if sitting.session.lead and sitting.changes:
        take(survey)


def directly(name: str, seconds: float, action: Callable[[], Returned]) -> Returned:
    return action()


def hold_session(
    life: Life,
    slot: Slot = "night",
    planned_at: datetime | None = None,
    *,
    run: Runner = directly,
    programs: Programs | None = None,
    flow_run: str | None = None,
) -> Session | None:
    """None if the planned time is not ours to run. Whatever happens to a session that starts, it is closed."""
    with admission.turn(life) as has_turn:
        if has_turn and may_draw_a_lead(life, slot, planned_at):
            limits = sum(MAX_RUNS * project.timeout_seconds for project in life.config.projects())
            run("scout", OWN_SECONDS + limits, lambda: scout(life, slot, planned_at))
        session = run(
            "admit", OWN_SECONDS, lambda: admission.admit(life, slot, planned_at, has_turn, flow_run)
        )
        if session and session.status == "running":
            _sit(Sitting(life, session, programs or RealPrograms(life.home)), run)
    run("send-messages", OWN_SECONDS, lambda: deliver(life))
    return session


def _sit(sitting: Sitting, run: Runner) -> None:
    def take(step: Callable[[Sitting, Step], None], seconds: float = 0) -> None:
        name = step.__name__.replace("_", "-")
        run(name, seconds + OWN_SECONDS, lambda: sitting.record(name, step))

    try:
        with sitting.noting_faults():
            steps_of(sitting, take)
    except (Exception, KeyboardInterrupt):
        closing.finish(sitting)  # The process is going down, so Prefect is not asked to take part.
        raise
    except BaseException:
        # SIGTERM, which `down` also sends to every git that we start from now on. Recovery closes the session.
        sitting.save_last_step()
        raise
    work = run("close", OWN_SECONDS, lambda: closing.finish(sitting)).work
    if work and (sitting.project.deliver or (sitting.known and sitting.known.published)):
        with suppress(
            IntrusiveError
        ):  # It is noted on the work, shown by `status`, and tried again each hour.
            run("publish", OWN_SECONDS, lambda: deliver_unasked(sitting.life, work))
