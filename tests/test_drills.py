"""The short form of the fault drill, which needs Linux and its namespaces."""

import subprocess
import sys
from pathlib import Path

import pytest


def run_drill(*arguments):
    if (
        sys.platform != "linux"
        or subprocess.run(["unshare", "--map-root-user", "--mount", "--net", "true"]).returncode
    ):
        pytest.skip("this machine allows no namespaces")
    done = subprocess.run(
        [sys.executable, "-m", *arguments], cwd=Path(__file__).parents[1], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.release
@pytest.mark.timeout(900)
def test_kills_a_full_disk_and_a_jump_of_the_clock_lose_nothing():
    assert "11 kills" in run_drill("benchmarks.faults", "--short")
