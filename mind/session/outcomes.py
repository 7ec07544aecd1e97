"""A session's outcome, from evidence alone."""

from dataclasses import dataclass
from typing import NamedTuple

from mind.limits import refusals
from mind.session.caps import Cap, tokens_of
from storage.secrets.masking import masked_end, masked_start
from storage.tables.decisions import Decision
from storage.tables.sessions import TURNED_AWAY, Cause, Status
from storage.tables.steps import Result, Role
from world.hosts.contract import Report
from world.processes import Finished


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
    # What ended it, or at which it stopped by itself.
    cap: Cap | None = None

    @property
    def is_turned_away(self) -> bool:
        return bool(self.fault and self.fault.cause in TURNED_AWAY)

    @property
    def reports_use(self) -> bool:
        return bool(self.report.cost_usd or tokens_of(self.report))

    @property
    def fault(self) -> Outcome | None:
        """How it ended, unless that was cleanly."""
        finished, report = self.finished, self.report
        if finished.ending == "stopped":
            return Outcome("interrupted", "paused", "it was ended by `pause`")
        if refusal := report.refusal:
            cause: Cause = "account" if refusal.kind in refusals.NEED_THE_HUMAN else "rate-limited"
            return Outcome("interrupted", cause, refusals.WORDS[refusal.kind])
        if finished.ending == "timed-out":
            return Outcome("timed-out", "agent", "the agent ran past agent.timeout_seconds, and was ended")
        if finished.ending == "flooded":
            return Outcome("failed", "agent", "the agent printed without end, and was ended")
        if self.cap and finished.ending == "capped":
            reason = f"it reached {self.cap.words}, and was ended"
            if self.cap.kind == "cost":
                return Outcome("failed", "agent", reason)
            return Outcome("interrupted", "quota" if self.cap.kind == "quota" else "budget", reason)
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
        if self.report.refusal:
            return ""
        return "the time limit" if self.finished.ending == "timed-out" else self.cap.words if self.cap else ""

    @property
    def result(self) -> Result:
        status = self.fault.status if self.fault else "done"
        return status if status in ("done", "timed-out", "interrupted") else "failed"


def observe(run: AgentRun, *, changed: bool) -> Outcome:
    """Before the check has had its say."""
    made_approved_call = any(
        call.fingerprint == run.approved_call != "" and call.verdict == "pass" for call in run.calls
    )
    delivered, vetoes = changed or made_approved_call, sum(call.enforced for call in run.calls)
    if changed and (limit := run.limit_reached):
        return Outcome(
            "done", "unfinished", f"the work is unfinished, as it reached {limit} with progress made"
        )
    if fault := run.fault:
        return fault._replace(status="skipped") if run.is_turned_away and not delivered else fault
    if delivered if run.produces == "change" else run.report.message.strip():
        return Outcome("done")
    lack = "changed no file" if run.produces == "change" else "said nothing"
    if vetoes:
        return Outcome("blocked", None, f"the guard refused {vetoes} of its calls, and the agent {lack}")
    return Outcome("nothing", None, f"the agent {lack}")
