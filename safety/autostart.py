"""How the hook starts a resident of its own, and what makes that one leave.

It stays only while its lease, a file in the home, exists. So deleting the home ends it, and no process id is needed.
"""

import fcntl
import os
import sys
import time
from contextlib import suppress

from safety.protocol import SOCKET_NAME
from storage.errors import IntrusiveError
from storage.home import HOME_VARIABLE, Home

# Set to 0 where no process may outlive a call, as in a test.
SWITCH_VARIABLE = "INTRUSIVE_RESIDENT"
IDLE_SECONDS = 15 * 60
# How long a resident that failed to start keeps the hook from trying again.
RETRY_SECONDS = 60
_LEAVING_SECONDS = 20
# What git and the guard need. The host's other variables may be keys.
_KEPT_VARIABLES = ("HOME", "USER", "TMPDIR", "LANG", "LC_ALL", "LC_CTYPE", "XDG_CONFIG_HOME", "DEVELOPER_DIR")
_GIT_SETTINGS = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
# Only Linux shows whether a process is confined. Elsewhere, hosts set one of these inside their sandbox.
_SANDBOX_VARIABLES = ("SANDBOX", "CODEX_SANDBOX", "SANDBOX_RUNTIME")


def lease_path(home: Home) -> str:
    return home.path("run", "guard.lease")


def is_self_started(home: Home) -> bool:
    return os.path.exists(lease_path(home))


def has_failed(home: Home) -> bool:
    """Whether the last one never came to listen. Ask only while nobody holds the resident's lock."""
    return is_self_started(home) and not os.path.exists(home.path("run", SOCKET_NAME))


def is_starting(home: Home) -> bool:
    """Or has failed too lately to be tried again."""
    with suppress(FileNotFoundError):
        return has_failed(home) and 0 <= time.time() - os.path.getmtime(lease_path(home)) < RETRY_SECONDS
    return False


def start(home: Home, cwd: str) -> None:
    """Does not wait for it. The lock is taken here and handed on, so of many calls at once only one starts it."""
    is_sandboxed = sys.platform != "linux" and any(map(os.getenv, _SANDBOX_VARIABLES))
    if os.getenv(SWITCH_VARIABLE) == "0" or is_sandboxed or not os.path.exists(home.config):
        return
    with suppress(OSError, ValueError), open(home.runtime_file("guard.lock"), "ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if is_starting(home):
            return
        with suppress(FileNotFoundError):
            os.unlink(home.path("run", SOCKET_NAME))
        with open(lease_path(home), "wb"):
            pass
        _spawn(home, lock.fileno(), cwd)


def _spawn(home: Home, lock: int, cwd: str) -> None:
    """With none of the host's pipes, which it would wait on, and outside its process group, which it may kill."""
    import subprocess

    from safety.hosts import guarded_hosts

    moved = [name for host in guarded_hosts() for name in host.location_variables]
    env = {
        name: os.environ[name] for name in (*_KEPT_VARIABLES, *_GIT_SETTINGS, *moved) if name in os.environ
    }
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    subprocess.Popen(
        [sys.executable, "-I", "-m", "safety.resident", cwd],
        env=env | {"PATH": path, HOME_VARIABLE: home.root},
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[lock],
        start_new_session=True,
    )


def dismiss(home: Home) -> bool:
    """Ends a resident that the hook started, and waits for that. Returns whether one was running."""
    from storage.locks import is_held

    if not is_self_started(home):
        return False
    was_running, deadline = is_held(home, "guard"), time.monotonic() + _LEAVING_SECONDS
    with suppress(FileNotFoundError):
        os.unlink(lease_path(home))
    # A new lease means that it has left, and that a call has started the next.
    while is_held(home, "guard") and not is_self_started(home):
        if time.monotonic() > deadline:
            raise IntrusiveError(
                f"The resident guard of {home.root} did not stop within {_LEAVING_SECONDS} s."
            )
    return was_running
