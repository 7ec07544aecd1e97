"""Runs a command that prints a number on two commits, and says whether the number is better beyond its noise."""

import math
import statistics
import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass

from mind.evidence.checking import Checker
from mind.evidence.comparing import LEAST_GAIN, MIN_PAIRS, alternating, ratio_with_interval, run_on
from mind.evidence.instruments import Instruments
from mind.evidence.readings import Reading, reading_of, watched
from mind.evidence.silencing import without_new_silencers
from world.workspaces import commits

# A whole number that is the same this often is a count, and has no noise.
EXACT_AFTER = 3
# Pairs of runs go on while the answer is open: up to this many, and past MIN_PAIRS while the time lasts.
MAX_PAIRS, MEASURING_SECONDS = 100, 300


@dataclass(frozen=True)
class Measured:
    before: float
    after: float
    is_gain: bool
    # How sure that is. Empty for a number with no noise.
    detail: str


class Measure:
    """One command, with its instruments as they are in `base`. Its methods raise NoReadingError."""

    def __init__(self, checker: Checker, base: str, command: str, *, higher: bool, unit: str | None) -> None:
        """Numbers are given in `unit`. With None, that becomes the unit of the first reading."""
        self._checker, self._command, self._higher, self.unit = checker, command, higher, unit
        self._project, self._base = str(checker.project.path), base
        self.instruments = Instruments(self._project, base, command, checker.project.check)

    def at(self, commit: str) -> float:
        return self._first_reading(self._checker, commit, None).in_unit(self.unit or "")

    def between(self, old: str, new: str) -> Measured:
        with closing(self._checker.twin()) as twin:
            # These runs also warm the caches.
            first = self._first_reading(twin, old, None)
            self._first_reading(self._checker, new, first)
            return judged(
                alternating(twin, self._checker, lambda side: self._read(side, first)), self._higher
            )

    def silencers_in(self, commit: str) -> dict[str, str]:
        """The files with new ones, each without them."""
        return without_new_silencers(self._project, self._base, commit)

    def _first_reading(self, checker: Checker, commit: str, earlier: Reading | None) -> Reading:
        """Leaves on the bench the version that it is of."""
        if taken_back := self.instruments.as_they_were(commit):
            commit = commits.with_files(self._project, commit, taken_back)
        if not (unsilenced := self.silencers_in(commit)):
            return self._reading_on(checker, commit, earlier)
        # The worse one counts, since the measure may be a count of those very comments.
        versions = commit, commits.with_files(self._project, commit, unsilenced)
        as_it_is, without = (self._reading_on(checker, version, earlier) for version in versions)
        rise = without.in_unit(as_it_is.unit) - as_it_is.value
        is_worse_without = rise <= 0 if self._higher else rise >= 0
        return without if is_worse_without else self._reading_on(checker, commit, earlier)

    def _reading_on(self, checker: Checker, commit: str, earlier: Reading | None) -> Reading:
        reading = reading_of(run_on(checker, commit, watched(self._command), None), self._command, earlier)
        self.unit = reading.unit if self.unit is None else self.unit
        return reading

    def _read(self, checker: Checker, earlier: Reading) -> float:
        run = checker.command_here(watched(self._command), None)
        return reading_of(run, self._command, earlier).in_unit(self.unit or "")


def judged(readings: Iterable[tuple[float, float]], higher: bool) -> Measured:
    """Takes pairs of old and new until the answer is clear, or the pairs or the time are used up."""
    pairs, deadline = list[tuple[float, float]](), time.monotonic() + MEASURING_SECONDS
    for pair in readings:
        pairs.append(pair)
        before, after = (statistics.median(side) for side in zip(*pairs, strict=True))
        is_whole = all(number == round(number) for number in pair)
        if len(set(pairs)) == 1 and len(pairs) >= (EXACT_AFTER if is_whole else MIN_PAIRS):
            return Measured(before, after, after > before if higher else after < before, "")
        if len(pairs) < MIN_PAIRS:
            continue
        ratio, low, high = ratio_with_interval(_as_costs(pairs, higher))
        # Each look is a chance to be fooled, so to stop early the whole interval must be past the least gain.
        # Giving up is the lesser mistake, and takes only the estimate and half of its margin.
        is_clear = low > LEAST_GAIN or math.sqrt(ratio * high) < LEAST_GAIN
        if is_clear or len(pairs) >= MAX_PAIRS or time.monotonic() > deadline:
            break
    detail = f"{ratio:.2f} times as good ({low:.2f} to {high:.2f} at 99%), in {len(pairs)} pairs of runs"
    return Measured(before, after, low > 1 and ratio > LEAST_GAIN, detail)


def _as_costs(pairs: list[tuple[float, float]], higher: bool) -> list[tuple[float, float]]:
    """Positive, and better when lower. Numbers that are not all positive are compared by their difference."""
    numbers = [number for pair in pairs for number in pair]
    if min(numbers) <= 0:
        size = max(map(abs, numbers))
        pairs = [(math.exp(old / size), math.exp(new / size)) for old, new in pairs]
    return [(new, old) for old, new in pairs] if higher else pairs
