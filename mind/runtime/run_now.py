"""A session that the human starts from the dashboard, which must not wait for it."""

import subprocess
import threading
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from mind.life import Life
from mind.reports.live import ASKED_LOCK, FAILURE_FILE
from mind.session import admission
from mind.session.choosing import Asked
from storage.errors import IntrusiveError
from storage.files import write_atomically
from storage.locks import is_held
from storage.secrets.masking import masked_end
from storage.settings.agent import Slot
from world import dashboard
from world.processes import python_module

_BUSY = "A session is already running or starting, so no second one was started."


def start_session_now(life: Life, slot: Slot, asked: Asked | None = None) -> None:
    """Starts `intrusive run`, unless it would be turned away. Two tabs that both ask get one session."""
    if life.home.is_demo:
        raise IntrusiveError("No session runs in a demo.")
    life.read_catalog()
    starting = FileLock(life.home.runtime_file(f"{ASKED_LOCK}.lock"), thread_local=False)
    try:
        starting.acquire(timeout=0.5)
    except Timeout:
        raise IntrusiveError(_BUSY) from None
    try:
        if is_held(life.home, "session"):
            raise IntrusiveError(_BUSY)
        if reason := admission.why_none_would_start(life, slot, asked):
            raise IntrusiveError(f"No session was started: {reason}.")
        failure = Path(life.home.runtime_file(FAILURE_FILE))
        failure.unlink(missing_ok=True)
        log = Path(life.home.folder("logs"), "run-now.log")
        with log.open("wb") as output:
            argv = python_module("cli", "run", "night" if slot == "night" else "pop-in")
            if asked:
                argv += ["--item", str(asked.item)] if asked.item else ["--all"]
            process = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=dashboard.usual_environment(),
            )
    except BaseException:
        starting.release()
        raise
    threading.Thread(target=_wait_for_exit, args=(process, starting, log, failure), daemon=True).start()


def _wait_for_exit(
    process: "subprocess.Popen[bytes]", starting: BaseFileLock, log: Path, failure: Path
) -> None:
    """Stores the output of a run that failed. A run that recorded a session exits with 0, whatever its outcome."""
    try:
        if process.wait():
            said = masked_end(log.read_text(encoding="utf-8", errors="replace"), 1000)
            write_atomically(str(failure), f"{said}\nAll that it printed is in {log}.", durable=False)
    finally:
        starting.release()
