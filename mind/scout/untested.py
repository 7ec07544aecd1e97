"""Looks for mutants of often-changed code that the tests let live."""

import re
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from functools import cached_property
from typing import NamedTuple

from mind.evidence import known, runners, syntax, targets
from mind.evidence.checking import Checker
from mind.evidence.mutants import Mutant, mutants_of
from mind.evidence.mutating import MutantRunner
from mind.wording import shortened
from storage import check_results
from storage.check_results import Checked
from storage.secrets.masking import mask_secrets
from storage.sightings import Sighting, key_for
from storage.tables.leads import Lead
from world.scout.keys import Keys
from world.scout.tree import Tree

# A search takes as long as this many runs of the check, within the two limits.
RUNS, LEAST_SECONDS, MOST_SECONDS = 10, 180, 900
# It ends early once this many leads are open.
ENOUGH = 8
MOST_FILES, BATCH = 30, 8
# A slower check is first narrowed to the tests that bear on one file, which costs a run of its own.
SLOW_SECONDS = 20
# One test would probably kill two survivors that are this close in one function.
NEAR_LINES = 15
# By sort of change, how likely a survivor is to show a missing test, and not a program that behaves the same.
_WORTH = {
    "refusal": 0.6, "call": 0.5, "never": 0.45, "logic": 0.45, "arithmetic": 0.45, "boolean": 0.4, "equality": 0.4,
    "return": 0.4, "assignment": 0.3, "shortcut": 0.3, "always": 0.25, "boundary": 0.25, "number": 0.2, "string": 0.2,
}  # fmt: skip
# Two sorts of branch that is never taken, by what follows its condition. An early return often only saves time.
_BRANCHES = {
    "refusal": re.compile(r"(?:.*\n){0,2}?.*(?:\b(?:raise|throw|panic)\b|\bErr\(|errors\.New|Errorf\()"),
    "shortcut": re.compile(r"[\s):{]*(?:return|continue|break)\b"),
}
# The check may not build such a file on this machine, and then every mutant survives.
_FOR_SOME_SYSTEMS = re.compile(r"(?m)^//(?:go:| \+)build |_(?:windows|darwin|linux|js|wasm|\w*bsd)\.go\Z")


class Candidate(NamedTuple):
    """A mutant, with its path from the project's folder and a key that outlives edits elsewhere."""

    mutant: Mutant
    path: str
    function: str
    key: str
    strength: float

    def is_near(self, other: "Candidate") -> bool:
        is_same_function = (self.path, self.function) == (other.path, other.function)
        return is_same_function and abs(self.mutant.line - other.mutant.line) <= NEAR_LINES

    def as_sighting(self) -> Sighting:
        line, old, new = self.mutant.line, self.mutant.source.split("\n"), self.mutant.text.split("\n")
        was, became = (shortened(mask_secrets(code), 90) for code in (self.mutant.was, self.mutant.became))
        first, last = (self.mutant.source.count("\n", 0, at) for at in self.mutant.span)
        diff = [
            *(f" {text}" for text in old[max(0, first - 3) : first]),
            *(f"-{text}" for text in old[first : last + 1]),
            *(f"+{text}" for text in new[first : last + 1 + len(new) - len(old)]),
            *(f" {text}" for text in old[last + 1 : last + 4]),
        ]
        evidence = "\n".join(
            ["The check did not notice this change. A test that fails with it settles the lead.", *diff]
        )
        text = f"No test of {self.function} fails when `{was}` becomes `{became}`"
        return Sighting("untested", self.key, self.path, line, text, evidence, self.strength)


def candidates_in(tree: Tree, paths: Iterable[str]) -> Iterator[Candidate]:
    """The mutants inside functions."""
    wanted, keys = [tree.prefix + path for path in paths], Keys()
    for whole, text in targets.texts_at(tree.project, tree.commit, wanted) if wanted else ():
        path, lines = whole.removeprefix(tree.prefix), text.split("\n")
        if _FOR_SOME_SYSTEMS.search(f"{text}\n{path}") or not (root := syntax.parse(path, text)):
            continue
        # An inner function comes later, and so has the last word.
        names = {line: function.name for function in syntax.functions(root) for line in function.lines}
        for mutant in sorted(mutants_of(whole, text, names), key=lambda mutant: (mutant.span, mutant.new)):
            function = names[mutant.line]
            key = key_for(keys.next(path, function, lines[mutant.line - 1], mutant.was, mutant.became))
            yield Candidate(mutant, path, function, key, _worth(mutant, function) + 0.2 * tree.heat(path))


def _worth(mutant: Mutant, function: str) -> float:
    branches = _BRANCHES.items() if mutant.sort == "never" else ()
    sorts = (sort for sort, pattern in branches if pattern.match(mutant.source, mutant.span[1]))
    # The callers of a private function often rule out the case that would show the change.
    is_private = function[0].islower() if mutant.path.endswith(".go") else re.match("_(?!_)", function)
    return _WORTH[next(sorts, mutant.sort)] - (0.15 if is_private else 0)


def still_there(tree: Tree, leads: Collection[Lead]) -> list[Candidate]:
    """The mutants of those leads whose code has not been changed."""
    keys = {lead.key for lead in leads}
    return [one for one in candidates_in(tree, {lead.path for lead in leads}) if one.key in keys]


