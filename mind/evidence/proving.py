"""Whether the tests need a change and hold it: new tests on old code, old tests on new code, and mutants."""

import math
import re
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cached_property

from mind.evidence import runners, targets
from mind.evidence.checking import Checker
from mind.evidence.examining import Examination
from mind.evidence.mixtures import Mixtures
from mind.evidence.mutants import Mutant
from mind.evidence.mutating import Fate, MutantRunner
from mind.wording import counted, listed, shortened
from storage.check_results import Checked
from storage.evidence import Evidence, Survivor
from storage.secrets.masking import mask_secrets
from world.workspaces.changes import FileChange

# A suite that takes less is run whole. One that takes less than the second figure confirms each survivor.
QUICK_SECONDS, CONFIRMS_WITHIN_SECONDS = 3, 20
# Mutants get this long, or what the proof leaves of this share of one run of a slower suite.
BOX_SECONDS, BOX_SHARE = 60, 0.42
# The runs in which new tests must fail on the old code. The second is for failures that are not known to be theirs.
REPEATS, REPEATS_IF_UNNAMED = 2, 4
# Mutants that meet the old tests before their survivors meet the new ones.
BATCH = 16


def prove(
    checker: Checker,
    base: str,
    tip: str,
    checked: Examination,
    changes: list[FileChange],
    progress: Callable[[str], None] = lambda _: None,
    *,
    aim: Mutant | None = None,
) -> Examination:
    """`aim` is a mutant of the tip that the work was meant to kill. Tests alone are then proved by no other."""
    assert checked.before, "only work on a project is proved"
    proof = _Proof(checker, base, tip, checked.before, checked.after, changes, progress)
    evidence, kills = proof.establish(checked.evidence, has_aim=aim is not None), None
    if aim:
        evidence, kills = proof.of_its_aim(evidence, aim)
    log = "\n\n".join(proof.log) or "No test or code changed."
    return replace(checked, evidence=evidence, log=log, kills_its_mutant=kills)


