"""Derives a session's outcome from the results of its steps."""

from mind.evidence.examining import Examination
from mind.evidence.preparing import SetUpError
from mind.session.agent_runs import AgentRun, Outcome
from mind.session.context import SessionContext
from mind.session.prompt import thought_of
from mind.session.results import Aborted, Built, Gathered, MeasuredAtStart, Prepared, Weighed
from mind.wording import listed
from storage.errors import IntrusiveError
from storage.tables.sessions import Cause, Status

DONE = Outcome("done")
_HAS_A_QUESTION = Outcome("nothing", None, "it has a question for you")
_KILLED = Outcome("interrupted", "killed", "the process that ran it was killed, or the machine went down")


def outcome_of(context: SessionContext) -> Outcome:
    """What the outcome is if no more steps are taken. A session that is recovered has no results."""
    results, outcome = context.results, _KILLED
    built, gathered = results.last(Built), results.current(Gathered)
    if built and gathered:
        outcome = _after_agent(built.run, gathered, thought_of(context.life, context.session).produces)
        if (examination := results.current(Examination)) and examination.evidence.check == "failed":
            outcome = _after_failed_check(outcome, context, built.run, examination)
        if (weighed := results.current(Weighed)) and weighed.attempt.result == "set-aside":
            outcome = Outcome("nothing", None, weighed.attempt.detail)
    elif (at_start := results.last(MeasuredAtStart)) and at_start.stop:
        outcome = Outcome("nothing", None, at_start.stop)
    if aborted := results.last(Aborted):
        was_prepared = results.last(Prepared) is not None
        outcome = _after_abort(aborted, was_prepared)._replace(unfinished=outcome.unfinished)
    return outcome


def _after_agent(run: AgentRun, gathered: Gathered, produces: str) -> Outcome:
    fault, question, approved = run.fault, gathered.work.question, run.instructions.approved_call
    if gathered.conflicts and question and not fault:
        return _HAS_A_QUESTION
    if gathered.conflicts and not (run.is_turned_away or (fault and fault.cause == "paused")):
        return Outcome("failed", "agent", f"it left conflict markers in {listed(gathered.conflicts)}")
    if gathered.has_progressed and run.limit_reached:
        reason = f"the work is unfinished, as it reached {run.limit_reached} with progress made"
        note = "Its session reached its limit before the agent said that it was done."
        return Outcome("done", "unfinished", reason, note)
    made_approved_call = approved and any(
        c.fingerprint == approved and c.verdict == "pass" for c in run.calls
    )
    has_delivered = gathered.has_progressed or made_approved_call
    if fault and run.is_turned_away and gathered.has_progressed:
        return fault._replace(unfinished=f"Its session was cut short: {fault.reason}.")
    if fault:
        return fault._replace(status="skipped") if run.is_turned_away and not has_delivered else fault
    wants_change = produces == "change" or approved
    if has_delivered if wants_change else run.report.message.strip():
        return DONE
    lack = "changed no file" if wants_change else "said nothing"
    if vetoes := sum(call.enforced for call in run.calls):
        return Outcome("blocked", None, f"the guard refused {vetoes} of its calls, and the agent {lack}")
    return _HAS_A_QUESTION if question else Outcome("nothing", None, f"the agent {lack}")


def _after_failed_check(
    outcome: Outcome, context: SessionContext, run: AgentRun, examination: Examination
) -> Outcome:
    if outcome.cause == "unfinished":
        status: Status = "timed-out" if run.finished.ending == "timed-out" else "interrupted"
        return outcome._replace(status=status, reason=f"{outcome.reason}, and does not pass the check yet")
    if outcome.status != "done":
        return outcome
    if full := context.full_quota:
        reason = f"it does not pass the check yet, and the repair waits: {full.reason}"
        note = "It does not pass the check, and no quota was left for a repair."
        return Outcome("interrupted", "unfinished", reason, note)
    checked = examination.after
    ending = "timed out" if checked.result == "timed-out" else f"failed (exit {checked.exit_code})"
    return Outcome("failed", "check", f"the check {ending}")


def _after_abort(aborted: Aborted, was_prepared: bool) -> Outcome:
    if not isinstance(aborted.error, IntrusiveError | OSError):
        return Outcome("interrupted", "killed", "it was stopped before its last step")
    if aborted.is_paused:
        return Outcome("interrupted", "paused", str(aborted.error))
    cause: Cause = "agent" if was_prepared and not isinstance(aborted.error, SetUpError) else "project"
    return Outcome("failed", cause, str(aborted.error))
