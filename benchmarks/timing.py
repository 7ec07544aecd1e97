"""Times whole processes in turns, so that a busy moment slows every contender alike."""

import statistics
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Contender:
    argv: Sequence[str]
    env: Mapping[str, str] | None = None
    stdin: bytes = b""


def median_milliseconds(contenders: Mapping[str, Contender], rounds: int, cwd: str) -> dict[str, float]:
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, run in contenders.items():
            time.sleep(0.02)  # Whatever the last contender does after answering must not slow this one.
            started = time.perf_counter()
            subprocess.run(run.argv, input=run.stdin, env=run.env, cwd=cwd, capture_output=True, check=True)
            samples[name].append(1000 * (time.perf_counter() - started))
    # The first round only warms the caches.
    return {name: statistics.median(times[1:]) for name, times in samples.items()}
