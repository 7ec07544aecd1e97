"""Runs one command on both commits: to compare its output or its time, or to confirm a fault."""

import difflib
import math
import re
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import cycle
from typing import Literal, TypeVar

from mind.evidence import canary
from mind.evidence.checking import COULD_NOT_START, Checker, can_run
from mind.evidence.preparing import SetUpError
from storage.evidence import Challenge, Comparison
from storage.secrets.masking import mask_secrets, masked_end
from storage.text import cut
from world.processes import Finished
from world.sandbox.confinement import NO_SANDBOX

MAX_DETAIL_CHARACTERS = 3000
# Pairs of timed runs: at least the first figure, and more while the time lasts.
MIN_PAIRS, MAX_PAIRS, TIMING_SECONDS = 6, 20, 20
# Two checkouts of one commit can differ by this much, however often they are timed.
LEAST_GAIN = 1.03
Side = TypeVar("Side")
_Z_99 = 2.576
SEES_NO_CHANGE = "It prints the same with the changed files broken, so it shows nothing about them."


def same(checker: Checker, base: str, tip: str, command: str, scratch: str | None = None) -> Comparison:
    def result(word: Literal["same", "differs", "failed"], detail: str = "", doubt: str = "") -> Comparison:
        detail = cut(mask_secrets(detail), MAX_DETAIL_CHARACTERS)
        return {
            "kind": "output",
            "command": mask_secrets(command),
            "result": word,
            "detail": detail,
            "doubt": doubt,
        }

    old, new = (run_on(checker, commit, command, scratch) for commit in (base, tip))
    if not old.succeeded:
        return result("failed", f"It fails on the old code. {masked_end(old.stdout, 500)}")
    if old.is_cut or new.is_cut:
        return result("failed", "It prints more than 2 MB. Pipe it through sha256sum.")
    if new.succeeded and new.stdout == old.stdout:
        if not new.stdout.strip():
            return result("same", doubt="It prints nothing, so only its exit code was compared.")
        is_blind = not _reads_the_change(checker, base, tip, command, scratch, new)
        return result("same", doubt=SEES_NO_CHANGE if is_blind else "")
    if new.succeeded and run_on(checker, base, command, scratch).stdout != old.stdout:
        return result(
            "failed", "Its output differs from run to run on the old code, so it cannot be compared."
        )
    ending = [] if new.succeeded else [f"[{_ending(new)}]"]
    lines = difflib.unified_diff(
        old.stdout.split("\n"), [*new.stdout.split("\n"), *ending], "old", "new", lineterm=""
    )
    return result("differs", "\n".join(lines))


def _reads_the_change(
    checker: Checker, base: str, tip: str, command: str, scratch: str | None, new: Finished
) -> bool:
    if not (changed := canary.changed_programs(str(checker.project.path), base, tip)):
        return True
    alter = partial(canary.break_files, paths=changed, only_when_run=True)

    def notices() -> bool:
        on_broken = checker.command_here(command, scratch)
        return not on_broken.succeeded or on_broken.stdout != new.stdout

    checker.visit(tip)
    alter(checker.bench.folder)
    # It may read what the set-up builds.
    return notices() or bool(
        checker.project.setup and (not checker.prepared.show_altered(tip, alter) or notices())
    )


