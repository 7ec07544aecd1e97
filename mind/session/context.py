"""What each step of a running session is given."""

import math
from functools import cached_property, partial
from typing import Literal

from mind.evidence.checking import Checker
from mind.life import Life
from mind.limits import quota
from mind.limits.budget import SMALLEST_USEFUL_USD
from mind.session.caps import is_bound_by_tokens, tokens_of
from mind.session.programs import Programs
from mind.session.results import Results
from mind.session.step_log import StepLog
from mind.work import workspaces
from mind.work.lineage import trunk_of
from storage.tables.goals import GOALS, Goal
from storage.tables.sessions import Session
from storage.tables.work import WORK, Work
from world.hosts import host_named


class SessionContext:
    def __init__(self, life: Life, session: Session, programs: Programs) -> None:
        self.life, self.session, self.programs = life, session, programs
        self.project = life.config.project(session.project)
        self.log, self.results = StepLog(life, session), Results()
        # The waiting work that the session goes on with, as it was at the start.
        self.previous: Work | None = None
        if session.work:
            with life.database.lease() as db:
                self.previous = WORK.get(db, session.work)
        self.goal: Goal | None = None
        if session.agenda_item:
            with life.database.lease() as db:
                self.goal = GOALS.get(db, session.agenda_item)
        self._workspace: workspaces.Workspace | None = None

    @property
    def must_catch_up(self) -> bool:
        """Its base has moved, or others may have pushed to its branch."""
        work = self.previous
        return bool(work and work.project and (work.stale or work.published))

    @cached_property
    def checker(self) -> Checker:
        life, session = self.life, self.session
        accepted = trunk_of(life, session.project).accepted_part(session.base) if session.base else ""
        run = partial(self.programs.run_line, session)
        return Checker(life.home, self.project, accepted, str(session.id), run, life.timestamp)

    @property
    def workspace(self) -> workspaces.Workspace:
        if self._workspace is None or getattr(self._workspace, "base", None) != self.session.base:
            self._workspace = workspaces.of(self.life, self.session)
        return self._workspace

    def scratch(self, owner: Literal["author", "challenger"]) -> str:
        return workspaces.scratch_folder(self.life.home, self.workspace.folder, owner)

    @property
    def agent_seconds_left(self) -> float:
        return self.project.agent.timeout_seconds - sum(run.finished.seconds for run in self.results.runs)

    @property
    def usd_left(self) -> float:
        if self.session.notional:
            return math.inf
        return (self.session.cap_usd or 0) - sum(run.report.cost_usd or 0 for run in self.results.runs)

    @property
    def tokens_left(self) -> int:
        used = sum(
            tokens_of(run.report)
            for run in self.results.runs
            if is_bound_by_tokens(self.life, host_named(str(run.step.host)), run.report)
        )
        return self.life.config.budget.session_tokens - used

    @property
    def can_run_agent(self) -> bool:
        smallest_usd = min(SMALLEST_USEFUL_USD, (self.session.cap_usd or 0) / 2)
        return self.agent_seconds_left >= 1 and self.usd_left >= smallest_usd and self.tokens_left > 0

    @property
    def full_quota(self) -> quota.Quota | None:
        """A quota of the working host that this session's runs have found used up."""
        host = self.project.agent.host
        readings = (
            window for run in self.results.runs if run.step.host == host for window in run.report.quota
        )
        return quota.reached(quota.of_readings(self.life, host, readings))
