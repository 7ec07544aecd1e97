"""Runs a project's check. A commit is checked on a bench, so the result is true of that commit alone."""

import copy
import hashlib
import math
import os
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial

from mind.evidence import canary, doubts, known, runners
from mind.evidence.preparing import BrokenSetUpError, PreparedBench, SetUp, unless_paused
from storage import check_results
from storage.check_results import Checked
from storage.home import SCRATCH_VARIABLE, SESSION_VARIABLE, Home
from storage.secrets.masking import mask_secrets
from storage.settings.work import Project
from storage.text import cut
from world import file_roles
from world.git import place_in
from world.processes import Finished, run_to_end, tree_tag
from world.sandbox import backends
from world.sandbox.confinement import NO_SANDBOX, Role, Run, Sandbox
from world.tallies import complaints, tally
from world.workspaces.bench import Bench, bench_folder
from world.workspaces.included import link_loose_files

MAX_OUTPUT_CHARACTERS = 20_000
# At most this many runs of the set-up or the check go into checking one commit.
MAX_RUNS = 16
# The shell's codes for a program that it cannot run, or cannot find.
COULD_NOT_START = (126, 127)


def shown_end(output: str) -> str:
    return cut(mask_secrets(output.rstrip()), MAX_OUTPUT_CHARACTERS, "end")


def _without_places(output: str, checkout: str) -> str:
    """The bench and the temp folder differ from run to run, and that is no difference in the output."""
    return re.sub(r"/intrusive-\w{8}/(?=tmp|home)", "/", output.replace(checkout, "."))


def can_run(project: Project) -> bool:
    """Whether its commands can be confined, or need not be."""
    return not project.sandbox or backends.available() is not None


