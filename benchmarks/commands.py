"""How long the quick commands take, beside the import of the libraries that they cannot do without."""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import Contender, median_milliseconds

BASELINE = "import duckdb, pydantic, typer"


def main() -> None:
    intrusive = str(Path(sys.executable).with_name("intrusive"))
    with tempfile.TemporaryDirectory() as scratch:
        env = os.environ | {"INTRUSIVE_HOME": f"{scratch}/home"}
        contenders = {
            BASELINE: Contender([sys.executable, "-c", BASELINE]),
            "day": Contender([intrusive, "day"], env),
            "mood": Contender([intrusive, "mood"], env),
            "log": Contender([intrusive, "log", "learn", "day", "A summary: plain."], env),
        }
        times = median_milliseconds(contenders, rounds=20, cwd=scratch)
    for name, milliseconds in times.items():
        print(f"{name:32} {milliseconds:6.0f} ms  {milliseconds / times[BASELINE]:.2f}×")


if __name__ == "__main__":
    main()
