"""A session's outcome, from evidence alone."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from storage.secrets.masking import masked_end, masked_start
from storage.tables.decisions import Decision
from storage.tables.sessions import Cause, Status
from storage.tables.steps import Result, Role
from world.hosts.contract import Report
from world.processes import Finished

_RATE_LIMIT = (
    r"(?i)rate.?limit(?:ed|_error|s)?\b|too many requests|usage limit|hit your limit|overloaded_error"
)
_RATE_LIMIT += r"|resource.exhausted|(?:error|status|code|http)\W{0,3}429\b"
_TRY_LATER_EXIT = 75


class Outcome(NamedTuple):
    status: Status
    cause: Cause | None = None
    reason: str = ""


@dataclass(frozen=True)
class AgentRun:
    role: Role
    finished: Finished
    report: Report
    # Its reply, masked.
    message: str
    calls: list[Decision]
    produces: str
    approved_call: str

    @property
    def hit_rate_limit(self) -> bool:
        finished, report = self.finished, self.report
        if finished.ending != "exited" or not (finished.exit_code or report.error):
            return False
        # What the agent said plays no part: it may have been working on a rate limiter.
        complaint = f"{report.error} {finished.stderr[-1000:]}"
        return finished.exit_code == _TRY_LATER_EXIT or bool(re.search(_RATE_LIMIT, complaint))

    @property
    def fault(self) -> Outcome | None:
        """How it ended, unless that was cleanly."""
        finished, report = self.finished, self.report
        if finished.ending == "timed-out":
            return Outcome("timed-out", "agent", "the agent ran past agent.timeout_seconds, and was ended")
        if finished.ending == "stopped":
            return Outcome("interrupted", "paused", "it was ended by `pause`")
        if finished.ending == "flooded":
            return Outcome("failed", "agent", "the agent printed without end, and was ended")
        if self.hit_rate_limit:
            return Outcome("interrupted", "rate-limited", "the host hit a rate limit")
        if finished.exit_code != 0 or report.error:
            causes = [
                f"exit {finished.exit_code}",
                masked_start(report.error, 500),
                masked_end(finished.stderr, 500),
            ]
            return Outcome("failed", "agent", ": ".join(filter(None, causes)))
        return None

    @property
    def limit_reached(self) -> str:
        return (
            "the time limit"
            if self.finished.ending == "timed-out"
            else "the cost cap" * self.report.reached_cap
        )

    @property
    def result(self) -> Result:
        status = self.fault.status if self.fault else "done"
        return status if status in ("done", "timed-out", "interrupted") else "failed"


def observe(run: AgentRun, *, changed: bool) -> Outcome:
    """Before the check has had its say."""
    made_approved_call = any(
        call.fingerprint == run.approved_call != "" and call.verdict == "pass" for call in run.calls
    )
    delivered, refusals = changed or made_approved_call, sum(call.enforced for call in run.calls)
    if changed and (limit := run.limit_reached):
        return Outcome(
            "done", "unfinished", f"it reached {limit} with progress made, so the work is unfinished"
        )
    if fault := run.fault:
        return fault._replace(status="skipped") if run.hit_rate_limit and not delivered else fault
    if delivered if run.produces == "change" else run.report.message.strip():
        return Outcome("done")
    lack = "changed no file" if run.produces == "change" else "said nothing"
    if refusals:
        return Outcome("blocked", None, f"the guard refused {refusals} of its calls, and the agent {lack}")
    return Outcome("nothing", None, f"the agent {lack}")
