"""Whether each project can be worked in, and whether its check can judge the work."""

import os
from collections.abc import Iterator

from mind.health.checks import Check
from mind.life import Life
from mind.work.checking import NO_SANDBOX, ONLY_UNCONFINED, is_confined, known_result
from storage.db.database import Connection
from storage.settings.config import Project
from storage.tables.leads import NOT_RUN_YET, PROJECT, SURVEYS
from storage.tables.work import waiting_work
from world.git import GitError, head_of
from world.hosts import host_named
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
    checked = [project for project in worked_in if project.check]
    if any(project.sandbox and not is_confined(project) for project in checked):
        yield Check(
            "sandbox",
            "yellow",
            NO_SANDBOX,
            "install bubblewrap, or run `intrusive config set work.sandbox false`",
        )
    elif "sandbox" not in work.model_fields_set and not all(project.sandbox for project in checked):
        detail = "the check runs the agent's code unconfined, and can read your credentials"
        yield Check("sandbox", "yellow", detail, "run `intrusive config set work.sandbox true`")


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
    known = known_result(life, project, head)
    if known and known.passes_unconfined:
        return Check(part, "yellow", ONLY_UNCONFINED)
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
