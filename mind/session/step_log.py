"""Writes a session's rows in `steps`, and keeps its total cost up to date."""

from collections.abc import Iterator
from contextlib import contextmanager

from mind.life import Life
from mind.session.agent_runs import AgentRun
from storage.errors import IntrusiveError
from storage.pause import read_pause
from storage.secrets.masking import mask_secrets
from storage.tables.sessions import SESSIONS, Session
from storage.tables.steps import STEPS, Result, Step


class StepLog:
    def __init__(self, life: Life, session: Session) -> None:
        self._life, self._session = life, session
        self._steps: list[Step] = []
        self._as_saved = dict(vars(session))

    @property
    def last(self) -> Step | None:
        return self._steps[-1] if self._steps else None

    @contextmanager
    def recording(self, name: str) -> Iterator[Step]:
        """Yields the step's row, which is stored first so that a kill leaves a trace."""
        life = self._life
        with life.database.kept_open():
            self.save_last()
            with life.database.lease() as db:
                step = STEPS.insert(db, Step(STEPS.next_id(db), self._session.id, name, life.now()))
        self._steps.append(step)
        default: Result = "interrupted"
        try:
            yield step
            default = "done"
        except (IntrusiveError, OSError) as error:
            step.result = "interrupted" if read_pause(life.home).reason else "failed"
            step.output = step.output or str(error)
            raise
        finally:
            step.result = default if step.result == "running" else step.result
            step.ended_at = life.now()
            step.prompt, step.output = mask_secrets(step.prompt), mask_secrets(step.output)

    def save_last(self) -> None:
        """Called when the next step starts or the session closes, which saves opening the database once more."""
        if self.last:
            self.save(self.last)

    def save(self, step: Step) -> None:
        """Saves the session too. If the cost of one step is unknown, so is the session's."""
        session, runs = self._session, [taken for taken in self._steps if taken.host]
        if runs:
            session.notional = all(run.notional for run in runs)
        costs = [taken.cost_usd for taken in self._steps if session.notional or not taken.notional]
        session.cost_usd = None if None in costs else sum(filter(None, costs), 0.0)
        for key in ("input_tokens", "output_tokens"):
            counts = [count for taken in self._steps if (count := getattr(taken, key)) is not None]
            setattr(session, key, sum(counts) if counts else None)
        with self._life.database.lease() as db:
            STEPS.save(db, step)
            if changed := [name for name, value in vars(session).items() if value != self._as_saved[name]]:
                SESSIONS.update(db, session, changed)
        self._as_saved = dict(vars(session))

    def charge_for_refusal(self, run: AgentRun, *, changed_files: bool) -> None:
        """A refused run that reports no use has cost nothing, unless its calls or files show it at work."""
        if run.report.refusal and not run.reports_use:
            run.step.cost_usd = None if changed_files or run.calls or run.report.used_tools else 0.0
            self.save(run.step)
