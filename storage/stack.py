"""What a running `up` tells the other commands, in plain files."""

import json
import os
import time
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from storage.files import write_atomically
from storage.home import Home
from storage.locks import is_held

SCHEDULER_STALE = timedelta(seconds=90)
# A worker beats with the hourly health flow.
WORKER_STALE = timedelta(minutes=130)
_LONG_AGO = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class Stack:
    pid: int
    prefect_port: int
    dashboard_port: int

    @property
    def prefect_url(self) -> str:
        return f"http://127.0.0.1:{self.prefect_port}"

    @property
    def dashboard_url(self) -> str:
        """Without the token, so only for looking."""
        return f"http://127.0.0.1:{self.dashboard_port}"


def announce(home: Home, stack: Stack) -> None:
    write_atomically(home.runtime_file("up.json"), json.dumps(asdict(stack)))


def withdraw(home: Home) -> None:
    Path(home.runtime_file("up.json")).unlink(missing_ok=True)


def running_stack(home: Home) -> Stack | None:
    try:
        note = Path(home.runtime_file("up.json")).read_text(encoding="utf-8")
    except FileNotFoundError:
        return None
    return Stack(**json.loads(note)) if is_held(home, "up") else None


@dataclass(frozen=True)
class Beat:
    """When Prefect's runs were last in line with the plan, and since when that has been so without a gap."""

    at: datetime
    since: datetime
    by_worker: bool = False
    # On a clock that stands still during sleep, and that setting the time does not move.
    uptime: float = 0
    search_path: str = ""

    def is_fresh(self, now: datetime) -> bool:
        # Either way, since the clock may have been set back.
        return abs(now - self.at) <= (WORKER_STALE if self.by_worker else SCHEDULER_STALE)

    def is_overdue(self, now: datetime) -> bool:
        """A scheduler whose machine has only just woken has not had its chance yet."""
        awake_since = timedelta(seconds=abs(time.monotonic() - self.uptime))
        return not self.is_fresh(now) and (self.by_worker or awake_since > SCHEDULER_STALE)


def beat(home: Home, now: datetime, *, by_worker: bool = False) -> None:
    last = last_beat(home)
    since = last.since if last and last.is_fresh(now) else now
    note = asdict(Beat(now, since, by_worker, time.monotonic(), os.environ.get("PATH", os.defpath)))
    write_atomically(home.runtime_file("scheduler.beat"), json.dumps(note, default=str), durable=False)


def last_beat(home: Home) -> Beat | None:
    try:
        note = json.loads(Path(home.runtime_file("scheduler.beat")).read_bytes())
    except FileNotFoundError:
        return None
    except ValueError:  # A crash left it empty, which still shows that a scheduler once ran.
        return Beat(_LONG_AGO, _LONG_AGO)
    return Beat(**note | {key: datetime.fromisoformat(note[key]) for key in ("at", "since")})