def mutant_of(lead: Lead, commit: str) -> Mutant | None:
    """None for another kind of lead, or if that commit has changed its code."""
    found = still_there(Tree(lead.project, commit), [lead]) if lead.kind == "untested" else []
    return found[0].mutant if found else None


def can_judge(checker: Checker, runs: list[Checked]) -> bool:
    """A flaky test would kill mutants by luck, and a failing check tells only through the tests that still pass."""
    best = runs[0]
    is_steady = not any(run.is_worse_than(best) for run in runs)
    can_tell = best.passed or bool(best.failures and best.count("passed"))
    return checker.runs_tests and is_steady and can_tell and not best.doubt


class Search:
    """One survey's runs of mutants. Fates are kept in a cache, so the next survey goes on with other mutants."""

    def __init__(self, checker: Checker, tree: Tree, runs: list[Checked]) -> None:
        # The first run may have had to build everything.
        baseline = min(runs, key=lambda run: run.seconds)
        self._is_slow = baseline.seconds > SLOW_SECONDS
        self._checker, self._tree, self._baseline = checker, tree, baseline
        self._cache = checker.home, known.configuration(checker.project)
        self._fates = check_results.read_fates(*self._cache)
        seconds = min(max(RUNS * baseline.seconds, LEAST_SECONDS), MOST_SECONDS)
        self._deadline = time.monotonic() + seconds

    def without_killed(self, survivors: list[Candidate], doubted: Collection[str]) -> list[Candidate]:
        """Tries those in `doubted` again, unless they have met this commit's tests. One with no turn stays."""
        stale = [one for one in survivors if one.key in doubted and not self._fate(one)]
        self._run(self._tree.commit, stale)
        return [one for one in survivors if self._fate(one) != "killed"]

    def more(self, survivors: list[Candidate], wanted: int) -> list[Candidate]:
        """Up to about `wanted` new survivors, none near another."""
        found: list[Candidate] = []
        waiting = self._in_order() if wanted > 0 else []
        while len(found) < wanted and self._has_time():
            taken = [*survivors, *found]
            if not (waiting := [one for one in waiting if not any(map(one.is_near, taken))]):
                break
            batch = _batch(waiting, of_one_file=self._is_slow)
            waiting = [one for one in waiting if one not in batch]
            found += self._survivors(batch)
        return found

    @cached_property
    def _can_fail(self) -> bool:
        """Every mutant would survive a check that does not read the source."""
        return self._checker.learn_sight(self._tree.commit, self._baseline)

    def _has_time(self) -> bool:
        return time.monotonic() + self._baseline.seconds < self._deadline

    def _fate(self, one: Candidate) -> str | None:
        commit, fate = self._fates.get(one.key, (None, None))
        return fate if commit == self._tree.commit else None

    def _in_order(self) -> list[Candidate]:
        """Those never tried come first, and then the strongest, with each function's turn coming round."""
        tree, turns, order = self._tree, Counter[tuple[str, str]](), {}
        code = [path for path in tree.targets["code"] if path in tree.product and targets.is_mutable(path)]
        everything = sorted(candidates_in(tree, code[:MOST_FILES]), key=lambda one: -one.strength)
        for one in everything:
            order[one.key] = one.key in self._fates, 0.02 * turns[one.path, one.function] - one.strength
            turns[one.path, one.function] += 1
        self._fates = {
            key: fate for key, fate in self._fates.items() if key in order or fate[0] == tree.commit
        }
        waiting = (one for one in everything if self._fate(one) in (None, "survived"))
        return sorted(waiting, key=lambda one: order[one.key])

    def _survivors(self, batch: list[Candidate]) -> list[Candidate]:
        """A mutant counts as a survivor only once it has met the whole suite."""
        project, commit = self._tree.project, self._tree.commit
        untried = [one for one in batch if not self._fate(one)]
        if untried and self._is_slow:
            tests = runners.bearing_on(
                project, commit, [batch[0].mutant.path], {one.function for one in untried}
            )
            if tests and (narrowed := runners.with_only(project, commit, tests)) != commit:
                self._run(narrowed, untried)
        self._run(commit, [one for one in untried if not self._fate(one)])
        return [one for one in batch if self._fate(one) == "survived"]

    def _run(self, commit: str, candidates: list[Candidate]) -> None:
        if not (candidates and self._has_time() and self._can_fail):
            return
        checker, base = self._checker, self._tree.commit
        with closing(MutantRunner(checker, base, self._baseline, self._deadline, lambda _: None)) as runner:
            control = self._baseline if commit == base else None
            fates = runner.run(commit, [one.mutant for one in candidates], control=control)
        for one in candidates:
            if (fate := fates.get(one.mutant)) and (commit == base or fate == "killed"):
                self._fates[one.key] = [base, fate]
        check_results.write_fates(*self._cache, self._fates)


def _batch(waiting: list[Candidate], *, of_one_file: bool) -> list[Candidate]:
    """The first, and those soon after it that are not near each other."""
    batch = waiting[:1]
    for one in waiting[1 : 4 * BATCH]:
        fits = len(batch) < BATCH and (one.path == batch[0].path or not of_one_file)
        if fits and not any(map(one.is_near, batch)):
            batch.append(one)
    return batch
