"""A session's outcome, from evidence alone."""

import re
from dataclasses import dataclass

from storage.secrets.masking import masked_end, masked_start
from storage.tables.sessions import Status
from world.hosts.contract import Report
from world.processes import Finished

_RATE_LIMIT = (
    r"(?i)rate.?limit(?:ed|_error|s)?\b|too many requests|usage limit|hit your limit|overloaded_error"
)
_RATE_LIMIT += r"|resource.exhausted|(?:error|status|code|http)\W{0,3}429\b"
_TRY_LATER_EXIT = 75


@dataclass(frozen=True)
class Evidence:
    finished: Finished
    report: Report
    produces: str
    delivered_change: bool
    refusals: int


def hit_rate_limit(evidence: Evidence) -> bool:
    finished, report = evidence.finished, evidence.report
    if finished.ending != "exited" or not (finished.exit_code or report.error):
        return False
    # What the agent said plays no part: it may have been working on a rate limiter.
    complaint = f"{report.error} {finished.stderr[-1000:]}"
    return finished.exit_code == _TRY_LATER_EXIT or bool(re.search(_RATE_LIMIT, complaint))


def observe(evidence: Evidence) -> tuple[Status, str]:
    """The status and its reason, before the check has had its say."""
    finished, report = evidence.finished, evidence.report
    if finished.ending == "timed-out":
        return "timed-out", "the agent ran past agent.timeout_seconds, and was ended"
    if finished.ending == "stopped":
        return "interrupted", "it was ended by `pause`"
    if finished.ending == "flooded":
        return "failed", "the agent printed without end, and was ended"
    if hit_rate_limit(evidence):
        return "interrupted" if evidence.delivered_change else "skipped", "the host hit a rate limit"
    if finished.exit_code != 0 or report.error:
        causes = [
            f"exit {finished.exit_code}",
            masked_start(report.error, 500),
            masked_end(finished.stderr, 500),
        ]
        return "failed", ": ".join(filter(None, causes))
    if evidence.delivered_change if evidence.produces == "change" else report.message.strip():
        return "done", ""
    lack = "changed no file" if evidence.produces == "change" else "said nothing"
    if evidence.refusals:
        return "blocked", f"the guard refused {evidence.refusals} of its calls, and the agent {lack}"
    return "nothing", f"the agent {lack}"
