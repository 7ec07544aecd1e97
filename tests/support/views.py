"""Views as a command gets them: after the step that brings the records up to date."""

from mind.day.mood import wake
from mind.reports.alarms import log_view
from mind.reports.brief import brief_view
from mind.reports.day import mood_view
from mind.reports.history import history_view
from mind.reports.status import status_view
from mind.reports.thoughts import why_view
from mind.runtime.pulse import watch, watch_and_alert
from mind.runtime.upkeep import settle
from storage.tables import steps
from storage.tables.decisions import load_spool


def mood_of(life):
    wake(life)
    return mood_view(life)


def why_of(life, session=None):
    wake(life)
    return why_view(life, session)


def history_of(life):
    settle(life)
    return history_view(life, None)


def status_of(life):
    return status_view(life, watch_and_alert(life))


def brief_of(life):
    return brief_view(life, watch(life))


def guard_log_of(life, limit=None, *, flagged_only=False):
    load_spool(life.database)
    return log_view(life, limit, flagged_only=flagged_only)


def check_output_of(life, session):
    with life.database.lease() as db:
        return steps.check_output(db, session.id)
