from datetime import date, timedelta
from pathlib import Path

import pytest

from mind.day import ritual
from mind.day.mood import Signs, weigh_moods
from mind.day.odds import Candidate, draw
from mind.reports.day import plan_view
from mind.session import manual
from storage.tables.days import Day
from tests.support.views import mood_of, why_of

WEDNESDAY = date(2026, 6, 10)


def weights(life, day=WEDNESDAY, earlier=(), signs=None, night=None):
    past = [Day(day - timedelta(days=n), mood, "", "", 0, []) for n, mood in enumerate(earlier, start=1)]
    return {c.id: c.weight for c in weigh_moods(life.catalog.moods, day, past, signs or Signs(), night)}


def test_weekday_weather_news_and_last_night_each_multiply(live):
    life = live()
    assert weights(life)["curious"] == pytest.approx(3 * 1.3)
    tilted = weights(life, signs=Signs(skies=["clear", "warm"], topics=["ai"]), night="slow")
    assert tilted["curious"] == pytest.approx(3 * 1.3 * 1.3 * 1.3 * 1.2 * 1.2)
    assert tilted["cozy"] == pytest.approx(2 * 0.7 * 0.7 * 1.3)


def test_a_frequent_mood_is_halved_and_a_spiral_all_but_ends(live):
    life = live()
    assert weights(life, earlier=["cozy", "social", "cozy", "social", "cozy"])["cozy"] == 1
    assert weights(life, earlier=["cozy"] * 3)["cozy"] == pytest.approx(0.01)
    assert weights(life, earlier=["social"] * 6 + ["cozy"] * 3)["cozy"] == 2


def test_the_draw_follows_the_weights_and_never_takes_a_zero():
    candidates = [Candidate("never", 0), Candidate("rare", 1), Candidate("often", 3), Candidate("off", 0)]
    drawn = [draw(candidates, roll / 1000).id for roll in range(1000)]
    assert (drawn.count("rare"), drawn.count("often")) == (250, 750)


def test_the_reason_names_the_real_chance_and_factors(live):
    day = ritual.hold(live(), Signs(skies=["rain", "warm"], topics=["crisis"]))
    winner = next(odds for odds in day.odds if odds["id"] == day.mood)
    assert f"{winner['chance']:.0%}" in day.reason
    assert winner["factors"] and all(factor["note"] in day.reason for factor in winner["factors"])


def test_a_second_ritual_changes_nothing(live):
    life = live()
    first, plan = ritual.hold(life, Signs()), plan_view(life)
    assert ritual.hold(life, Signs(skies=["storm"])) == first
    assert plan_view(life) == plan


def test_a_mood_seen_before_the_ritual_survives_it_when_nothing_new_is_known(live, clock):
    life = live()
    for _ in range(6):
        early = mood_of(life).id
        assert ritual.is_due(life) and ritual.hold(life, Signs()).mood == early
        clock.advance(days=1)


def test_last_night_reaches_the_next_morning_and_no_later_one(live, clock):
    life = live()
    clock.advance(hours=20)
    for _ in range(3):
        manual.log_result(life, "learn", "night", "ok", 1, 1)
    for expected in (True, False):
        clock.advance(hours=24 if not expected else 4)
        odds = {odds["id"]: odds for odds in ritual.hold(life, Signs()).odds}
        assert any(f["note"] == "a productive night" for f in odds["determined"]["factors"]) == expected


@pytest.mark.parametrize(
    ("energy", "vibe", "target"),
    [(1, 1, "hyperfocus"), (-1, -1, "cozy"), (1, -1, "restless"), (0, 1, "social")],
)
def test_three_results_drift_the_mood_and_the_odds(live, home, energy, vibe, target):
    live()
    Path(home.moods).write_text("[curious]\nweight = 1000\n")
    life = live()
    before = why_of(life).next["day"]
    for _ in range(3):
        assert mood_of(life).id == "curious"
        manual.log_result(life, "other", "day", "ok", energy, vibe)
    assert mood_of(life).id == target
    assert why_of(life).next["day"] != before
