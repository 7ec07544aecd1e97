"""The scripted agent. It stands in for the host's process and the check, and for nothing else in a session."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from random import Random

from mind.life import Life
from mind.session.dispatch import Run
from mind.session.prompt import thought_of
from mind.simulation.script import any_line, any_subject, script
from storage.tables.sessions import Session, Status
from world.hosts.contract import Report
from world.processes import Finished

HOST = "simulated"
_USUAL_USD = {"light": 0.12, "standard": 0.28, "heavy": 0.4}
# Of the sessions whose work would not be accepted, the shares that fail the check, or do nothing at all.
FAILS_CHECK, DOES_NOTHING = 0.1, 0.1
REMEMBERS = 0.05


class ScriptedRun(Run):
    def __init__(
        self, life: Life, session: Session, rng: Random, is_good: bool, spend: Callable[[timedelta], None]
    ) -> None:
        """`spend` lets the session's time pass."""
        super().__init__(life, session)
        self._rng, self._spend = rng, spend
        self._mishap = 1 if is_good else rng.random()

    def run_agent(self) -> tuple[Finished, Report]:
        session, rng, thought = self.session, self._rng, thought_of(self.life, self.session)
        lines, subject = script()[thought.kind], any_subject(rng)
        message = lines["says" if thought.produces == "change" else "asks"].format(subject=subject)
        message = message[0].upper() + message[1:]
        self.workspace.begin()
        if self._mishap < DOES_NOTHING:
            message = "I found nothing worth changing." if thought.produces == "change" else ""
        elif thought.produces == "change":
            path = Path(self.workspace.working_folder, lines["file"].format(subject=subject))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(lines["text"].format(subject=subject), encoding="utf-8")
            message += f"\nRemember: {any_line(rng, 'facts')}" if rng.random() < REMEMBERS else ""
        effort = rng.uniform(0.6, 1.4) * (1 if session.slot == "night" else 0.4)
        session.host, session.summary = HOST, message
        session.cost_usd = round(_USUAL_USD[thought.effort] * effort, 3)
        session.duration_seconds = min(round(400 * effort), self.life.config.agent.timeout_seconds)
        self._spend(timedelta(seconds=session.duration_seconds))
        return Finished("exited", 0, message, "", session.duration_seconds), Report(message)

    def check(self, status: Status) -> Status:
        if self._mishap < DOES_NOTHING + FAILS_CHECK:
            self.session.check_result, self.session.reason = "failed", "the check failed (exit 1)"
            self.session.check_output = "1 failed, 41 passed"
            return "failed"
        self.session.check_result, self.session.check_output = "passed", "42 passed"
        return status
