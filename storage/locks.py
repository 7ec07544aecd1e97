"""File locks in the home. The kernel drops them when their holder dies, so they are never stale."""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from storage.home import Home

# Only the next in line has to be quick. A crowd that looked as often would take the CPU from the holder.
_NEXT_POLL_SECONDS, _CROWD_POLL_SECONDS = 0.005, 0.05
# Two threads that probe a lock at once could each take the other for its holder.
_PROBING = threading.Lock()


def lock(home: Home, name: str, wait_seconds: float = -1) -> BaseFileLock:
    return FileLock(home.runtime_file(f"{name}.lock"), timeout=wait_seconds, poll_interval=_NEXT_POLL_SECONDS)


@contextmanager
def fair_lock(home: Home, name: str, stall_seconds: float) -> Iterator[None]:
    """Waits for as long as the queue moves, and times out once nobody has got the lock for `stall_seconds`.

    Whoever is next holds a second lock while waiting, so that a busy holder cannot let go and cut in again.
    """
    last_turn = Path(home.runtime_file(f"{name}-turn.lock"))
    seen, moved_at = _touched_at(last_turn), time.monotonic()

    def wait_for(wanted: BaseFileLock, poll_seconds: float) -> AbstractContextManager[object]:
        nonlocal seen, moved_at
        while True:
            try:
                return wanted.acquire(stall_seconds / 10, poll_seconds)
            except Timeout:
                if (latest := _touched_at(last_turn)) != seen:
                    seen, moved_at = latest, time.monotonic()
                elif time.monotonic() - moved_at >= stall_seconds:
                    raise

    with ExitStack() as held:
        with wait_for(lock(home, f"{name}-next"), _CROWD_POLL_SECONDS):
            held.enter_context(wait_for(lock(home, name), _NEXT_POLL_SECONDS))
            last_turn.touch()
        yield


def _touched_at(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


def is_held(home: Home, name: str) -> bool:
    try:
        # Waits a moment, because another process may be probing the same lock.
        with _PROBING, lock(home, name, wait_seconds=0.05):
            return False
    except Timeout:
        return True
