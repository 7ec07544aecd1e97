"""A session while it runs: what its steps share, and the record that each of them leaves."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

from mind.life import Life
from mind.session.outcomes import AgentRun, Outcome
from mind.session.programs import Programs
from mind.work import workspaces
from storage.errors import IntrusiveError
from storage.pause import read_pause
from storage.secrets.masking import mask_secrets
from storage.tables.sessions import SESSIONS, Cause, Session
from storage.tables.steps import STEPS, Result, Step
from storage.tables.work import Work


class Sitting:
    def __init__(self, life: Life, session: Session, programs: Programs) -> None:
        self.life, self.session, self.programs = life, session, programs
        self.project = life.config.project(session.project)
        self.outcome = Outcome("interrupted", "killed", "it was stopped before its last step")
        self.needs_set_up = False
        self.runs: list[AgentRun] = []
        # What is in the workspace, once that has been gathered. Its id comes when it is offered.
        self.work: Work | None = None
        self.diff = self.diff_at_start = ""
        self._steps: list[Step] = []

    @cached_property
    def workspace(self) -> workspaces.Workspace:
        return workspaces.of(self.life, self.session)

    @property
    def agent_seconds_left(self) -> float:
        return self.project.agent.timeout_seconds - sum(run.finished.seconds for run in self.runs)

    @property
    def usd_left(self) -> float:
        return (self.session.cap_usd or 0) - sum(run.report.cost_usd or 0 for run in self.runs)

    @property
    def has_work_to_check(self) -> bool:
        return bool(self.project.check and self.work and self.work.changes) and self.outcome.cause != "paused"

    def record(self, name: str, take: Callable[["Sitting", Step], None]) -> Step:
        """Takes one step. Its row is there before it begins, so that a kill leaves a trace."""
        with self.life.database.lease() as db:
            step = STEPS.insert(db, Step(STEPS.next_id(db), self.session.id, name, self.life.now()))
        self._steps.append(step)
        unless_it_says: Result = "interrupted"
        try:
            take(self, step)
            unless_it_says = "done"
        except (IntrusiveError, OSError) as error:
            step.result = "interrupted" if read_pause(self.life.home).reason else "failed"
            step.output = step.output or mask_secrets(str(error))
            raise
        finally:
            step.result = unless_it_says if step.result == "running" else step.result
            step.ended_at = self.life.now()
            self.save(step)
        return step

    def save(self, step: Step) -> None:
        """With the session, whose cost is that of its steps. One unknown cost makes the whole unknown."""
        session, costs = self.session, [taken.cost_usd for taken in self._steps]
        session.cost_usd = None if None in costs else sum(filter(None, costs), 0.0)
        for key in ("input_tokens", "output_tokens"):
            counts = [count for taken in self._steps if (count := getattr(taken, key)) is not None]
            setattr(session, key, sum(counts) if counts else None)
        with self.life.database.lease() as db:
            STEPS.save(db, step)
            SESSIONS.save(db, session)

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        """A step that cannot go on ends the sequence, and says why."""
        try:
            yield
        except (IntrusiveError, OSError) as error:
            if read_pause(self.life.home).reason:
                self.outcome = Outcome("interrupted", "paused", str(error))
            else:
                cause: Cause = "agent" if self._steps and self._steps[-1].role else "project"
                self.outcome = Outcome("failed", cause, str(error))
