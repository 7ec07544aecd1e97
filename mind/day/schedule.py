"""Plans a day's pop-ins and night sessions. The plan in DuckDB is the truth that Prefect's runs follow."""

import math
from bisect import bisect
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from itertools import accumulate
from random import Random

from mind.calendar import ONE_DAY, is_quiet, moment_at, night_of, ritual_time
from mind.day import influence
from mind.life import Life
from storage.db.database import Connection
from storage.settings.agent import ScheduleSettings
from storage.settings.catalog import PopIns
from storage.tables.days import DAYS, PLAN, Day, Planned, drop_plan_after, plan_of

_FREQUENCY = {"off": 0, "minimal": 0.5, "active": 1, "hyperactive": 1.5}
_WEEKEND = {"same": 1, "reduced": 0.5, "silent": 0}
_PEAKS = {"morning": 0.2, "afternoon": 0.5, "evening": 0.8}
_MINUTE = timedelta(minutes=1)
_TRIES_PER_POP_IN = 30


def _last_start(day: date, schedule: ScheduleSettings, timeout: timedelta) -> datetime:
    """The last session has to be over by the next ritual."""
    return ritual_time(day + ONE_DAY, schedule) - timeout


def hours_to_start_in(day: date, schedule: ScheduleSettings, timeout: timedelta) -> tuple[datetime, datetime]:
    """The night, as far as a session that starts in it has time."""
    start, end = night_of(day, schedule)
    end = min(end, _last_start(day, schedule, timeout))
    return min(start, end), end


def plan_night(day: date, schedule: ScheduleSettings, timeout: timedelta, rng: Random) -> list[datetime]:
    (start, end), last_start = hours_to_start_in(day, schedule, timeout), _last_start(day, schedule, timeout)
    step = (end - start) / max(1, schedule.night_sessions - 1)
    times = set()
    for index in range(schedule.night_sessions):
        nominal = start + index * step
        room = min(schedule.jitter_minutes * _MINUTE, last_start - nominal, step / 2 or timedelta.max)
        times.add((nominal + rng.random() * room).replace(microsecond=0))
    return sorted(times)


def _open_minutes(day: date, habit: PopIns, schedule: ScheduleSettings) -> list[datetime]:
    """The minutes of the mood's hours that belong to this day, and to neither quiet hours nor the night."""
    night_start, night_end = night_of(day, schedule)
    ritual, next_ritual = ritual_time(day, schedule), ritual_time(day + ONE_DAY, schedule)
    end_day = day if habit.hours.end > habit.hours.start else day + ONE_DAY
    start, end = moment_at(day, habit.hours.start, schedule), moment_at(end_day, habit.hours.end, schedule)
    minutes = (start + index * _MINUTE for index in range(math.ceil((end - start) / _MINUTE)))
    return [
        minute
        for minute in minutes
        if ritual < minute < next_ritual
        and not is_quiet(minute, schedule)
        and not (schedule.night_sessions and night_start <= minute <= night_end)
    ]


def plan_pop_ins(
    day: date,
    habit: PopIns,
    schedule: ScheduleSettings,
    after: datetime,
    rng: Random,
    hour_weights: Mapping[str, float] | None = None,
) -> list[datetime]:
    whole_day = _open_minutes(day, habit, schedule)
    minutes = [minute for minute in whole_day if minute > after]
    if not minutes:
        return []
    frequency = _FREQUENCY[schedule.pop_ins] * (_WEEKEND[schedule.weekends] if day.weekday() >= 5 else 1)
    # A late ritual plans only the share of the pop-ins that the rest of the day deserves.
    count = math.ceil(rng.randint(*habit.count) * frequency * len(minutes) / len(whole_day))
    # Hours that pay off take up more of the line that positions fall on.
    bands = (influence.BAND_OF_HOUR[minute.astimezone(schedule.zone).hour] for minute in minutes)
    line = list(accumulate((hour_weights or {}).get(band, 1) for band in bands))
    times: list[datetime] = []
    for index in range(count):
        for _ in range(_TRIES_PER_POP_IN):
            position = _position(habit.pattern, index, count, rng)
            moment = minutes[min(bisect(line, position * line[-1]), len(minutes) - 1)]
            if all(abs(moment - other) >= habit.gap_minutes * _MINUTE for other in times):
                times.append(moment)
                break
    return sorted(times)


def _position(pattern: str, index: int, count: int, rng: Random) -> float:
    """How far through the open hours a pop-in falls, from 0 to 1."""
    if pattern == "spread":
        return (index + 0.5 + rng.uniform(-0.3, 0.3)) / count
    return rng.triangular(0, 1, _PEAKS[pattern]) if pattern in _PEAKS else rng.random()


def ensure_plan(life: Life, db: Connection, day: Day) -> None:
    """Plans what is left of the day, unless it was already planned with the same settings."""
    schedule, habit = life.config.schedule, life.catalog.mood(day.mood).pop_ins
    timeout = timedelta(seconds=life.config.agent.timeout_seconds)
    settings = schedule.model_dump_json(exclude={"late_minutes", "catch_up", "keep_awake"})
    planned_with = f"{settings} {habit.model_dump_json()} {timeout}"
    if day.planned_with == planned_with:
        return
    now = life.now()
    drop_plan_after(db, now)
    nights_past = sum(entry.slot == "night" for entry in plan_of(db, day.day))
    night = [
        moment for moment in plan_night(day.day, schedule, timeout, life.rng)[nights_past:] if moment > now
    ]
    hour_weights = {band: entry["weight"] for band, entry in influence.weights_in(life, db, "hour").items()}
    for moment in plan_pop_ins(day.day, habit, schedule, now, life.rng, hour_weights):
        PLAN.save(db, Planned(moment, day.day, "day"))
    for moment in night:
        PLAN.save(db, Planned(moment, day.day, "night"))
    day.planned_with = planned_with
    DAYS.save(db, day)
