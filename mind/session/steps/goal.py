"""The steps that take a goal's number: before the agent starts, and on what it leaves."""

import statistics
from dataclasses import replace

from mind.evidence.measuring import Measure
from mind.evidence.readings import NoReadingError
from mind.session.context import SessionContext
from mind.session.results import CaughtUp, FindingsSent, MeasuredAtStart, Weighed
from mind.wording import listed, shortened
from mind.work.goals import number
from storage.secrets.masking import mask_secrets
from storage.tables import sessions
from storage.tables.goals import ATTEMPTS, GOALS, Goal, GoalAttempt, attempts_at
from storage.tables.steps import Step
from storage.tables.work import Work


def is_attempt(context: SessionContext) -> bool:
    """Whether the session's work stays only if it gains. A revision, a refresh or a mended conflict stays anyway."""
    previous, caught_up = context.previous, context.results.last(CaughtUp)
    is_upkeep = bool(context.session.purpose and previous and previous.changes)
    return bool(context.goal) and not is_upkeep and not (caught_up and caught_up.conflicts)


def _measure_of(context: SessionContext) -> tuple[Goal, Measure]:
    goal = context.goal
    assert goal, "only a goal is measured"
    base = str(context.session.base)
    return goal, Measure(context.checker, base, goal.measure, higher=goal.higher, unit=goal.unit)


def measure(context: SessionContext, step: Step) -> MeasuredAtStart:
    life, (goal, taken), start = context.life, _measure_of(context), context.workspace.tip()
    step.prompt = goal.measure
    try:
        if goal.is_met_by(now := taken.at(start)):  # One lucky run must not end it.
            now = statistics.median([now, taken.at(start), taken.at(start)])
    except NoReadingError as error:
        step.result, step.output = "failed", f"The measure {error}"
        return MeasuredAtStart(None, f"no agent was started, as the measure {error}")
    goal.unit = taken.unit
    step.output = said = number(now, goal.unit)
    with life.database.lease() as db:
        GOALS.update(db, goal, ["unit"])
        if goal.is_met_by(now):
            return MeasuredAtStart(now, f"no agent was started, as the goal is met: the number is {said}")
        ATTEMPTS.save(db, GoalAttempt(context.session.id, goal.id, life.now(), start, before=now))
    return MeasuredAtStart(now, instruments=sorted(taken.instruments.paths))


def weigh(context: SessionContext, step: Step) -> Weighed:
    """An attempt is held against its start, and anything else against the base."""
    life, session, (goal, taken) = context.life, context.session, _measure_of(context)
    work = context.results.work
    with life.database.lease() as db:
        begun = ATTEMPTS.get(db, session.id) if is_attempt(context) else None
        on_this_work = (
            {one.id for one in sessions.on_work(db, session.work)} if begun and session.work else ()
        )
        kept = [
            one
            for one in attempts_at(db, goal.id)
            if one.session in on_this_work and one.result != "set-aside"
        ]
    attempt = begun or GoalAttempt(session.id, goal.id, life.now(), str(session.base))
    attempt = replace(attempt, tip=work.tip, title=mask_secrets(attempt.title or work.title))
    edited = sorted(taken.instruments.as_they_were(work.tip))
    try:
        measured = taken.between(attempt.start, work.tip)
        attempt.before, attempt.after, attempt.detail = measured.before, measured.after, measured.detail
        step.output = f"From {number(measured.before, taken.unit)} to {number(measured.after, taken.unit)}."
        step.output += f" {measured.detail}." if measured.detail else ""
        objection = "" if measured.is_gain else "no gain"
        if objection and measured.detail:
            objection += f" beyond the noise: {measured.detail}"
        if objection and edited:
            objection += f", with {listed(edited)} as on the base"
        if objection and (silenced := sorted(taken.silencers_in(work.tip))):
            objection += f", without the new comments that silence a tool in {listed(silenced)}"
    except NoReadingError as error:
        attempt.after, step.output, objection = None, f"The measure {error}", f"the measure {error}"
    if begun and _has_blinded_a_check(context, work):
        objection = "with it, the check can no longer judge the work"
    attempt.result = "revised" if not begun else "set-aside" if objection else "kept"
    if attempt.result == "set-aside" or attempt.after is None:
        attempt.detail = objection
    step.prompt, step.result = goal.measure, "failed" if objection else "passed"
    # The round that answers the findings may be undone, so its numbers are stored when the session closes.
    if not context.results.last(FindingsSent):
        with life.database.lease() as db:
            ATTEMPTS.save(db, attempt)
    warning = (
        f"It changes {listed(edited)}, which the measure may use. Its numbers come from the base's version."
    )
    return Weighed(attempt, _finding(goal, attempt, kept), warning if edited else "")


def _has_blinded_a_check(context: SessionContext, work: Work) -> bool:
    checkers = context.checker.named()
    return any(
        check["result"] == "inconclusive" and not checkers[check["name"]].baseline(str(work.base)).doubt
        for check in work.evidence.checks
    )


def _finding(goal: Goal, attempt: GoalAttempt, kept: list[GoalAttempt]) -> str:
    """About the whole work, of which `kept` are the earlier attempts."""
    if attempt.after is None:
        return f"The goal's number is unknown, as {attempt.detail}"
    first = next(one.before for one in (*kept, attempt) if one.before is not None)
    met = ", which meets the goal" if goal.is_met_by(attempt.after) else ""
    numbers = f"from {number(first)} to {number(attempt.after, goal.unit)}"
    return f"The measure went {numbers}{met}: {shortened(goal.measure)}"
