"""Days that run from ritual to ritual, in the user's time zone.

Moments are in UTC throughout: Python compares two times of one zone by their wall clocks, which is wrong
across a clock change.
"""

from datetime import UTC, date, datetime, time, timedelta

from storage.settings.agent import ScheduleSettings

ONE_DAY = timedelta(days=1)


def moment_at(day: date, clock: time, schedule: ScheduleSettings) -> datetime:
    """As in cron, a time that the clocks skip comes an hour later, and a repeated one comes the first time."""
    return datetime.combine(day, clock, schedule.zone).astimezone(UTC)


def ritual_time(day: date, schedule: ScheduleSettings) -> datetime:
    return moment_at(day, schedule.morning, schedule)


def day_of(moment: datetime, schedule: ScheduleSettings) -> date:
    day = moment.astimezone(schedule.zone).date()
    return day if moment >= ritual_time(day, schedule) else day - ONE_DAY


def night_of(day: date, schedule: ScheduleSettings) -> tuple[datetime, datetime]:
    """The configured hours of the night that follows this day's ritual."""
    start_day = day if schedule.night_start > schedule.morning else day + ONE_DAY
    end_day = start_day if schedule.night_end >= schedule.night_start else start_day + ONE_DAY
    start = moment_at(start_day, schedule.night_start, schedule)
    return start, max(start, moment_at(end_day, schedule.night_end, schedule))


def is_quiet(moment: datetime, schedule: ScheduleSettings) -> bool:
    quiet = schedule.quiet_hours
    return quiet is not None and quiet.holds(moment.astimezone(schedule.zone).time())
