"""A session that the human starts from the dashboard, which must not wait for it."""

import os
import subprocess
import threading

from mind.life import Life
from storage.errors import IntrusiveError
from world import dashboard
from world.processes import python_module


def start_session_now(life: Life, slot: str) -> None:
    """Starts `intrusive run`, and does not wait for it."""
    if life.home.is_simulated:
        raise IntrusiveError("No session runs in a demo.")
    life.read_catalog()
    with open(os.path.join(life.home.folder("logs"), "run-now.log"), "wb") as log:
        argv = python_module("cli", "run", "night" if slot == "night" else "pop-in")
        process = subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=dashboard.usual_environment()
        )
    threading.Thread(target=process.wait, daemon=True).start()
