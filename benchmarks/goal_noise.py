"""How often a goal's rule finds a gain between two checkouts. It runs the measure with no session or sandbox.

python -m benchmarks.goal_noise OLD NEW MEASURE TIMES
"""

import statistics
import subprocess
import sys

from mind.evidence.comparing import alternating
from mind.evidence.measuring import judged


def main(old: str, new: str, measure: str, times: str) -> None:
    def read(folder: str) -> float:
        return float(subprocess.check_output(measure, shell=True, cwd=folder).split()[-1])

    results = []
    for _ in range(int(times)):
        results.append(result := judged(alternating(old, new, read), higher=False))
        print(f"  {'gain' if result.is_gain else 'no gain'}: {result.detail}", flush=True)
    change = statistics.median(result.after / result.before - 1 for result in results)
    print(
        f"A gain in {sum(result.is_gain for result in results)} of {times}. The median change is {change:+.1%}."
    )


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 5 else sys.exit(__doc__)
