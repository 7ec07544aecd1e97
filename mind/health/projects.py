"""Whether each project can be worked in, and whether its check can judge the work."""

import os
from collections.abc import Iterator

from mind.evidence.checking import can_run
from mind.evidence.known import known_doubt, known_result
from mind.health.checks import Check
from mind.life import Life
from storage.db.database import Connection
from storage.settings.work import Project
from storage.tables.leads import NOT_RUN_YET, PROJECT, SURVEYS
from storage.tables.work import waiting_work
from world.git import GitError, head_of
from world.hosts import host_named
from world.sandbox import backends
from world.workspaces.trunk import Trunk


def check_projects(life: Life) -> Iterator[Check]:
    work = life.config.work
    worked_in = [project for project in life.config.projects() if host_named(project.agent.host).starts_agent]
    for project in map(life.config.project, work.projects):
        if check := _check_project(life, project, is_worked_in=project in worked_in):
            yield check
    for override in work.overrides:
        if override.path not in work.projects and not os.path.isdir(override.path):
            detail = f"an entry names {override.path}, which is not there"
            yield Check(
                "work.overrides", "yellow", detail, f"mend its path in {life.home.config}, or take it out"
            )
    for host in map(
        host_named, sorted({project.agent.host for project in worked_in if project.agent.sandbox})
    ):
        if fault := host.sandbox_fault and host.sandbox_fault():
            yield Check("agent's sandbox", "red", f"{fault.cause}, so no session starts", fault.fix)
    checked = [project for project in worked_in if project.check or project.setup]
    if not all(map(can_run, checked)):
        detail = "nothing on this machine can confine a set-up or a check, so none is run"
        fix = "install bubblewrap, or run `intrusive config set work.sandbox false` to run the agent's code as you"
        yield Check("sandbox", "yellow", detail, fix)
    elif (
        any(project.sandbox for project in checked)
        and (backend := backends.available())
        and backends.LIMITS[backend]
    ):
        yield Check(
            "sandbox", "green", f"{backend.capitalize()} confines checks, but {backends.LIMITS[backend]}"
        )


def _check_project(life: Life, project: Project, *, is_worked_in: bool) -> Check | None:
    part = f"project {project.path}"
    try:
        trunk = Trunk(str(project.path), project.base)
        # A remote branch may simply not have been fetched yet.
        head = (
            trunk.commit_of(f"refs/remotes/{trunk.name}") or head_of(trunk.project)
            if trunk.remote
            else trunk.head()
        )
    except GitError as error:
        return Check(
            part, "red", str(error), f"mend it, or take it out of work.projects in {life.home.config}"
        )
    if is_worked_in and not project.check:
        return Check(
            part,
            "yellow",
            "it has no check, so work arrives untested",
            f"set work.check in {life.home.config} to what runs its tests",
        )
    known = known_result(life.home, project, head, life.timestamp())
    if doubt := known.doubt if known else known_doubt(life.home, project):
        cause, _, fix = doubt.partition(". ")
        return Check(part, "yellow", f"its work will be inconclusive. {cause}", fix)
    if known and not known.passed:
        with life.database.lease() as db:
            fixes = [
                w.id
                for w in waiting_work(db)
                if (w.project, w.base, w.check) == (project.path, head, "passed")
            ]
        return Check(
            part,
            "yellow",
            f"its check fails on {head[:10]}, where new work starts",
            f"accept work {fixes[0]}, with which it passes"
            if fixes
            else "mend that, or put it on the agenda",
        )
    return None


def check_surveys(life: Life, db: Connection) -> Iterator[Check]:
    """A source that the scout cannot read would otherwise pass for one with nothing in it."""
    for survey in filter(None, (SURVEYS.get(db, path) for path in life.config.work.projects)):
        # A project that cannot be read at all has a light of its own.
        unread = [
            f"{name}: {why}" for name, why in survey.unread.items() if name != PROJECT and why != NOT_RUN_YET
        ]
        if unread:
            detail = f"the scout could not read {'; '.join(unread)}"
            yield Check(
                f"leads in {survey.project}",
                "yellow",
                detail,
                "mend that, then run `intrusive leads --refresh`",
            )
