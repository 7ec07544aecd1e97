from collections import Counter
from dataclasses import replace
from datetime import timedelta
from itertools import combinations
from pathlib import Path

import pytest

from mind.day import mood
from mind.day.odds import Factor, chances, read_odds
from mind.day.thoughts import rut_multiplier, weigh_thoughts
from mind.session import manual
from mind.session.choosing import Choice, apply_choice
from mind.session.records import new_session
from storage.errors import IntrusiveError
from storage.settings.catalog import load_archetype
from storage.tables.sessions import SESSIONS
from tests.support.homes import only_thought
from tests.support.views import why_of


def distance(one, other):
    """Total variation: the share of draws that would come out differently."""
    return sum(abs(one[key] - other[key]) for key in one) / 2


@pytest.mark.parametrize("slot", ["day", "night"])
def test_every_pair_of_moods_gives_different_odds(live, clock, slot):
    catalog = live().catalog
    odds = {name: chances(weigh_thoughts(catalog, slot, name, None, [], clock())) for name in catalog.moods}
    for one, other in combinations(odds, 2):
        assert distance(odds[one], odds[other]) > 0.15, (one, other)


def test_a_preset_changes_the_odds(live, clock):
    plain = live().catalog
    catalogs = plain, replace(plain, archetype=load_archetype("guardian"))
    assert distance(*(chances(weigh_thoughts(c, "night", "cozy", None, [], clock())) for c in catalogs)) > 0.1


def test_a_rut_costs_weight_and_relaxes_with_other_draws_and_with_time(clock):
    now = clock()
    rut = [("a", now)] * 3
    assert rut_multiplier("a", rut, now) < rut_multiplier("a", rut[:1], now) == 0.5
    recovering = [rut_multiplier("a", [("b", now)] * others + rut, now) for others in range(6)]
    assert recovering == sorted(recovering) and recovering[-1] == 1
    assert rut_multiplier("a", rut, now + timedelta(days=3)) == 1


def test_why_shows_the_chances_that_the_draw_uses(live):
    life = live()
    shown = why_of(life).next["night"]
    with life.database.lease() as db:
        session, drawn = new_session(life, db, "night"), Counter()
        for _ in range(1000):
            session.thought = None
            apply_choice(life, db, session, Choice())
            drawn[session.thought] += 1 / 1000
    assert read_odds(session.odds) == shown
    assert distance({odds.id: odds.chance for odds in shown}, drawn) < 0.08
    assert drawn["try-a-library"] == 0, "it needs a permission that is off"


def test_a_draw_lowers_that_thought_in_the_next(live):
    life = live()
    picked = manual.claim(life, "day").id
    odds = next(odds for odds in why_of(life).next["day"] if odds.id == picked)
    assert Factor("anti-rut", 0.5, "it came up recently") in odds.factors


def test_an_empty_pool_is_a_clear_error(live, home):
    only_thought(home, extra="weight = 0")
    with pytest.raises(IntrusiveError, match="no day thought can be drawn"):
        manual.claim(live(), "day")


def test_a_mood_that_the_user_removed_does_not_break_the_day(live, home):
    live()
    Path(home.moods).write_text('[mine]\nname = "Mine"\nweight = 1000\n')
    life = live()
    with life.database.lease() as db:
        assert mood.todays(life, db).mood == "mine"
    Path(home.moods).unlink()
    session_id = manual.claim(live(), "night").session
    with life.database.lease() as db:
        assert SESSIONS.get(db, session_id).mood == "mine"
