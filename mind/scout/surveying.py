"""Surveys a project at its base. It asks no language model, and changes nothing in the project."""

from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Literal

from filelock import Timeout

from mind.day.leads import projects_on_the_agenda, standings
from mind.evidence.checking import Checker
from mind.life import Life
from mind.scout import ledger, runs, sources, tool_runs, untested
from mind.work.lineage import trunk_of
from storage.check_results import Checked
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.pause import read_pause
from storage.secrets.masking import mask_secrets
from storage.settings.work import Project
from storage.sightings import LeadKind, Sighting, key_for
from storage.tables.leads import (
    BASE,
    CHECK,
    FILES,
    MUTANTS,
    NOT_RUN_YET,
    PROJECT,
    RERUNS,
    SET_UP,
    SURVEYS,
    Survey,
)
from world.git import GitError
from world.scout.tree import Tree

# A glance runs nothing. A look runs the check if its result is not known, and whatever confirms a lead on the agenda.
# A thorough survey repeats the check, runs the tools, and searches for mutants.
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
    """Surveys the projects that have a lead on the agenda, and, in a hurry only at a glance, those that changed."""
    depth: Depth = "glance" if is_in_a_hurry or kinds.isdisjoint(_FROM_THE_CHECK) else "look"
    with suppress(Timeout), lock(life.home, "survey", 0 if is_in_a_hurry else -1):
        with life.database.lease() as db:
            asked_about = projects_on_the_agenda(life, db)
        for project in map(life.config.project, life.config.work.projects):
            if project.path in asked_about:
                _survey(life, project, "look")
            elif not _is_fresh(life, project):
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
        result.targets = tree.targets
    except GitError as error:
        result.unread = {PROJECT: mask_secrets(str(error))}
        with life.database.lease() as db:
            return SURVEYS.save(db, result)
    readings.read(FILES, partial(sources.in_files, tree))
    tools = tool_runs.suited_to(project, tree)
    with runs.checker_at(life, project, result.commit) as checker:
        checked = _Runs(life, checker, tree, depth, readings).read(tools)
    sources.read_configured(life, readings, project, tree, result.commit, checked.reports if checked else {})
    reports = [*map(sources.report_source, project.reports)]
    if CHECK in readings.unread:
        # It may be the check that writes them.
        for source in reports:
            readings.unread.pop(source, None)
    unchanged = {*tools, *reports, *([RERUNS] if project.check else [])}
    ledger.enter(life, result, tree, readings.seen, unchanged)
    return result


class _Runs:
    """The part of a survey that runs the project's commands."""

    def __init__(
        self, life: Life, checker: Checker, tree: Tree, depth: Depth, readings: sources.Readings
    ) -> None:
        self._life, self._checker, self._tree, self._depth, self._readings = (
            life,
            checker,
            tree,
            depth,
            readings,
        )
        with life.database.lease() as db:
            self._standings = standings(life, db, tree.project)
        # The leads that are looked at anew. A session should not wait for more than it is about.
        self._doubted = [
            lead
            for lead, state, _ in self._standings
            if depth == "thorough" or (depth == "look" and state == "on-agenda")
        ]

    def read(self, tools: list[str]) -> Checked | None:
        """Returns the check's result, if there is one."""
        project, readings = self._checker.project, self._readings
        try:
            self._read_tools(tools)
            done = self._read_check() if project.check else []
        except (IntrusiveError, OSError) as error:
            readings.unread[CHECK if project.check else SET_UP] = mask_secrets(str(error))
            done = []
        if project.check:
            readings.read(MUTANTS, partial(self._survivors, done))
        return done[0] if done else None

    def _read_tools(self, tools: list[str]) -> None:
        doubted = {lead.source for lead in self._doubted if lead.status != "dismissed"}
        names = [name for name in tools if self._depth == "thorough" or name in doubted]
        tool_runs.read_all(self._readings, self._checker, self._tree, names, missed=doubted)

    def _read_check(self) -> list[Checked]:
        checker, commit, readings = self._checker, self._tree.commit, self._readings
        flaky = {lead.key for lead, _, _ in self._standings if lead.source == RERUNS}
        done = earlier = runs.known_runs(self._life, checker.project, commit)
        if self._depth == "thorough":
            done = runs.run_check(checker, commit, RUNS_AFTER_A_FLAKE if flaky else RUNS)
        elif self._depth == "look" and not earlier:
            done = runs.run_check(checker, commit, 1)
        if not done:
            readings.unread[CHECK] = NOT_RUN_YET
            return []
        if self._depth == "thorough" and len(done) > 1:
            readings.read(RERUNS, partial(runs.in_reruns, done, earlier))
            flaky = {sighting.key for sighting in readings.seen[RERUNS]}
        readings.read(CHECK, partial(runs.in_check, checker.project, done, flaky))
        return done

    def _survivors(self, done: list[Checked]) -> list[Sighting]:
        known = {lead.key: (lead, state) for lead, state, _ in self._standings if lead.source == MUTANTS}
        survivors = untested.still_there(self._tree, [lead for lead, _ in known.values()])
        if done and untested.can_judge(self._checker, done):
            search = untested.Search(self._checker, self._tree, done)
            # Those that nobody will take would use up the time, night after night.
            left_alone = {
                key for key, (_, state) in known.items() if state in ("dismissed", "rejected", "resting")
            }
            survivors = search.without_killed(survivors, {lead.key for lead in self._doubted} - left_alone)
            if self._depth == "thorough":
                free = sum(known[one.key][1] in ("open", "unconfirmed") for one in survivors)
                survivors += search.more(survivors, untested.ENOUGH - free)
        return [one.as_sighting() for one in survivors]
