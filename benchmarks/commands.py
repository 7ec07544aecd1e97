"""How long each command takes that runs no agent, on a new home and on one with a year's records.

Each is shown beside the import of the libraries that none of them can do without.
"""

import os
import shlex
import sys
import tempfile
from pathlib import Path

from benchmarks.large_home import large_home
from benchmarks.timing import Contender, median_milliseconds

BASELINE = "import duckdb, pydantic, typer"
# Ten sessions and 2,000 tool calls a day. Calls are kept for 90 days.
SESSIONS, DECISIONS = 3650, 180_000
COMMANDS = """day, mood, log learn day Done, schedule, stats, why, history, thoughts list, brief, trust, status, doctor,
    review list, review list --all, leads, evolution, evolution history, journal, achievements, memory add Tea,
    memory recall rounding, memory pins, agenda list, agenda suggest, wal search tea, guard log, guard report,
    guard check ls, guard rules, undo list, config get agent.name"""


def main() -> None:
    intrusive = str(Path(sys.executable).with_name("intrusive"))
    commands = [command.strip() for command in COMMANDS.split(",")]
    with tempfile.TemporaryDirectory() as scratch:
        homes = {"new": f"{scratch}/new", "year": large_home(f"{scratch}/year", SESSIONS, DECISIONS).root}
        contenders = {BASELINE: Contender([sys.executable, "-c", BASELINE])} | {
            f"{command} {age}": Contender(
                [intrusive, *shlex.split(command)], os.environ | {"INTRUSIVE_HOME": root}
            )
            for command in commands
            for age, root in homes.items()
        }
        times = median_milliseconds(contenders, rounds=3, cwd=scratch)
    print(f"{BASELINE}: {times[BASELINE]:.0f} ms\n{'':24}{'new':>8}{'year':>8}")
    for command in sorted(commands, key=lambda command: -times[f"{command} year"]):
        print(
            f"{command:24}" + "".join(f"{times[f'{command} {age}'] / times[BASELINE]:7.1f}×" for age in homes)
        )


if __name__ == "__main__":
    main()