def faster(checker: Checker, base: str, tip: str, command: str, scratch: str | None = None) -> Comparison:
    def result(
        word: Literal["same", "faster", "slower", "failed"], detail: str, doubt: str = ""
    ) -> Comparison:
        return {
            "kind": "time",
            "command": mask_secrets(command),
            "result": word,
            "detail": detail,
            "doubt": doubt,
        }

    with closing(checker.twin()) as twin:
        printed = set()
        # These runs also warm the caches.
        for side, own, commit in (("old", twin, base), ("new", checker, tip)):
            if not (first := run_on(own, commit, command, scratch)).succeeded:
                return result("failed", f"It fails on the {side} code. {masked_end(first.stdout, 500)}")
            printed.add(re.sub(r"[\d.]+\s*\w*|\s", "", first.stdout))  # A benchmark prints its own times.
        pairs = list(_timed_pairs(twin, checker, command, scratch))
    if not all(map(all, pairs)):
        return result("failed", "It fails in some runs.")
    ratio, low, high = ratio_with_interval(pairs)
    old, new = (statistics.median(side) for side in zip(*pairs, strict=True))
    figures = (
        f"{ratio:.2f} times as fast ({low:.2f} to {high:.2f} at 99%): {old:.3f} s before, {new:.3f} s now"
    )
    word: Literal["same", "faster", "slower"] = (
        "faster" if low > LEAST_GAIN else "slower" if high < 1 / LEAST_GAIN else "same"
    )
    doubt = "It prints something else on the new code, so it may be doing less." if len(printed) > 1 else ""
    return result(word, f"{figures}, in {len(pairs)} pairs of runs.", doubt if word == "faster" else "")


def ratio_with_interval(pairs: list[tuple[float, float]]) -> tuple[float, float, float]:
    """The geometric mean of old over new, and its bounds by Student's t."""
    logs, freedom, z = [math.log(old / new) for old, new in pairs], len(pairs) - 1, _Z_99
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    mean, margin = statistics.mean(logs), t * statistics.stdev(logs) / math.sqrt(len(logs))
    return math.exp(mean), math.exp(mean - margin), math.exp(mean + margin)


def _timed_pairs(
    old: Checker, new: Checker, command: str, scratch: str | None
) -> Iterator[tuple[float, float]]:
    """In seconds, or 0 for a run that failed."""
    # The shell takes the time, so that the sandbox's own start is no part of it.
    line = f"TIMEFORMAT=%3R; time {{ (\n{command}\n) >/dev/null 2>&1; }}"

    def seconds(checker: Checker) -> float:
        run = checker.command_here(line, scratch)
        found = re.search(r"(\d+)[.,](\d+)\s*\Z", run.stdout)
        return max(float(f"{found[1]}.{found[2]}"), 0.001) if found and run.succeeded else 0

    deadline = time.monotonic() + TIMING_SECONDS
    for count, pair in enumerate(alternating(old, new, seconds), 1):
        yield pair
        if not all(pair) or count >= MAX_PAIRS or (count >= MIN_PAIRS and time.monotonic() > deadline):
            return


def alternating(old: Side, new: Side, read: Callable[[Side], float]) -> Iterator[tuple[float, float]]:
    """Pairs of old and new, without end. The two take turns to go first."""
    for order in cycle([(new, old), (old, new)]):
        numbers = {side: read(side) for side in order}
        yield numbers[old], numbers[new]


def challenge(checker: Checker, base: str, tip: str, command: str, scratch: str | None = None) -> Challenge:
    """The command should fail if the work is wrong. It counts only if it does so twice."""
    new = run_on(checker, tip, command, scratch)
    output = masked_end(new.stdout, MAX_DETAIL_CHARACTERS)
    could_run = new.exit_code not in COULD_NOT_START and "No such file or directory" not in output[-200:]
    if could_run and not new.succeeded and not run_on(checker, tip, command, scratch).succeeded:
        passed_before = run_on(checker, base, command, scratch).succeeded
        return {
            "command": mask_secrets(command),
            "result": "regression" if passed_before else "unmet",
            "output": output,
        }
    return {"command": mask_secrets(command), "result": "not-shown", "output": output}


def run_on(checker: Checker, commit: str, command: str, scratch: str | None) -> Finished:
    if not can_run(checker.project):
        return Finished("exited", COULD_NOT_START[0], NO_SANDBOX, "", 0)
    try:
        checker.visit(commit)
    except SetUpError as error:
        return Finished("exited", COULD_NOT_START[0], str(error), "", 0)
    return checker.command_here(command, scratch)


def _ending(run: Finished) -> str:
    return f"exit {run.exit_code}" if run.ending == "exited" else run.ending
