"""Runs the health checks for a face. It answers even if the settings or the database cannot be read."""

from pathlib import Path
from typing import NamedTuple

from mind.health import hooks
from mind.health.machine import unreadable_settings, unusable_database
from mind.health.work import check_pause
from mind.life import Life
from mind.reports.status import Status, status_view, status_without_records, status_without_settings
from mind.runtime import outage, pulse
from storage.errors import BadFileError, DatabaseError
from storage.home import Home


class Examination(NamedTuple):
    status: Status
    # None if the settings or the database cannot be used. The status then has the red light that says why.
    life: Life | None = None
    # What is wrong with the settings, if they cannot be read.
    bad_file: BadFileError | None = None


def examine(home: Home, *, alert: bool = False, try_hooks_in: Path | None = None) -> Examination:
    """With `alert`, a red light is also sent to the human. `try_hooks_in` repeats each hook's trial, in that folder."""
    try:
        life = Life(home)
        life.read_catalog()
    except BadFileError as error:
        checks = [unreadable_settings(error), *check_pause(home)]
        return Examination(status_without_settings(home, checks), bad_file=error)
    try:
        if try_hooks_in:
            hooks.try_hooks(life, try_hooks_in)
        return Examination(status_view(life, (pulse.watch_and_alert if alert else pulse.watch)(life)), life)
    except DatabaseError as error:
        checks = outage.report(life, error) if alert else [unusable_database(error)]
        return Examination(status_without_records(life, checks))
