"""A database that cannot be used. Incidents and the outbox are in it, so this alert does without them."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from filelock import Timeout

from mind.calendar import is_quiet
from mind.health.checks import Check
from mind.health.machine import unusable_database
from mind.life import Life
from storage.errors import DatabaseError, IntrusiveError
from storage.home import Home
from storage.invocation import runnable
from storage.locks import lock
from storage.secrets.masking import mask_secrets
from world.channels import enabled_channels, pieces, send

RETRY_AFTER = timedelta(minutes=5)
# Has a file for each channel that was tried: empty once the message is sent, or else saying why it was not.
_TOLD = "outage"


def report(life: Life, error: DatabaseError) -> list[Check]:
    """Tells the human once on each channel. Returns the red light, and a yellow one for a channel that fails."""
    checks = [unusable_database(error)]
    if is_quiet(life.now(), life.config.schedule):
        return checks
    text = runnable(mask_secrets(f"{life.config.agent.name} needs you. {checks[0]}"), life.home)
    with suppress(Timeout), lock(life.home, "outbox", wait_seconds=0):
        for channel in enabled_channels(life.config.notify):
            if problem := _tell_once(life, channel, text):
                detail = f"a message is waiting to be tried again: {problem}"
                checks.append(Check(channel, "yellow", detail, "check the notify settings"))
    return checks


def _tell_once(life: Life, channel: str, text: str) -> str:
    note = Path(life.home.folder("run", _TOLD), channel)
    if note.exists():
        problem, age = note.read_text(encoding="utf-8"), life.now().timestamp() - note.stat().st_mtime
        if not problem or 0 <= age < RETRY_AFTER.total_seconds():
            return problem
    try:
        for piece in pieces(channel, text):
            send(channel, piece, life.config.notify, life.home)
        problem = ""
    except IntrusiveError as error:
        problem = mask_secrets(str(error))
    note.write_text(problem, encoding="utf-8")
    return problem


@contextmanager
def reported(life: Life) -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        report(life, error)
        raise


def end(home: Home) -> None:
    """Forgets the outage, so that the next one is reported."""
    with suppress(FileNotFoundError):
        shutil.rmtree(home.path("run", _TOLD))
