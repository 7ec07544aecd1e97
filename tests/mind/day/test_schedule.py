from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from random import Random
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mind.calendar import day_of, is_quiet, ritual_time
from mind.day import ritual
from mind.day.mood import Signs
from mind.day.schedule import plan_night, plan_pop_ins
from mind.runtime import upkeep
from mind.session.sequence import hold_session
from storage.settings.agent import ScheduleSettings
from storage.settings.catalog import PopIns
from tests.support.views import history_of

TIMEOUT = timedelta(minutes=15)
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
WEDNESDAY, SATURDAY = date(2026, 6, 10), date(2026, 6, 13)
CLOCK_CHANGES = [
    date(2026, 3, 7),
    date(2026, 3, 28),
    date(2026, 4, 4),
    date(2026, 10, 24),
    date(2026, 10, 31),
]


def night(day=WEDNESDAY, **settings):
    schedule = ScheduleSettings(**{"jitter_minutes": 0, **settings})
    return [
        f"{at.astimezone(schedule.zone):%d %H:%M}" for at in plan_night(day, schedule, TIMEOUT, Random(1))
    ]


def test_the_default_night_belongs_to_the_day_before():
    assert night() == ["11 02:17", "11 03:17", "11 04:17", "11 05:17", "11 06:17"]


def test_a_night_may_cross_midnight():
    assert night(night_start="23:00", night_end="01:00", night_sessions=3) == [
        "10 23:00",
        "11 00:00",
        "11 01:00",
    ]


def test_the_night_ends_before_an_early_ritual():
    assert night(morning="05:00")[-1] == "11 04:45"


def test_a_night_with_a_clock_change_keeps_its_sessions_and_its_last_hour():
    spring, autumn = (night(day, timezone="Europe/Oslo") for day in (date(2026, 3, 28), date(2026, 10, 24)))
    assert (len(spring), spring[0], spring[-1]) == (5, "29 03:17", "29 06:17")
    assert (len(autumn), autumn[0], autumn[-1]) == (5, "25 02:17", "25 06:17")


def test_jitter_delays_each_session_by_no_more_than_it_says():
    plain, jittered = (
        plan_night(WEDNESDAY, ScheduleSettings(jitter_minutes=n), TIMEOUT, Random(1)) for n in (0, 20)
    )
    assert all(timedelta(0) < b - a <= timedelta(minutes=20) for a, b in zip(plain, jittered, strict=True))


clocks = st.times().map(lambda clock: f"{clock:%H:%M}")


@given(
    zone=st.sampled_from(["Europe/Oslo", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"]),
    day=st.builds(
        lambda day, shift: day + timedelta(shift), st.sampled_from(CLOCK_CHANGES), st.integers(0, 1)
    ),
    times=st.tuples(*[clocks] * 7),
    pattern=st.sampled_from(["spread", "evening", "random"]),
    rng=st.randoms(),
)
def test_any_plan_stays_within_its_day_and_out_of_quiet_hours(zone, day, times, pattern, rng):
    hours = dict(zip(["morning", "night_start", "night_end"], times, strict=False))
    schedule = ScheduleSettings(timezone=zone, quiet_hours="-".join(times[3:5]), **hours)
    pop_ins = plan_pop_ins(day, PopIns(hours="-".join(times[5:]), pattern=pattern), schedule, LONG_AGO, rng)
    sessions = plan_night(day, schedule, TIMEOUT, rng)
    assert sessions and sessions[-1] + TIMEOUT <= ritual_time(day + timedelta(1), schedule)
    assert all(day_of(moment, schedule) == day for moment in pop_ins + sessions)
    assert not any(is_quiet(moment, schedule) for moment in pop_ins)
    assert all(later - earlier >= timedelta(minutes=45) for earlier, later in pairwise(pop_ins))


def pop_in_days(habit, day=WEDNESDAY, **settings):
    return [
        plan_pop_ins(day, habit, ScheduleSettings(**settings), LONG_AGO, Random(seed)) for seed in range(40)
    ]


def test_moods_set_the_number_and_the_hours_of_pop_ins(live):
    days = {name: pop_in_days(mood.pop_ins) for name, mood in live().catalog.moods.items()}
    assert all(2 <= len(day) <= 7 for plans in days.values() for day in plans)
    assert mean(map(len, days["social"])) > mean(map(len, days["hyperfocus"])) + 1.5
    hour = {name: mean(moment.hour for day in plans for moment in day) for name, plans in days.items()}
    assert hour["philosophical"] > hour["determined"] + 4


@pytest.mark.parametrize(
    ("day", "settings", "count"),
    [
        (WEDNESDAY, {"pop_ins": "off"}, 0),
        (WEDNESDAY, {"pop_ins": "minimal"}, 2),
        (WEDNESDAY, {"pop_ins": "hyperactive"}, 6),
        (WEDNESDAY, {"weekends": "silent"}, 4),
        (SATURDAY, {"weekends": "reduced"}, 2),
        (SATURDAY, {"weekends": "silent"}, 0),
    ],
)
def test_frequency_and_weekends_scale_the_pop_ins(day, settings, count):
    assert {len(plan) for plan in pop_in_days(PopIns(count=(4, 4)), day, **settings)} == {count}


def test_a_late_ritual_plans_only_the_future(live, clock):
    clock.advance(hours=21)
    life = live(schedule__jitter_minutes=0)
    ritual.hold(life, Signs())
    assert [f"{planned.planned_at:%H:%M}" for planned in upkeep.settle(life)] == ["04:17", "05:17", "06:17"]


def test_a_changed_setting_replans_the_rest_of_the_day(live):
    ritual.hold(live(), Signs())
    pending = upkeep.settle(live(schedule__pop_ins="off", schedule__night_sessions=2))
    assert [planned.slot for planned in pending] == ["night", "night"]


def test_runs_that_were_slept_through_are_skipped_with_a_reason(live, clock):
    life = live()
    ritual.hold(life, Signs())
    plan = upkeep.settle(life)
    clock.advance(hours=26)
    assert hold_session(life, "day", plan[0].planned_at).status == "skipped"
    assert upkeep.settle(life) == [] and ritual.is_due(life)
    history = history_of(life)
    assert len(history) == len(plan) and all("overdue by" in row.reason for row in history)


def test_a_missed_night_gets_one_catch_up_session(live, clock):
    life = live(schedule__catch_up=True, schedule__pop_ins="off")
    ritual.hold(life, Signs())
    plan = upkeep.settle(life)
    clock.advance(hours=26)
    ritual.hold(life, Signs())
    held = [hold_session(life, "night", planned.planned_at) for planned in plan]
    assert [session.status for session in held] == ["skipped"] * 4 + ["waiting"]
    assert held[-1].tags == ["catch-up"]


def test_a_night_that_partly_ran_gets_no_catch_up(live, clock):
    life = live(
        schedule__catch_up=True, schedule__pop_ins="off", agent__host="command", agent__command=["true"]
    )
    ritual.hold(life, Signs())
    clock.now = upkeep.settle(life)[0].planned_at
    hold_session(life, "night", clock.now)
    clock.advance(hours=7)
    assert upkeep.settle(life) == []