class _Proof:
    def __init__(
        self,
        checker: Checker,
        base: str,
        tip: str,
        before: Checked,
        after: Checked,
        changes: list[FileChange],
        progress: Callable[[str], None],
    ) -> None:
        self._checker, self._base, self._tip, self._before, self._after = checker, base, tip, before, after
        self._project, self._changes, self._progress = str(checker.project.path), changes, progress
        self._mixtures = Mixtures(self._project, base, tip, checker.project.check)
        self._started = time.monotonic()
        # The test files that are run, and their result on the tip. Empty means all of them.
        self._selected, self._on_tip = set[str](), after
        self.log: list[str] = []

    def establish(self, evidence: Evidence, *, has_aim: bool) -> Evidence:
        mixtures = self._mixtures
        if not (mixtures.changes_code or mixtures.has_new_tests or mixtures.has_old_tests_to_run):
            return evidence
        self._checker.learn_sight(self._tip, self._after)
        if mixtures.changes_code:
            mutants, words = targets.in_changed_lines(self._project, self._tip, self._changes)
        else:
            mutants, words = targets.in_what_tests_call(self._project, self._tip, self._changes)
        if self._after.seconds > QUICK_SECONDS:
            self._select(words)
        if self._tests_only_read_the_code:
            evidence = _not_shown(evidence, "The new tests read the code as text, which proves nothing.")
        elif mixtures.has_new_tests and mixtures.changes_code:
            evidence = self._new_tests_on_old_code(evidence)
        evidence, old_tests_pass = self._old_tests_on_new_code(evidence)
        if not (mutants and self._checker.runs_tests) or (has_aim and not mixtures.changes_code):
            return evidence
        spent, suite = time.monotonic() - self._started, self._after.seconds
        box = BOX_SHARE * suite - spent if BOX_SHARE * suite > BOX_SECONDS else BOX_SECONDS
        with closing(
            MutantRunner(self._checker, self._tip, self._after, time.monotonic() + box, self._progress)
        ) as runner:
            return self._mutate(evidence, runner, mutants, old_tests_pass)

    def of_its_aim(self, evidence: Evidence, aim: Mutant) -> tuple[Evidence, bool | None]:
        """Also whether the tests kill it. It meets the whole suite, old and new."""
        self._checker.learn_sight(self._tip, self._after)
        with closing(MutantRunner(self._checker, self._tip, self._after, math.inf, self._progress)) as runner:
            fate = runner.run(self._tip, [aim], control=self._after).get(aim, "void")
            self.log.append(f"{_described(aim)}: {fate}")
            if fate == "killed" and self._mixtures.has_new_tests:
                if runner.run(self._mixtures.old_tests_on_new_code(), [aim]).get(aim) == "survived":
                    return _proved_by(evidence, [aim]), True
        if evidence.proof != "shown":
            why = (
                "It was not shown to take a new test to kill its mutant."
                if fate == "killed"
                else "The tests do not kill its mutant."
            )
            evidence = _not_shown(evidence, why)
        return evidence, None if fate == "void" else fate == "killed"

    @cached_property
    def _changed_tests(self) -> list[targets.ChangedTest]:
        return targets.changed_tests(self._project, self._tip, self._changes)

    @cached_property
    def _tests_only_read_the_code(self) -> bool:
        code = [change.path for change in self._changes if targets.is_mutable(change.path)]
        titled = [test for test in self._changed_tests if test.title] if code else []
        return bool(titled) and all(test.reads_as_text(code) for test in titled)

    def _select(self, words: set[str]) -> None:
        changed = {path for change in self._changes for path in (change.path, change.old_path)}
        if selected := runners.bearing_on(self._project, self._tip, changed, words):
            self._selected = selected | (changed & runners.test_files(self._project, self._base))
            if self._narrowed(self._tip) == self._tip:
                self._selected = set()
                return
            self._on_tip = self._run(f"The {counted(len(selected), 'test file')} that bear on it", self._tip)
            if self._on_tip.doubt or self._on_tip.is_worse_than(self._after):
                self._selected, self._on_tip = set(), self._after  # They need the others.

    def _narrowed(self, commit: str) -> str:
        return runners.with_only(self._project, commit, self._selected) if self._selected else commit

    def _run(self, what: str, commit: str, *, is_whole: bool = False) -> Checked:
        self._progress(what)
        # Where the work changed the check's own files, its set-up may not suit the other side's.
        like = self._tip if self._checker.reads_source and not self._mixtures.changes_check else None
        run = self._checker.run(commit if is_whole else self._narrowed(commit), like=like)
        self.log.append(f"{what}: {run.result}.\n{run.output}")
        return run

    def _new_tests_on_old_code(self, evidence: Evidence) -> Evidence:
        commit, patterns = self._mixtures.new_tests_on_old_code(), runners.table()
        run = self._run("The new tests on the old code", commit)
        if not run.is_worse_than(self._on_tip):
            if 0 < self._after.count("passed") <= self._before.count("passed") and targets.adds_tests(
                self._changes
            ):
                return _not_shown(
                    evidence, "The check runs no more tests than before, so it may not run the new ones."
                )
            return _not_shown(evidence, "With the new tests, the check does not fail on the old code.")
        names = set(run.newly_failing(self._on_tip)) - set(self._before.failures)
        new = targets.new_functions(self._project, self._base, self._tip, self._changes)
        changed = self._changed_tests
        independent = [test for test in changed if new.isdisjoint(test.words)]
        own = {name for name in names if any(test.is_named(name) for test in independent)}
        mentions_name = re.search(f"{patterns.build_failure}|{patterns.missing_name}", run.output)
        lacks_name = mentions_name and not re.search(patterns.failed_assertion, run.output)
        if lacks_name or run.doubt or (len(independent) < len(changed) and not own):
            return _not_shown(
                evidence, "The new tests use a name that the old code lacks, so only mutants can prove them."
            )
        if run.failures and not names:
            return _not_shown(evidence, "On the old code only tests fail that failed before.")
        names = own or names
        for _ in range((REPEATS if own else REPEATS_IF_UNNAMED) - 1):
            again = self._run("The new tests on the old code, again", commit)
            if not again.is_worse_than(self._on_tip) or (
                names and not (names := names & set(again.failures))
            ):
                return _not_shown(
                    evidence, "On the old code a test fails only now and then, which proves nothing."
                )
        finding = f"The new tests fail on the old code{f': {listed(sorted(names))}' if names else ''}."
        return replace(evidence.with_findings(finding), proof="shown")

    def _old_tests_on_new_code(self, evidence: Evidence) -> tuple[Evidence, bool]:
        mixtures, before, now = self._mixtures, self._before, self._after
        if mixtures.has_old_tests_to_run and not mixtures.changes_code:
            now = before
        elif mixtures.has_old_tests_to_run:
            # A change to the runner's own files can reach any test.
            is_whole = mixtures.changes_check or not self._selected
            now = self._run(
                "The old tests on the new code", mixtures.old_tests_on_new_code(), is_whole=is_whole
            )
            if not is_whole and not now.doubt:
                # A part of the suite has no baseline of its own, which matters only if tests fail or went missing.
                is_clear = now.passed and self._after.count("passed") > before.count("passed")
                before = now if is_clear else self._run("The old tests on the old code", self._base)
        if now.ran_no_test:  # None of the old tests bears on it.
            return evidence, True
        if not mixtures.changes_code and now.is_worse_than(self._after):
            text = "It changes no code, so a check that was failing does better only through its tests or settings."
            return evidence.with_warning("weakened-tests", text), False
        if now.is_worse_than(self._after) and now.is_worse_than(before):
            failing = set(now.newly_failing(before)) - set(self._after.failures)
            names = f": {listed(sorted(failing))}" if failing else ""
            text = f"The tests and check as they were before this work fail on its code{names}."
            return evidence.with_warning("weakened-tests", text), False
        if not now.passed:
            return evidence, False
        if mixtures.changes_code and mixtures.has_old_tests_to_run:
            evidence = evidence.with_findings("The tests as they were before this work pass on its code.")
        # The tests are the same in both runs, so only the code can have stopped some from running.
        if now.count("passed") < before.count("passed"):
            counts = (
                f"{before.count('passed')} passed before this work, and {now.count('passed')} on its code"
            )
            evidence = evidence.with_warning("weakened-tests", f"Of the same tests, {counts}.")
        if values := mixtures.values_taken_from_tests(self._changes):
            altered = mixtures.old_tests_on_code_without(values)
            if not self._run("The old tests, with their values altered in the code", altered).passed:
                places = listed([f"{value!r} in {path}" for path in values for value in sorted(values[path])])
                text = f"The tests pass only because the code singles out their own values: {places}."
                evidence = evidence.with_warning("weakened-tests", text)
        return evidence, True

    def _mutate(
        self, evidence: Evidence, runner: MutantRunner, mutants: list[Mutant], old_tests_pass: bool
    ) -> Evidence:
        wants_proof = self._mixtures.has_new_tests and evidence.proof != "shown" and old_tests_pass
        wants_proof = wants_proof and not self._tests_only_read_the_code
        if not self._mixtures.changes_code:
            return self._of_tests_alone(evidence, runner, mutants) if wants_proof else evidence
        confirms = bool(self._selected) and self._after.seconds < CONFIRMS_WITHIN_SECONDS
        deadline = runner.deadline
        if wants_proof or confirms:
            runner.deadline -= (deadline - time.monotonic()) * 0.4
        fates = runner.run(self._narrowed(self._tip), mutants, control=self._on_tip)
        runner.deadline = deadline
        if wants_proof:
            evidence = self._killed_by_new_tests(
                evidence, runner, [m for m in mutants if fates.get(m) == "killed"]
            )
        survivors = [mutant for mutant in mutants if fates.get(mutant) == "survived"]
        confirmed = runner.run(self._tip, survivors, control=self._after) if confirms else {}
        fates |= confirmed
        if self._selected and len(confirmed) < len(survivors):
            files = counted(len(self._selected), "test file")
            evidence = evidence.with_findings(f"Some survivors met only the {files} that bear on the change.")
        survivors = sorted((m for m in survivors if fates[m] == "survived"), key=lambda m: (m.path, m.span))
        killed = list(fates.values()).count("killed")
        self.log += [f"{_described(mutant)}: {fate}" for mutant, fate in fates.items()]
        return replace(
            evidence,
            mutants={
                "tried": killed + len(survivors),
                "killed": killed,
                "survivors": [_as_survivor(mutant) for mutant in survivors],
                "left": len(mutants) - len(fates),
            },
        )

    def _killed_by_new_tests(
        self, evidence: Evidence, runner: MutantRunner, killed: list[Mutant]
    ) -> Evidence:
        return _proved_by(evidence, self._surviving_old_tests(runner, killed, "survived"))

    def _of_tests_alone(self, evidence: Evidence, runner: MutantRunner, mutants: list[Mutant]) -> Evidence:
        """The old tests go first, as they let few live. Survivors are not shown: the work did not write that code."""
        while mutants and time.monotonic() < runner.deadline:
            batch, mutants = mutants[:BATCH], mutants[BATCH:]
            fates = runner.run(self._narrowed(self._tip), self._surviving_old_tests(runner, batch), "killed")
            if killed := [mutant for mutant, fate in fates.items() if fate == "killed"]:
                return _proved_by(evidence, killed)
        left = f"There was no time for about {counted(len(mutants), 'more mutant')}." if mutants else ""
        return _proved_by(evidence, []).with_findings(left)

    def _surviving_old_tests(
        self, runner: MutantRunner, mutants: list[Mutant], until: Fate | None = None
    ) -> list[Mutant]:
        old = self._mixtures.old_tests_on_new_code()
        old = old if self._after.seconds < CONFIRMS_WITHIN_SECONDS else self._narrowed(old)
        if not self._mixtures.had_tests or (self._selected and not runners.test_files(self._project, old)):
            return mutants
        return [mutant for mutant, fate in runner.run(old, mutants, until).items() if fate == "survived"]


def _proved_by(evidence: Evidence, mutants: list[Mutant]) -> Evidence:
    """By those that only the new tests kill."""
    if not mutants:
        return _not_shown(evidence, "No mutant was found that only the new tests kill.")
    one = mutants[0]
    place = f"{_on_a_line(one.was)} made {_on_a_line(one.became)} at {one.path}:{one.line}"
    finding = f"The new tests kill a mutant that the old ones let live: {place}."
    return replace(evidence.with_findings(finding), proof="shown")


def _not_shown(evidence: Evidence, why: str) -> Evidence:
    return replace(evidence.with_findings(why), proof="not-shown")


def _on_a_line(code: str) -> str:
    return shortened(mask_secrets(code), 120)


def _described(mutant: Mutant) -> str:
    return f"{mutant.path}:{mutant.line} {_on_a_line(mutant.was)} -> {_on_a_line(mutant.became)}"


def _as_survivor(mutant: Mutant) -> Survivor:
    return {
        "path": mutant.path,
        "line": mutant.line,
        "was": _on_a_line(mutant.was),
        "became": _on_a_line(mutant.became),
    }
