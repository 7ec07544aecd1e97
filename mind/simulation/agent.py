"""The scripted agent. It stands in for the host's process and the check, and for nothing else in a session."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from random import Random

from mind.life import Life
from mind.session.prompt import thought_of
from mind.simulation.human import Human
from mind.simulation.script import any_line, any_subject, script
from storage.tables.sessions import Session
from world.hosts.contract import Assignment, Launch, Report
from world.processes import Finished

HOST = "simulated"
_USUAL_USD = {"light": 0.12, "standard": 0.28, "heavy": 0.4}
# Of the sessions whose work would not be accepted, the shares that fail the check, or do nothing at all.
FAILS_CHECK, DOES_NOTHING = 0.1, 0.1
REMEMBERS = 0.05


class ScriptedPrograms:
    def __init__(
        self, life: Life, human: Human, rng: Random, spend: Callable[[Session, timedelta], None]
    ) -> None:
        """`spend` lets the session's time pass."""
        self._life, self._human, self._rng, self._spend = life, human, rng, spend
        self._roll = 1.0

    def launch(self, assignment: Assignment) -> Launch:
        return Launch([])

    def run_agent(
        self, session: Session, assignment: Assignment, launch: Launch, should_end: Callable[[Report], bool]
    ) -> tuple[Finished, Report]:
        rng, thought = self._rng, thought_of(self._life, session)
        self._roll = 1 if self._human.will_like(session) else rng.random()
        lines, subject = script()[thought.kind], any_subject(rng)
        # One of the user's own thoughts says what a built-in thought of its kind would.
        said = (
            script()["says"].get(session.thought) or lines["says" if thought.produces == "change" else "asks"]
        )
        message = said.format(subject=subject)
        message = message[0].upper() + message[1:]
        if self._roll < DOES_NOTHING:
            message = "I found nothing worth changing." if thought.produces == "change" else ""
        elif thought.produces == "change":
            path = Path(assignment.folder, lines["file"].format(subject=subject))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(lines["text"].format(subject=subject), encoding="utf-8")
            message += f"\nRemember: {any_line(rng, 'facts')}" if rng.random() < REMEMBERS else ""
        effort = rng.uniform(0.6, 1.4) * (1 if session.slot == "night" else 0.4)
        seconds = min(round(400 * effort), assignment.agent.timeout_seconds)
        self._spend(session, timedelta(seconds=seconds))
        report = Report(message, cost_usd=round(_USUAL_USD[thought.effort] * effort, 3))
        return Finished("exited", 0, message, "", seconds), report

    def run_line(
        self, session: Session, argv: Sequence[str], folder: str, env: Mapping[str, str], seconds: float
    ) -> Finished:
        fails = self._roll < DOES_NOTHING + FAILS_CHECK
        return Finished("exited", int(fails), "1 failed, 41 passed" if fails else "42 passed", "", 0)
