"""What a running `up` tells the other commands, in plain files."""

import json
import os
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from storage.files import write_atomically
from storage.home import Home
from storage.locks import is_held


@dataclass(frozen=True)
class Stack:
    pid: int
    prefect_port: int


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


def beat(home: Home) -> None:
    Path(home.runtime_file("scheduler.beat")).touch()


def last_beat(home: Home) -> datetime | None:
    """When the scheduler last had Prefect's runs in line with the plan."""
    path = home.runtime_file("scheduler.beat")
    return datetime.fromtimestamp(os.path.getmtime(path), UTC) if os.path.exists(path) else None
