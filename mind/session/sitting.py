"""A session while it runs: what its steps share, and the record that each of them leaves."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial

from mind.evidence.checking import Checker
from mind.evidence.examining import Examination
from mind.evidence.preparing import SetUpError
from mind.life import Life
from mind.limits import quota
from mind.limits.budget import SMALLEST_USEFUL_USD
from mind.session.caps import is_bound_by_tokens, tokens_of
from mind.session.opinion import Opinion
from mind.session.outcomes import AgentRun, Outcome
from mind.session.programs import Programs
from mind.session.prompt import thought_of
from mind.work import workspaces
from mind.work.lineage import trunk_of
from storage.check_results import Checked
from storage.errors import IntrusiveError
from storage.guard.mandates import Gate
from storage.pause import read_pause
from storage.secrets.masking import mask_secrets
from storage.settings.config import AgentSettings
from storage.tables.sessions import SESSIONS, Cause, Session
from storage.tables.steps import STEPS, Result, Role, Step
from storage.tables.work import WORK, Work
from world.hosts import host_named
from world.hosts.contract import Report
from world.workspaces.changes import FileChange


@dataclass(frozen=True)
class Brief:
    """What one run of an agent is told, and what it may do."""

    prompt: str
    gates: dict[str, Gate]
    granted: set[str]
    approved_call: str = ""
    resumes: tuple[Report, ...] = ()
    # Where it runs, and the top of that checkout, unless that is the session's own workspace.
    folder: str = ""
    root: str = ""


class Sitting:
    def __init__(self, life: Life, session: Session, programs: Programs) -> None:
        self.life, self.session, self.programs = life, session, programs
        self.project = life.config.project(session.project)
        self.outcome = Outcome("interrupted", "killed", "it was stopped before its last step")
        self.needs_set_up = False
        # What catching up with a moved base did, and the commit of this session that later changes join.
        self.is_caught_up, self.conflicts, self.own_commit = False, list[str](), ""
        self.baseline: Checked | None = None
        # Before the first run that may change the work, and before the latest.
        self.tip_at_start = self.tip_before_run = ""
        # What the reviewer should know of how the session began.
        self.notes: list[str] = []
        self.changes_at_start: list[FileChange] = []
        self.brief: Brief | None = None
        self.runs: list[AgentRun] = []
        self.repairs = 0
        self.slipped_the_guard = False
        # What is in the workspace, once that has been gathered. Its id comes when it is offered.
        self.work: Work | None = None
        self.changes: list[FileChange] = []
        self.checked: Checked | None = None
        self.examination: Examination | None = None
        self.opinions: list[Opinion] = []
        self._steps: list[Step] = []
        self._workspace: workspaces.Workspace | None = None
        self._as_saved = dict(vars(session))

    @cached_property
    def known(self) -> Work | None:
        """The waiting work that it goes on with, as that was before."""
        if not self.session.work:
            return None
        with self.life.database.lease() as db:
            return WORK.get(db, self.session.work)

    @property
    def must_catch_up(self) -> bool:
        return bool(self.known and self.known.project and (self.known.stale or self.known.published))

    @cached_property
    def checker(self) -> Checker:
        life, session = self.life, self.session
        accepted = trunk_of(life, session.project).accepted_part(session.base) if session.base else ""
        run = partial(self.programs.run_line, session)
        return Checker(life.home, self.project, accepted, str(session.id), run, life.timestamp)

    @property
    def gathered_work(self) -> Work:
        assert self.work, "this step comes after `gather`"
        return self.work

    def forget_evidence(self) -> None:
        """The agent is about to change the work, so nothing that is known of it holds any longer."""
        self.work = self.checked = self.examination = self.session.check_result = None

    @property
    def workspace(self) -> workspaces.Workspace:
        if self._workspace is None or getattr(self._workspace, "base", None) != self.session.base:
            self._workspace = workspaces.of(self.life, self.session)
        return self._workspace

    @property
    def agent_seconds_left(self) -> float:
        return self.project.agent.timeout_seconds - sum(run.finished.seconds for run in self.runs)

    @property
    def usd_left(self) -> float:
        if self.session.notional:
            return math.inf
        return (self.session.cap_usd or 0) - sum(run.report.cost_usd or 0 for run in self.runs)

    @property
    def tokens_left(self) -> int:
        used = sum(
            tokens_of(run.report)
            for run in self.runs
            if is_bound_by_tokens(self.life, host_named(self.agent_for(run.role).host), run.report)
        )
        return self.life.config.budget.session_tokens - used

    def agent_for(self, role: Role) -> AgentSettings:
        return self.project.reviewer if role == "opinion" else self.project.agent

    @property
    def can_run_agent(self) -> bool:
        smallest_usd = min(SMALLEST_USEFUL_USD, (self.session.cap_usd or 0) / 2)
        return self.agent_seconds_left >= 1 and self.usd_left >= smallest_usd and self.tokens_left > 0

    @property
    def full_quota(self) -> quota.Quota | None:
        """Of the host that does the work, by what this session's runs have read."""
        host = self.project.agent.host
        runs = (run for run in self.runs if self.agent_for(run.role).host == host)
        return quota.reached(
            quota.of_readings(self.life, host, (w for run in runs for w in run.report.quota))
        )

    @property
    def _last_run_step(self) -> Step | None:
        return next((step for step in reversed(self._steps) if step.host), None)

    @property
    def retry_at(self) -> datetime | None:
        """When a session that was turned away is worth holding again, unless that is up to the human."""
        if self.outcome.cause == "rate-limited" and self._last_run_step:
            return self._last_run_step.retry_at
        return self.full_quota.resets_at if self.outcome.cause == "quota" and self.full_quota else None

    def charge_for_refusal(self, *, changed: bool) -> None:
        """A refused run that reports no use has cost nothing, unless its calls or files show it at work."""
        run, step = self.runs[-1], self._last_run_step
        if step and run.report.refusal and not run.reports_use:
            step.cost_usd = None if changed or run.calls or run.report.used_tools else 0.0
            self.save(step)

    @property
    def needs_baseline(self) -> bool:
        """Before the agent, unless it is only to write a message and has changed nothing."""
        has_changes = self.changes or thought_of(self.life, self.session).produces == "change"
        return bool(self.project.check and self.session.base and has_changes and not self.baseline)

    @property
    def has_work_to_check(self) -> bool:
        return (
            bool(self.project.check and self.changes) and self.outcome.cause != "paused" and not self.unmended
        )

    @property
    def unmended(self) -> list[str]:
        """The files in which catching up left conflict markers that are still there."""
        was_stale = self.known and (self.known.stale or self.known.published)
        return [change.path for change in self.changes if was_stale and "\n+<<<<<<< " in change.diff]

    @property
    def should_repair(self) -> bool:
        return self.outcome.cause == "check" and self.repairs < self.project.repairs and self.can_run_agent

    @property
    def can_be_proved(self) -> bool:
        return bool(self.examination and self.examination.can_be_proved)

    @property
    def wants_opinion(self) -> bool:
        return self.project.second_opinion and bool(self.changes) and self.outcome == Outcome("done")

    @property
    def is_sent_back(self) -> bool:
        verdicts = [opinion.verdict for opinion in self.opinions]
        return verdicts == ["revise"] and self.can_run_agent and not self.full_quota

    def record(self, name: str, take: Callable[["Sitting", Step], None]) -> Step:
        """Takes one step. Its row is there before it begins, so that a kill leaves a trace."""
        with self.life.database.kept_open():
            self.save_last_step()
            with self.life.database.lease() as db:
                step = STEPS.insert(db, Step(STEPS.next_id(db), self.session.id, name, self.life.now()))
        self._steps.append(step)
        unless_it_says: Result = "interrupted"
        try:
            take(self, step)
            unless_it_says = "done"
        except (IntrusiveError, OSError) as error:
            step.result = "interrupted" if read_pause(self.life.home).reason else "failed"
            step.output = step.output or str(error)
            raise
        finally:
            step.result = unless_it_says if step.result == "running" else step.result
            step.ended_at = self.life.now()
            step.prompt, step.output = mask_secrets(step.prompt), mask_secrets(step.output)
        return step

    def save_last_step(self) -> None:
        """With the start of the next, or with the closing, since opening the database costs more than either."""
        if self._steps:
            self.save(self._steps[-1])

    def save(self, step: Step) -> None:
        """With the session, whose cost is that of its steps. One unknown cost makes the whole unknown."""
        session, costs = self.session, [taken.cost_usd for taken in self._steps]
        session.cost_usd = None if None in costs else sum(filter(None, costs), 0.0)
        for key in ("input_tokens", "output_tokens"):
            counts = [count for taken in self._steps if (count := getattr(taken, key)) is not None]
            setattr(session, key, sum(counts) if counts else None)
        with self.life.database.lease() as db:
            STEPS.save(db, step)
            if changed := [name for name, value in vars(session).items() if value != self._as_saved[name]]:
                SESSIONS.update(db, session, changed)
        self._as_saved = dict(vars(session))

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        """A step that cannot go on ends the sequence, and says why."""
        try:
            yield
        except (IntrusiveError, OSError) as error:
            if read_pause(self.life.home).reason:
                self.outcome = Outcome("interrupted", "paused", str(error))
            else:
                cause: Cause = "project" if isinstance(error, SetUpError) or len(self._steps) < 2 else "agent"
                self.outcome = Outcome("failed", cause, str(error))
