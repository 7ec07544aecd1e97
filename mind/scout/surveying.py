"""Surveys a project at its base. It asks no language model, and changes nothing in the project."""

from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Literal

from filelock import Timeout

from mind.life import Life
from mind.scout import ledger, runs, sources
from mind.work.lineage import trunk_of
from storage.check_results import Checked
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.pause import read_pause
from storage.secrets.masking import mask_secrets
from storage.settings.work import Project
from storage.sightings import LeadKind, key_for
from storage.tables import leads
from storage.tables.leads import BASE, CHECK, FILES, NOT_RUN_YET, PROJECT, RERUNS, SURVEYS, Survey
from world.git import GitError
from world.scout.tree import Tree

# How far it goes for the check: it takes a known result, runs it if there is none, or runs it again and again.
Depth = Literal["glance", "look", "thorough"]
# More are needed before a test that was flaky is believed to be steady.
RUNS, RUNS_AFTER_A_FLAKE = 2, 5
FRESH_FOR = timedelta(hours=6)
_FROM_THE_CHECK = {"failing-check", "warning", "uncovered", "finding"}


def survey(life: Life, path: str, depth: Depth = "thorough") -> Survey:
    with lock(life.home, "survey"):
        return _survey(life, life.config.project(path), depth)


def before_the_night(life: Life, path: str) -> Survey:
    """The nightly survey. While the home is paused, it runs none of the project's code."""
    return survey(life, path, "glance" if read_pause(life.home).reason else "thorough")


def freshen(life: Life, kinds: set[LeadKind], *, is_in_a_hurry: bool) -> None:
    """Surveys the projects that have changed since their last survey. In a hurry it runs no check."""
    depth: Depth = "glance" if is_in_a_hurry or kinds.isdisjoint(_FROM_THE_CHECK) else "look"
    with suppress(Timeout), lock(life.home, "survey", 0 if is_in_a_hurry else -1):
        for project in map(life.config.project, life.config.work.projects):
            if not _is_fresh(life, project):
                _survey(life, project, depth)


def _digest(project: Project) -> str:
    return key_for(project.model_dump_json(exclude={"agent"}))


def _is_fresh(life: Life, project: Project) -> bool:
    with life.database.lease() as db:
        last = SURVEYS.get(db, project.path)
    if last is None or last.settings != _digest(project) or abs(life.now() - last.at) > FRESH_FOR:
        return False
    with suppress(GitError):
        return last.unread.get(CHECK) != NOT_RUN_YET and last.commit == trunk_of(life, project.path).head()
    return False


def _survey(life: Life, project: Project, depth: Depth) -> Survey:
    path, readings, trunk = str(project.path), sources.Readings(), trunk_of(life, project.path)
    result = Survey(path, life.now(), "", _digest(project), readings.unread)
    try:
        trunk.fetch()
    except GitError as error:
        readings.unread[BASE] = mask_secrets(f"it could not be fetched, so it may be out of date: {error}")
    try:
        result.commit = trunk.head()
        tree = Tree(path, result.commit)
        result.targets = tree.targets()
    except GitError as error:
        result.unread = {PROJECT: mask_secrets(str(error))}
        with life.database.lease() as db:
            return SURVEYS.save(db, result)
    readings.read(FILES, partial(sources.in_files, tree))
    checked = _read_check(life, project, result.commit, depth, readings) if project.check else None
    sources.read_configured(readings, project, tree, result.commit, checked.reports if checked else {})
    if CHECK in readings.unread:
        # It may be the check that writes them.
        for source in map(sources.report_source, project.reports):
            readings.unread.pop(source, None)
    ledger.enter(life, result, tree, readings.seen, unchanged={RERUNS} if project.check else set())
    return result


def _read_check(
    life: Life, project: Project, commit: str, depth: Depth, readings: sources.Readings
) -> Checked | None:
    with life.database.lease() as db:
        flaky = {lead.key for lead in leads.present_in(db, str(project.path)) if lead.source == RERUNS}
    done = earlier = runs.known_runs(life, project, commit)
    try:
        if depth == "thorough":
            done = runs.run_check(life, project, commit, RUNS_AFTER_A_FLAKE if flaky else RUNS)
        elif depth == "look" and not earlier:
            done = runs.run_check(life, project, commit, 1)
    except (IntrusiveError, OSError) as error:
        readings.unread[CHECK] = mask_secrets(str(error))
        return None
    if not done:
        readings.unread[CHECK] = NOT_RUN_YET
        return None
    if depth == "thorough" and len(done) > 1:
        readings.read(RERUNS, partial(runs.in_reruns, done, earlier))
        flaky = {sighting.key for sighting in readings.seen[RERUNS]}
    readings.read(CHECK, partial(runs.in_check, project, done, flaky))
    return done[0]
