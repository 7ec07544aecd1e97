"""What the sandbox adds to one command, with warm caches: `python -m benchmarks.confinement REPOSITORY [LINE]`."""

import statistics
import sys
import tempfile
import time
from dataclasses import replace
from unittest.mock import patch

from mind.evidence.checking import checker_for
from storage.home import Home
from storage.settings.config import Config
from world.git import head_of
from world.sandbox import backends

RUNS = 21


def main(repository: str, line: str = "true") -> None:
    with tempfile.TemporaryDirectory() as folder:
        checker = checker_for(Home(folder), Config().project(repository), head_of(repository), "benchmark")
        place = checker.visit(checker.accepted)
        choices = [None, *filter(backends.works, ("bubblewrap", "landlock"))]
        seconds: dict[str | None, list[float]] = {choice: [] for choice in choices}
        for _ in range(RUNS):
            for choice in choices:
                sandbox, started = replace(checker.sandbox, is_on=bool(choice)), time.perf_counter()
                running = sandbox.running(line, "check", checker.bench.folder, place, 600)
                with patch.object(backends, "available", return_value=choice), running as ran:
                    assert ran.succeeded, ran.finished.stdout
                seconds[choice].append(time.perf_counter() - started)
        checker.bench.remove()
    plain = statistics.median(seconds.pop(None))
    print(f"unconfined: {plain:.3f} s")
    for choice, times in seconds.items():
        confined = statistics.median(times)
        print(
            f"{choice}: {confined:.3f} s, {confined / plain:.2f} times that, or {confined - plain:.3f} s more"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
