"""What each step of a running session is given."""

import math
from functools import cached_property, partial
from typing import Literal

from mind.evidence.checking import Checker
from mind.life import Life
from mind.limits import budget, quota
from mind.limits.budget import SMALLEST_USEFUL_USD, Limits
from mind.session.caps import is_bound_by_tokens, tokens_of
from mind.session.programs import Programs
from mind.session.results import Results
from mind.session.step_log import StepLog
from mind.work import agenda, workspaces
from mind.work.lineage import trunk_of
from storage.tables.goals import GOALS, Goal
from storage.tables.sessions import Session
from storage.tables.work import WORK, Work
from world.hosts import host_named

# What the author's first run leaves for repairs and the challenger.
RESERVED_SHARE = 0.2


class SessionContext:
    def __init__(self, life: Life, session: Session, programs: Programs) -> None:
        self.life, self.session, self.programs = life, session, programs
        self.project = life.config.project(session.project)
        self.log, self.results = StepLog(life, session), Results()
        # The waiting work that the session goes on with, as it was at the start.
        self.previous: Work | None = None
        self.goal: Goal | None = None
        own_cap = None
        if session.work or session.agenda_item:
            with life.database.lease() as db:
                self.previous, self.goal = WORK.get(db, session.work), GOALS.get(db, session.agenda_item)
                own_cap = item.usd if (item := agenda.item_of(db, session)) else None
        self._usual_cap = budget.session_limits(life.config, is_pop_in=session.is_pop_in, usd=own_cap).usd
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
    def limits_left(self) -> Limits:
        """What its runs of an agent have left of the session's limits."""
        runs, cap = self.results.runs, self.session.cap_usd
        whole = budget.session_limits(
            self.life.config, is_pop_in=self.session.is_pop_in, usd=self._usual_cap if cap is None else cap
        )
        billed = sum(run.report.cost_usd or 0 for run in runs if not run.step.notional)
        unpriced = sum(
            tokens_of(run.report)
            for run in runs
            if is_bound_by_tokens(
                run.report,
                is_subscription=run.step.notional,
                has_cost_limit=host_named(str(run.step.host)).takes_cost_limit,
            )
        )
        seconds = whole.seconds - sum(run.finished.seconds for run in runs)
        return Limits(math.inf if cap is None else cap - billed, seconds, whole.tokens - unpriced)

    @property
    def author_limits(self) -> Limits:
        """For the first run. Where a repair or the challenger may follow, a part is kept for them."""
        left, project = self.limits_left, self.project
        may_follow = project.has_challenger or (project.check and project.repairs)
        share = 1 - RESERVED_SHARE if may_follow and not self.session.is_pop_in else 1
        return Limits(left.usd * share, left.seconds * share, round(left.tokens * share))

    def start_billing(self) -> None:
        """Gives a session that began on a subscription a cap, now that one of its runs is billed."""
        if self.session.cap_usd is None:
            with self.life.database.lease() as db:
                self.session.cap_usd = min(self._usual_cap, budget.dollars_left(self.life, db))

    @property
    def can_run_agent(self) -> bool:
        left, smallest_usd = self.limits_left, min(SMALLEST_USEFUL_USD, self._usual_cap / 2)
        return left.seconds >= 1 and left.usd >= smallest_usd and left.tokens > 0

    @property
    def full_quota(self) -> quota.Quota | None:
        """A quota of the working host that this session's runs have found used up."""
        host = self.project.agent.host
        readings = (
            window for run in self.results.runs if run.step.host == host for window in run.report.quota
        )
        return quota.reached(quota.of_readings(self.life, host, readings))
