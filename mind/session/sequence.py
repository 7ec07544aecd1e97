"""A session from start to end. The flows, the simulation and the tests all run this."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Protocol, TypeVar

from mind.evidence.checking import MAX_RUNS
from mind.evidence.examining import Examination
from mind.life import Life
from mind.messages import deliver
from mind.session import admission, closing, reconsidering
from mind.session.challenger import is_wanted
from mind.session.choosing import Asked
from mind.session.context import SessionContext
from mind.session.outcomes import DONE, outcome_of
from mind.session.programs import Programs, RealPrograms
from mind.session.prompt import thought_of
from mind.session.results import (
    Aborted,
    CaughtUp,
    FindingsSent,
    Gathered,
    MeasuredAtStart,
    Prepared,
    RoundEnded,
    StepResult,
    Weighed,
)
from mind.session.steps.agent import build, reconsider, repair, second_opinion
from mind.session.steps.catching_up import catch_up
from mind.session.steps.checks import baseline, check, prove, set_up
from mind.session.steps.goal import is_attempt, measure, weigh
from mind.session.steps.probes import challenge, compare, comparisons_named, faults_named
from mind.session.steps.scouting import may_draw_a_lead, scout, survey
from mind.session.steps.workspace import gather, prepare
from mind.work.delivery import deliver_unasked
from storage.check_results import Checked
from storage.errors import IntrusiveError
from storage.pause import read_pause
from storage.settings.agent import Slot
from storage.tables.sessions import Session
from storage.tables.steps import Step

Returned = TypeVar("Returned")
StepFunction = Callable[[SessionContext, Step], StepResult]
# Each program that a step starts has its own limit. This is what a step may take beyond that.
OWN_SECONDS = 1800
# At most this many runs of a command or the set-up go into the comparisons, the challenges or a goal's number.
MAX_PROBE_RUNS = 100


class Take(Protocol):
    """Runs one step, which may take that long, and adds what it returns to the results."""

    def __call__(self, step: StepFunction, seconds: float = 0) -> None: ...


class Runner(Protocol):
    """Calls the action once. In a flow, it does so as a Prefect task with that name and timeout."""

    def __call__(self, name: str, seconds: float, action: Callable[[], Returned], /) -> Returned: ...


def take_steps(context: SessionContext, take: Take) -> None:
    results, project = context.results, context.project
    limit = project.timeout_seconds  # For each run of the set-up or the check.

    def attempt(agent_step: StepFunction) -> None:
        take(agent_step, context.limits_left.seconds)
        take(gather)
        gathered = results.require(Gathered)
        if results.last(FindingsSent) and gathered.work.tip == context.session.tip:
            # The author has changed nothing, so the checks, the proof and a goal's number stand.
            results.extend([*results.every(Examination)[-1:], *results.every(Weighed)[-1:]])
        elif gathered.changes and not gathered.conflicts and outcome_of(context).cause != "paused":
            if project.check:
                if _lacks_baseline(context):
                    take(baseline, MAX_RUNS * limit)
                take(check, MAX_RUNS * limit)
                if _should_repair(context):
                    return attempt(repair)
            if context.goal and outcome_of(context).status == "done":
                take(weigh, MAX_PROBE_RUNS * limit)
            if is_attempt(context) and outcome_of(context).status != "done":
                return None
            if (examination := results.current(Examination)) and examination.can_be_proved:
                take_more_evidence(prove, MAX_RUNS * limit)
        if not gathered.changes or outcome_of(context).status != "done":
            return None
        if gathered.work.base and any(comparisons_named(context, label) for label in ("same", "faster")):
            take_more_evidence(compare, MAX_PROBE_RUNS * limit)
        if (
            outcome_of(context) == DONE
            and not results.last(FindingsSent)
            and is_wanted(project, gathered.changes)
        ):
            take_more_evidence(second_opinion, context.limits_left.seconds + 2 * limit)
            _stop_if_paused(context)
        if faults_named(context):
            take_more_evidence(challenge, MAX_PROBE_RUNS * limit)
        return None

    def take_more_evidence(step: StepFunction, seconds: float) -> None:
        if not results.last(FindingsSent) and outcome_of(context).status != "skipped":
            reconsidering.store_version(context)
        take(step, seconds)

    take(prepare)
    if context.must_catch_up:
        take(catch_up)
    if any(isinstance(result, Prepared | CaughtUp) and result.needs_set_up for result in results):
        take(set_up, 2 * limit)
    if is_attempt(context):
        take(measure, MAX_RUNS * limit)
        if results.require(MeasuredAtStart).stop:
            return
    if _lacks_baseline(context) and thought_of(context.life, context.session).produces == "change":
        take(baseline, MAX_RUNS * limit)
    attempt(build)
    if request := reconsidering.request(context):
        reconsidering.store_version(context)
        results.append(FindingsSent(request))
        try:
            attempt(reconsider)
            problem = reconsidering.problem(context)
        except (IntrusiveError, OSError) as error:
            problem = str(error)
        results.append(RoundEnded(problem))
        if problem:
            _stop_if_paused(context)
    if context.session.lead and results.require(Gathered).changes:
        take(survey)


def _lacks_baseline(context: SessionContext) -> bool:
    return bool(context.project.check and context.session.base and not context.results.last(Checked))


def _should_repair(context: SessionContext) -> bool:
    failures = sum(result.evidence.check == "failed" for result in context.results.every(Examination))
    has_room = failures <= context.project.repairs and context.can_run_agent
    return outcome_of(context).cause == "check" and has_room and not context.results.last(FindingsSent)


def _stop_if_paused(context: SessionContext) -> None:
    """After a step whose failure the session otherwise outlives."""
    if read_pause(context.life.home).reason:
        raise IntrusiveError("it was ended by `pause`")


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
    asked: Asked | None = None,
) -> Session | None:
    """None if there is nothing of ours to run. Whatever happens to a session that starts, it is closed."""
    with admission.session_lock(life) as has_lock:
        if has_lock and may_draw_a_lead(life, slot, planned_at):
            limits = sum(MAX_RUNS * project.timeout_seconds for project in life.config.projects())
            run("scout", OWN_SECONDS + limits, lambda: scout(life, slot, planned_at))
        session = run(
            "admit", OWN_SECONDS, lambda: admission.admit(life, slot, planned_at, has_lock, flow_run, asked)
        )
        if session and session.status == "running":
            _run_and_close(SessionContext(life, session, programs or RealPrograms(life.home)), run)
    run("send-messages", OWN_SECONDS, lambda: deliver(life))
    return session


def _run_and_close(context: SessionContext, run: Runner) -> None:
    def take(step: StepFunction, seconds: float = 0) -> None:
        name = step.__name__.replace("_", "-")

        def action() -> Step:
            with context.log.recording(name) as row:
                context.results.append(step(context, row))
            return row

        run(name, seconds + OWN_SECONDS, action)

    try:
        take_steps(context, take)
    except (Exception, KeyboardInterrupt) as error:
        context.results.append(Aborted(error, context.log.last, bool(read_pause(context.life.home).reason)))
        if not isinstance(error, IntrusiveError | OSError):
            closing.finish(context)  # The process is going down, so Prefect is not asked to take part.
            raise
    except BaseException:
        # SIGTERM, which `down` also sends to every git that we start from now on. Recovery closes the session.
        context.log.save_last()
        raise
    work = run("close", OWN_SECONDS, lambda: closing.finish(context)).work
    if work and (context.project.deliver or (context.previous and context.previous.published)):
        # A failure is noted on the work, shown by `status`, and tried again each hour.
        with suppress(IntrusiveError):
            run("publish", OWN_SECONDS, lambda: deliver_unasked(context.life, work))
