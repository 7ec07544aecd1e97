"""A subscription's five-hour and weekly windows: how full each is, and how full the agent may leave it.

A reading covers everyone on the account, and arrives only while an agent runs. Use never falls within a window, so an
old reading is a floor until that window resets, and says nothing afterwards.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from mind.calendar import ONE_DAY, is_quiet, moment_at, ritual_time
from mind.life import Life
from storage.db.database import Connection
from storage.pause import read_pause
from storage.settings.agent import ScheduleSettings
from storage.tables import steps
from world.hosts import host_named
from world.hosts.contract import Window

LENGTHS = {"five-hour": timedelta(hours=5), "weekly": timedelta(days=7)}
# A provider rounds its resets, and its clock is not ours.
_SLACK = timedelta(hours=1)


@dataclass(frozen=True)
class Quota:
    host: str
    window: str
    used: float
    # The agent works only while `used` is below this.
    limit: float
    read_at: datetime
    resets_at: datetime
    is_kept_for_the_morning: bool

    @property
    def is_reached(self) -> bool:
        return self.used >= self.limit

    @property
    def reason(self) -> str:
        setting = "morning_share" if self.is_kept_for_the_morning else "quota_share"
        which = " that you wake into" if self.is_kept_for_the_morning else ""
        return (
            f"{self.used:.0%} of {self.host}'s {self.window} window{which} is used, "
            f"and budget.{setting} is {self.limit:g}"
        )


def as_stored(readings: Iterable[Window]) -> list[dict[str, Any]]:
    return [asdict(window) for window in {window.name: window for window in readings}.values()]


def of_readings(life: Life, host: str, readings: Iterable[Window]) -> list[Quota]:
    """The quotas, from the readings of a run that is going on or has just ended."""
    return _current(life, host, [(window, life.now()) for window in readings])


def on_record(life: Life, db: Connection, host: str, after_session: int = 0) -> list[Quota]:
    if host_named(host).has_key():  # It no longer draws on the subscription that these were read from.
        return []
    runs = steps.with_quota(db, host, life.now() - LENGTHS["weekly"] - _SLACK, after_session)
    readings = [(Window(**window), at) for windows, at in runs for window in windows]
    return _current(life, host, readings)


def in_the_way(life: Life, db: Connection, host: str) -> Quota | None:
    """The quota that blocks this host, if any. Readings from before the last `resume` do not count."""
    return reached(on_record(life, db, host, read_pause(life.home).forgiven_through))


def reached(quotas: list[Quota]) -> Quota | None:
    """Of the quotas that are reached, the one that resets last."""
    return max((quota for quota in quotas if quota.is_reached), key=lambda q: q.resets_at, default=None)


def in_words(life: Life, quotas: list[Quota]) -> str:
    """Describes one host's quotas."""
    windows = (
        f"{one.used:.0%} of the {one.window} window, until {life.local(one.resets_at):%a %H:%M}"
        for one in quotas
    )
    return f"{'; '.join(windows)} (read {life.local(max(one.read_at for one in quotas)):%a %H:%M})"


def _current(life: Life, host: str, readings: list[tuple[Window, datetime]]) -> list[Quota]:
    """The quotas whose windows have not reset yet. `readings` is oldest first."""
    budget, now = life.config.budget, life.now()
    latest = {window.name: (window, at) for window, at in readings}
    waking, quotas = next_waking(now, life.config.schedule), []
    for name, (window, read_at) in sorted(latest.items()):
        if (resets_at := _reset_of(window, read_at)) > now:
            is_kept = name == "five-hour" and resets_at > waking and budget.morning_share < budget.quota_share
            limit = budget.morning_share if is_kept else budget.quota_share
            quotas.append(Quota(host, name, window.used, limit, read_at, resets_at, is_kept))
    return quotas


def _reset_of(window: Window, read_at: datetime) -> datetime:
    """When the window resets. With no plausible time stated, it is taken to have just begun."""
    latest = read_at + LENGTHS[window.name]
    if window.resets_at and window.resets_at <= (latest + _SLACK).timestamp():
        return datetime.fromtimestamp(window.resets_at, UTC)
    return latest


def next_waking(now: datetime, schedule: ScheduleSettings) -> datetime:
    """The human is up at the ritual or, if that falls in the quiet hours, when they end."""
    today, quiet = now.astimezone(schedule.zone).date(), schedule.quiet_hours
    clock = quiet.end if quiet and is_quiet(ritual_time(today, schedule), schedule) else schedule.morning
    waking = moment_at(today, clock, schedule)
    return waking if waking > now else moment_at(today + ONE_DAY, clock, schedule)
