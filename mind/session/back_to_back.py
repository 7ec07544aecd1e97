"""Asked-for work runs back to back, from the night's start until the agenda, the budget or the night ends."""

from collections.abc import Callable, Iterator
from datetime import timedelta

from mind.day.schedule import hours_to_start_in
from mind.life import Life
from mind.session.admission import why_none_would_start
from mind.session.choosing import Asked
from storage.locks import is_held
from storage.tables.sessions import Session

# Held by the one process that works through the agenda at night.
AGENDA_LOCK = "agenda"
AT_NIGHT = Asked(is_scheduled=True)


def why_it_ends(life: Life, asked: Asked) -> str:
    """Why no further session of asked-for work would start now. Empty if one would."""
    if asked.is_scheduled:
        schedule, timeout = life.config.schedule, timedelta(seconds=life.config.agent.timeout_seconds)
        start, end = hours_to_start_in(life.today(), schedule, timeout)
        if not (schedule.night_sessions and start <= life.now() <= end):
            return "it is not night"
    return why_none_would_start(life, "night", asked)


def is_due(life: Life) -> bool:
    """For the scheduler: at the night's start, and again after a kill, a new item or a limit that has lifted."""
    if why_it_ends(life, AT_NIGHT):
        return False
    return not (is_held(life.home, AGENDA_LOCK) or is_held(life.home, "session"))


def work_through(life: Life, asked: Asked, hold: Callable[[], Session | None]) -> Iterator[Session]:
    """Yields each session that `hold` held. One that was turned away is the last."""
    while not why_it_ends(life, asked) and (session := hold()):
        yield session
        if session.status == "skipped":
            return
        life.read_settings()
