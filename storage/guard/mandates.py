"""What the guard must know of a session that we started. It exists only while that session runs."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from storage.files import write_atomically
from storage.home import Home

# `off` also means ask, but no amount of trust will change it.
Gate = Literal["act", "ask", "off"]


class Mandate(NamedTuple):
    session: int
    folder: str
    branch: str | None
    projects: list[str]
    gates: dict[str, Gate]
    # In case the process that should withdraw it is killed.
    expires_at: float
    # Folders of the home that it may treat like temp folders.
    caches: Sequence[str] = ()
    # The one among them that INTRUSIVE_SCRATCH names.
    scratch: str = ""


def _path(home: Home, session: object, suffix: str = "json") -> str:
    return home.path("guard", "sessions", f"{session}.{suffix}")


def issue(home: Home, mandate: Mandate, approved_fingerprint: str = "") -> None:
    home.folder("guard", "sessions")
    if approved_fingerprint:
        write_atomically(_path(home, mandate.session, "once"), approved_fingerprint)
    write_atomically(_path(home, mandate.session), json.dumps(mandate._asdict()))


def withdraw(home: Home, session: int) -> None:
    for suffix in ("json", "once"):
        with suppress(FileNotFoundError):
            os.unlink(_path(home, session, suffix))


def current(home: Home, session: str) -> Mandate | None:
    with suppress(FileNotFoundError), open(_path(home, session if session.isdecimal() else ""), "rb") as file:
        mandate = Mandate(**json.load(file))
        return mandate if time.time() < mandate.expires_at else None
    return None


def use_approval(home: Home, session: int, fingerprint: str, *, spend: bool = True) -> bool:
    """Of two calls that race for it, only the one that removes the file has it."""
    with suppress(FileNotFoundError), open(_path(home, session, "once"), encoding="utf-8") as file:
        if file.read() == fingerprint:
            if spend:
                os.unlink(file.name)
            return True
    return False
