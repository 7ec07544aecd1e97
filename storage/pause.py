"""Whether dispatch is paused. It is a plain file, because a running session looks at it many times a second."""

import json
from pathlib import Path
from typing import NamedTuple

from storage.files import write_atomically
from storage.home import Home


class Pause(NamedTuple):
    reason: str = ""
    # Failures up to this session were before the last `resume`, and no longer count.
    forgiven_through: int = 0


def read_pause(home: Home) -> Pause:
    try:
        return Pause(**json.loads(Path(home.path("pause.json")).read_bytes()))
    except FileNotFoundError:
        return Pause()
    except (ValueError, TypeError):
        return Pause("pause.json in the home is damaged")


def write_pause(home: Home, pause: Pause) -> None:
    write_atomically(home.path("pause.json"), json.dumps(pause._asdict()))