class Checker:
    def __init__(
        self,
        home: Home,
        project: Project,
        accepted: str,
        name: str,
        run: Run,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`accepted` is the latest commit under the work that holds nothing that the user has not taken."""
        self.home, self.project, self.accepted, self._clock = home, project, accepted, clock
        self.sandbox = Sandbox(home, project.path, project.network, run, project.sandbox)
        self.set_up = SetUp(project, self.sandbox)
        self.bench = Bench(project.path or "", bench_folder(home, name))
        self.prepared = PreparedBench(self.bench, self.set_up, accepted, bool(project.setup))
        self._name = name
        # Whether the check sees an edit with no new set-up. See `learn_sight`.
        self.reads_source = False
        self._is_main = True

    def named(self) -> dict[str, "Checker"]:
        """One for each of the project's checks, the main one first. They share the bench."""
        others = {name: copy.copy(self) for name in self.project.checks}
        for name, other in others.items():
            line = {"check": self.project.checks[name], "check_name": name, "checks": {}, "reports": []}
            other.project, other._is_main = self.project.model_copy(update=line), False
        return {self.project.check_name: self, **others}

    def twin(self, should_stop: Callable[[], bool] = lambda: False) -> "Checker":
        """The same on a second bench, which `close` removes."""
        twin = checker_for(
            self.home, self.project, self.accepted, f"twin-{self._name}", self._clock, should_stop
        )
        twin.reads_source = self.reads_source
        return twin

    def close(self) -> None:
        self.bench.remove()

    @property
    def runs_tests(self) -> bool:
        return self.project.check_name == "check" or "test" in self.project.check_name

    def known(self, commit: str) -> Checked | None:
        return known.known_result(self.home, self.project, commit, self._clock())

    def baseline(self, commit: str) -> Checked:
        """The result on a commit that work starts from, which is run only if it is not known."""
        return self.known(commit) or self.keep(commit, self.run(commit, finds_leads=self._is_main))

    def check(self, commit: str) -> Checked:
        """The result on a piece of work. A pass is kept, since accepted work is the next base."""
        if (checked := self.known(commit)) and checked.passed:
            return checked
        checked = self.run(commit, finds_leads=self._is_main)
        return self.keep(commit, checked) if checked.passed else checked

    def keep(self, commit: str, checked: Checked) -> Checked:
        """Remembers a run, once the check itself has been checked."""
        if can_run(self.project):
            checked = replace(checked, doubt=checked.doubt or self._doubt(commit, checked))
            for name in (commit, known.LATEST) if commit == self.accepted else (commit,):
                known.remember(self.home, self.project, name, checked)
        return checked

    def run(self, commit: str, *, like: str | None = None, finds_leads: bool = False) -> Checked:
        """Leads are in its output and its reports, which do not outlast the bench."""
        if not can_run(self.project):
            return self._not_run()
        try:
            self.visit(commit, like)
        except BrokenSetUpError as error:
            return Checked("failed", 1, str(error), self._clock())
        checked = self._run_in(self.bench.folder, "check", leads_of=commit if finds_leads else None)
        return replace(checked, rewritten=self.bench.rewritten())

    def run_in_folder(self, folder: str) -> Checked:
        """For work that has no project."""
        return self._run_in(folder, "check") if can_run(self.project) else self._not_run()

    def visit(self, commit: str, like: str | None = None) -> str:
        """Puts the commit on the bench, set up for it or else for `like`. Returns the project's folder there."""
        if can_run(self.project):
            self.prepared.show(commit, like or commit)
        else:
            self.bench.show(commit)
        return self._folder_in(self.bench.folder)

    def run_here(self, seconds: float, *, stops_early: bool) -> Checked:
        """On the bench as it is."""
        return self._run_in(self.bench.folder, "check", seconds=seconds, stops_early=stops_early)

    def command_here(self, line: str, scratch: str | None) -> Finished:
        """Any line, as a check on the bench as it is. `scratch` is a folder of probes that it may read."""
        checkout, variables = self.bench.folder, {SCRATCH_VARIABLE: scratch} if scratch else {}
        place = checkout, self._folder_in(checkout), self.project.timeout_seconds
        with self.sandbox.running(line, "check", *place, variables, [*variables.values()]) as ran:
            return replace(unless_paused(ran).finished, stdout=_without_places(ran.finished.stdout, checkout))

    def _folder_in(self, checkout: str) -> str:
        return os.path.normpath(os.path.join(checkout, self._prefix))

    @cached_property
    def _prefix(self) -> str:
        return place_in(".", self.project.path) if self.project.path else "."

    def _not_run(self) -> Checked:
        return Checked("failed", COULD_NOT_START[0], "", self._clock(), doubt=NO_SANDBOX)

    def _run_in(
        self,
        checkout: str,
        role: Role,
        *,
        leads_of: str | None = None,
        seconds: float = math.inf,
        stops_early: bool = False,
    ) -> Checked:
        from world.junit import tests_reported

        line, variables = (
            runners.stopping_early(self.project.check) if stops_early else (self.project.check, {})
        )
        folder, seconds = self._folder_in(checkout), min(seconds, self.project.timeout_seconds)
        # A file's time comes from a coarser clock than ours.
        started = time.time_ns() - 20_000_000
        with self.sandbox.running(line, role, checkout, folder, seconds, variables) as ran:
            finished, named = unless_paused(ran).finished, re.findall(r"""[^\s='"<>]+\.xml\b""", line)
            paths = [os.path.join(folder, re.sub("^/tmp(?=/)", lambda _: ran.temp, path)) for path in named]
            tests = {
                mask_secrets(name): str(result)
                for name, result in tests_reported(checkout, paths, started).items()
            }
        refused = [mask_secrets(place) for place in ran.refused]
        note = f"\n{doubts.refusal(self.project, refused)}" if refused and not ran.succeeded else ""
        checked = Checked(
            "passed" if ran.succeeded else "timed-out" if finished.ending == "timed-out" else "failed",
            finished.exit_code,
            shown_end(finished.stdout + note),
            self._clock(),
            tests,
            tally=tally(finished.stdout),
            refused=refused,
            complaints={}
            if ran.succeeded
            else complaints(mask_secrets(_without_places(finished.stdout, checkout))),
            seconds=finished.seconds,
        )
        if checked.ran_no_test:
            checked = replace(checked, doubt=doubts.NO_TEST)
        if leads_of is None:
            return checked
        from mind.evidence.check_leads import with_leads

        return with_leads(checked, self.project, leads_of, folder, started, finished.stdout)

    def _doubt(self, commit: str, checked: Checked) -> str:
        if checked.passed:
            return "" if self.learn_sight(commit, checked) else doubts.CANNOT_FAIL
        if checked.refused:
            return doubts.refusal(self.project, checked.refused)
        if commit == self.accepted and checked.result == "failed":
            missing, as_user = self._run_as_user()
            # A flaky test could make that difference too.
            if checked.is_worse_than(as_user) and self.run(commit).is_worse_than(as_user):
                return doubts.fails_only_on_the_bench(missing)
        lacks_module = re.search(r"(?m)python[\d.]*: No module named \S+$", checked.output)
        return doubts.NO_PROGRAM if checked.exit_code in COULD_NOT_START or lacks_module else ""

    def learn_sight(self, commit: str, checked: Checked) -> bool:
        """Whether it fails on broken source. Found out once for each configuration, PATH and runner's files."""
        path, lines = str(self.project.path), f"{self.project.setup}\n{self.project.check}"
        files = canary.files_of(path, commit).items()
        shaping = [(name, entry) for name, entry in files if file_roles.shapes_check(name, lines)]
        key = known.configuration(self.project), shaping, os.environ.get("PATH")
        for reads_source in (True, False):
            if check_results.read(self.home, (reads_source, key)):
                self.reads_source = reads_source
                return True
        runs_tests = checked.count("passed") > 0
        if not (
            source := canary.source_among(dict(files), lines, runs_tests=runs_tests, is_main=self._is_main)
        ):
            return False
        self.visit(commit)
        canary.break_files(self.bench.folder, source, only_when_run=runs_tests)
        on_broken = self.run_here(math.inf, stops_early=True)
        self.reads_source = on_broken.is_worse_than(checked)
        if not self.reads_source and self.project.setup and not self.prepared.needs_access:
            # It may read what the set-up builds.
            is_built = self.prepared.show_altered(
                commit, partial(canary.break_files, paths=source, only_when_run=runs_tests)
            )
            on_broken = (
                self.run_here(math.inf, stops_early=True) if is_built else replace(on_broken, result="failed")
            )
        if can_fail := on_broken.is_worse_than(checked):
            check_results.write(self.home, (self.reads_source, key), on_broken)
        return can_fail

    def _run_as_user(self) -> tuple[list[str], Checked]:
        """The accepted commit, with the user's files readable and their variables. Also what the bench lacked."""
        self.prepared.start_again()
        missing = link_loose_files(str(self.sandbox.users_checkout), self.bench.folder)
        try:
            return missing, self._run_in(self.bench.folder, "as-user")
        finally:
            self.prepared.forget()


def checker_for(
    home: Home,
    project: Project,
    accepted: str,
    occasion: str,
    clock: Callable[[], float] = time.time,
    should_stop: Callable[[], bool] = lambda: False,
) -> Checker:
    """For a check outside any session."""

    def run(argv: list[str], folder: str, env: Mapping[str, str], seconds: float) -> Finished:
        # As in a session, the commands that are only for the human refuse to run in the agent's code.
        env, tag = {**env, SESSION_VARIABLE: "0"}, tree_tag(home, occasion)
        return run_to_end(
            argv, tag=tag, cwd=folder, env=env, timeout_seconds=seconds, should_stop=should_stop
        )

    # The same name each time, so that what a kill left is cleared by the next.
    name = hashlib.sha256(os.fsencode(str(project.path))).hexdigest()[:8]
    return Checker(home, project, accepted, f"{occasion}-{name}", run, clock)
