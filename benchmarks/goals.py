"""How many attempts at a goal are kept. Each is one real session in a new home, on a fresh clone.

    python -m benchmarks.goals REPOSITORY CHECK MEASURE TIMES ATTEMPT...

An ATTEMPT is a shell line that stands in for the agent, and is made TIMES times.
"""

import os
import shlex
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.sittings import become_a_new_user, life_with, shell
from mind.session.sequence import hold_session
from mind.work import goals
from storage.tables.goals import attempts_at


def is_kept(repository: Path, check: str, measure: str, line: str, folder: Path) -> bool:
    shell(f"git clone -q {shlex.quote(str(repository))} project", folder)
    life = life_with(folder / "home", folder / "project", line, check, goals.measured_by(measure))
    session = hold_session(life)
    with life.database.lease() as db:
        if not (attempts := attempts_at(db, 1)):
            raise SystemExit(f"No attempt was made: {session and session.reason}")
    attempt, load = attempts[0], os.getloadavg()[0]
    print(
        f"  {attempt.result}: {attempt.before} to {attempt.after}, at load {load:.0f}. {attempt.detail}",
        flush=True,
    )
    return attempt.result == "kept"


def main(repository: str, check: str, measure: str, times: str, *lines: str) -> None:
    with TemporaryDirectory() as user:
        become_a_new_user(Path(user), Path(sys.executable).parent)
        for line in lines:
            kept = 0
            for _ in range(int(times)):
                with TemporaryDirectory() as folder:
                    kept += is_kept(Path(repository).resolve(), check, measure, line, Path(folder))
            print(f"Kept {kept} of {times}: {line}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 5 else sys.exit(__doc__)
