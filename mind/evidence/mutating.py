"""Runs the tests on mutants, on two benches where that pays, until the time is up."""

import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from threading import Event
from typing import Literal

from mind.evidence import runners
from mind.evidence.checking import Checker
from mind.evidence.mutants import Mutant
from storage.check_results import Checked
from storage.errors import IntrusiveError
from world.sandbox import backends
from world.workspaces.loose_files import is_plain_file

# `void`: it did not build, or only a linter objected.
Fate = Literal["killed", "survived", "void"]
# A run that takes this many times as long, and these seconds more, is looping.
SLOWDOWN, GRACE_SECONDS = 4, 5


class MutantRunner:
    def __init__(
        self, checker: Checker, tip: str, on_tip: Checked, deadline: float, progress: Callable[[str], None]
    ) -> None:
        """Tests that fail `on_tip` kill nothing. `deadline` is by the monotonic clock."""
        self._on_tip = on_tip
        self._checker, self._tip, self.deadline, self._progress = checker, tip, deadline, progress
        self._is_over = Event()
        self._twin = checker.twin(self._is_over.is_set)
        self._writes = count(1)

    def close(self) -> None:
        self._twin.close()

    def run(
        self,
        commit: str,
        mutants: Sequence[Mutant],
        until: Fate | None = None,
        control: Checked | None = None,
    ) -> dict[Mutant, Fate]:
        """On a commit that is the tip, with perhaps other tests. `control` is its result with no mutant, if known."""
        fates: dict[Mutant, Fate] = {}
        if mutants and control and (control.passed or control.failures):
            self._checker.visit(commit, like=self._tip)
        elif not mutants or not (control := self._control(self._checker, commit)):
            return fates
        waiting = deque(mutants)

        def work(checker: Checker) -> None:
            while until not in fates.values() and time.monotonic() + control.seconds < self.deadline:
                try:
                    mutant = waiting.popleft()
                except IndexError:
                    return
                fates[mutant] = self._fate(checker, mutant, control)
                self._progress(
                    f"Mutant {len(fates)} of {len(mutants)}, at {mutant.path}:{mutant.line}: {fates[mutant]}"
                )

        def help_out() -> None:
            with suppress(IntrusiveError):  # The first bench does it all then.
                if self._control(self._twin, commit):
                    is_helping.set()
                    work(self._twin)

        is_helping = Event()
        self._is_over.clear()
        with ThreadPoolExecutor(1) as pool:
            helper = pool.submit(help_out) if self._is_worth_a_twin(control, len(mutants)) else None
            try:
                work(self._checker)
                if helper and is_helping.is_set():
                    helper.result()
            finally:
                self._is_over.set()
        return fates

    def _is_worth_a_twin(self, control: Checked, mutants: int) -> bool:
        # Two runs that shared a loopback could fail each other.
        is_apart = self._checker.project.sandbox and backends.available() == "bubblewrap"
        has_core = (os.cpu_count() or 1) > 1 and not self._checker.project.network
        work = min(control.seconds * mutants, self.deadline - time.monotonic())
        return is_apart and has_core and work > 2 * (self._checker.set_up.seconds + control.seconds + 1)

    def _control(self, checker: Checker, commit: str) -> Checked | None:
        """It also leaves the build warm, since the bench is not cleaned between mutants."""
        if (seconds := self.deadline - time.monotonic()) <= 0:
            return None
        checker.visit(commit, like=self._tip)
        control = checker.run_here(seconds, stops_early=self._on_tip.passed)
        is_usable = control.passed or (control.failures and not control.is_worse_than(self._on_tip))
        return control if is_usable and not control.doubt else None

    def _fate(self, checker: Checker, mutant: Mutant, control: Checked) -> Fate:
        with self._applied(checker, mutant) as is_applied:
            if not is_applied or not (
                checker.reads_source or checker.set_up.run(checker.bench.folder, is_accepted=False).succeeded
            ):
                return "void"
            run = checker.run_here(SLOWDOWN * control.seconds + GRACE_SECONDS, stops_early=control.passed)
        if run.result != "failed":
            return "survived" if run.passed else "killed"
        if not control.passed:
            return "killed" if run.newly_failing(control) else "survived" if run.failures else "void"
        if control.count("passed"):
            return "killed" if run.count("failed") or run.failures else "void"
        return "void" if re.search(runners.table().build_failure, run.output) else "killed"

    @contextmanager
    def _applied(self, checker: Checker, mutant: Mutant) -> Iterator[bool]:
        file = Path(checker.bench.folder, mutant.path)

        def write(text: str) -> bool:
            # The tests may have put a link there. Caches go by the time, in whole seconds.
            if is_plain := is_plain_file(file):
                file.write_bytes(os.fsencode(text))
                os.utime(file, (moment := time.time() + next(self._writes), moment))
            return is_plain

        try:
            yield write(mutant.text)
        finally:
            write(mutant.source)
