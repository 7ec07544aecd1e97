"""One run of an agent: what it was told, and how it ended."""

from dataclasses import dataclass
from typing import NamedTuple

from mind.limits import refusals
from mind.session.caps import Cap, tokens_of
from storage.guard.mandates import Gate
from storage.secrets.masking import masked_end, masked_start
from storage.tables.decisions import Decision
from storage.tables.sessions import TURNED_AWAY, Cause, Status
from storage.tables.steps import Step
from world.hosts.contract import Report
from world.processes import Finished


class Outcome(NamedTuple):
    status: Status
    cause: Cause | None = None
    reason: str = ""
    # What is left to do, for work whose agent did not get to say so.
    unfinished: str | None = None


@dataclass(frozen=True)
class Instructions:
    """What one run of an agent is told, and what it may do."""

    prompt: str
    gates: dict[str, Gate]
    granted: set[str]
    # The fingerprint of one call that the human has approved.
    approved_call: str = ""
    resumes: tuple[Report, ...] = ()
    # Where it runs, and the top of that checkout, unless that is the session's own workspace.
    folder: str = ""
    root: str = ""


@dataclass(frozen=True)
class AgentRun:
    # Its row, with its role, host, cost and masked reply.
    step: Step
    instructions: Instructions
    finished: Finished
    report: Report
    calls: list[Decision]
    # The workspace's commit when it began. Empty for a challenger.
    start_tip: str
    # It used tools, and the guard saw none of them.
    bypassed_guard: bool
    # The limit that ended it, or at which it stopped by itself.
    cap: Cap | None

    @property
    def is_turned_away(self) -> bool:
        return bool(self.fault and self.fault.cause in TURNED_AWAY)

    @property
    def reports_use(self) -> bool:
        return bool(self.report.cost_usd or tokens_of(self.report))

    @property
    def fault(self) -> Outcome | None:
        """None if it ended cleanly."""
        finished, report = self.finished, self.report
        if finished.ending == "stopped":
            return Outcome("interrupted", "paused", "it was ended by `pause`")
        if refusal := report.refusal:
            cause: Cause = "account" if refusal.kind in refusals.NEED_THE_HUMAN else "rate-limited"
            return Outcome("interrupted", cause, refusals.WORDS[refusal.kind])
        if finished.ending == "timed-out":
            return Outcome(
                "timed-out", "agent", "the agent ran past its share of agent.timeout_seconds, and was ended"
            )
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
