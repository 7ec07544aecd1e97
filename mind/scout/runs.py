"""Runs the check on a project's base, and tells a steady failure from a flaky one."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from mind.evidence.checking import Checker, checker_for
from mind.evidence.known import known_result
from mind.life import Life
from mind.wording import counted, listed
from storage.check_results import Checked
from storage.errors import IntrusiveError
from storage.pause import read_pause
from storage.settings.work import Project
from storage.sightings import Sighting, key_for
from storage.text import cut

WHOLE_CHECK = "the whole check"
OUTPUT_CHARACTERS = 3000
_COMMAND_NOT_FOUND = 127


@contextmanager
def checker_at(life: Life, project: Project, commit: str) -> Iterator[Checker]:
    """Its bench is made on first use, and removed afterwards. A pause that begins meanwhile ends its commands."""
    was_paused = bool(read_pause(life.home).reason)
    checker = checker_for(
        life.home,
        project,
        commit,
        "scout",
        life.timestamp,
        lambda: not was_paused and bool(read_pause(life.home).reason),
    )
    try:
        yield checker
    finally:
        with suppress(OSError):
            checker.close()


def run_check(checker: Checker, commit: str, times: int) -> list[Checked]:
    """Runs the check several times, best run first. That is the baseline, so a flaky test does not make it red."""
    runs = [checker.run(commit, finds_leads=True)]
    while len(runs) < times and runs[-1].result != "timed-out":
        runs.append(checker.run(commit, finds_leads=True))
    runs.sort(key=lambda run: (not run.passed, run.result == "timed-out", run.count("failed")))
    return [checker.keep(commit, runs[0]), *runs[1:]]


def known_runs(life: Life, project: Project, commit: str) -> list[Checked]:
    known = known_result(life.home, project, commit, life.timestamp())
    return [known] if known and known.sightings is not None else []


def in_check(project: Project, runs: list[Checked], flaky: Collection[str]) -> list[Sighting]:
    """The sightings in the check's runs, given best first. `flaky` has the keys of tests known to fail now and then."""
    best = runs[0]
    if best.result == "timed-out":
        raise IntrusiveError(f"it did not finish within work.timeout_seconds, {project.timeout_seconds} s")
    if best.exit_code == _COMMAND_NOT_FOUND:
        raise IntrusiveError(f"a program that it needs is missing: {cut(best.output, 300, keep='end')}")
    if best.doubt and not best.passed:
        raise IntrusiveError(best.doubt)
    seen = [sighting for run in runs for sighting in run.sightings or ()]
    failing = sorted(
        name for name in best.with_result("failed") or {WHOLE_CHECK} if key_for(name) not in flaky
    )
    if failing and not best.passed:
        which = f": {listed(failing, 3)}" if best.with_result("failed") else f" (exit {best.exit_code})"
        evidence = f"$ {project.check}\n{_end(best)}"
        seen.append(Sighting("failing-check", WHOLE_CHECK, "", None, f"The check fails{which}", evidence, 1))
    return seen


def in_reruns(fresh: list[Checked], earlier: list[Checked]) -> list[Sighting]:
    """The flaky tests. One that now fails on every run is broken, and not flaky."""
    runs, found = [run for run in (*earlier, *fresh) if run.result != "timed-out"], []
    passing = {name for run in runs for name in run.with_result("passed")}
    for name in sorted(passing & {name for run in runs for name in run.with_result("failed")}):
        if any(run.tests.get(name) == "passed" for run in fresh):
            found.append(_flaky(name, name, [run for run in runs if run.tests.get(name) == "failed"], runs))
    failed = [run for run in runs if not run.passed]
    if not found and failed and any(run.passed for run in fresh):
        found.append(_flaky(WHOLE_CHECK, "The check", failed, runs))
    return found


def _flaky(key: str, name: str, failed: list[Checked], runs: list[Checked]) -> Sighting:
    evidence = (
        f"It failed in {len(failed)} of {counted(len(runs), 'run')}. One that failed:\n{_end(failed[0])}"
    )
    return Sighting(
        "flaky-test", key, "", None, f"{name} both passes and fails on one commit", evidence, 0.85
    )


def _end(run: Checked) -> str:
    return cut(run.output, OUTPUT_CHARACTERS, keep="end")
