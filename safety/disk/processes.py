"""Which running processes a session started. They inherit its id in their environment."""

import os
from contextlib import suppress

import psutil

from storage.home import SESSION_VARIABLE


def is_from_session(pid: int, session: int) -> bool:
    with suppress(psutil.Error, OverflowError):
        return psutil.Process(pid).environ().get(SESSION_VARIABLE) == str(session)
    return False


def matching(text: str) -> list[int]:
    """The processes with this text in their command line, which include all that `pkill` would signal."""
    return [
        process.pid
        for process in psutil.process_iter(["name", "cmdline"])
        if text in " ".join([process.info["name"] or "", *(process.info["cmdline"] or ())])
        and process.pid != os.getpid()
    ]
