"""File locks in the home. The kernel drops them when their holder dies, so they are never stale."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import BaseFileLock, FileLock, Timeout

from storage.home import Home


def lock(home: Home, name: str, wait_seconds: float = -1) -> BaseFileLock:
    return FileLock(home.runtime_file(f"{name}.lock"), timeout=wait_seconds, poll_interval=0.005)


@contextmanager
def fair_lock(home: Home, name: str, wait_seconds: float) -> Iterator[None]:
    """Whoever is next holds a second lock while waiting, so that a busy holder cannot let go and cut in again."""
    with ExitStack() as held:
        with lock(home, f"{name}-next", wait_seconds):
            held.enter_context(lock(home, name, wait_seconds))
        yield


def is_held(home: Home, name: str) -> bool:
    try:
        # Waits a moment, because another process may be probing the same lock.
        with lock(home, name, wait_seconds=0.05):
            return False
    except Timeout:
        return True
