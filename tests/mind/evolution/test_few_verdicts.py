"""Learning for each project and kind, and from a single rejection."""

from pathlib import Path
from random import Random

import pytest

from mind.day import influence, leads
from mind.day.odds import Candidate, explained
from mind.evolution import control
from mind.evolution.cycle import evolve
from mind.reports.evolution import evolution_view
from mind.reports.review import show_view
from mind.reports.thoughts import why_view
from mind.session.sequence import hold_session
from mind.work import review
from storage.errors import IntrusiveError
from storage.tables.adaptations import ADAPTATIONS, Adaptation
from tests.support.histories import past
from tests.support.projects import make_repository
from tests.support.views import mood_of

TESTS, ERRORS = "add-missing-test", "improve-an-error"


@pytest.fixture
def projects(tmp_path):
    return [str(make_repository(tmp_path / name, {"app.txt": ""})) for name in ("shop", "blog", "wiki")]


def night(life, project=None):
    mood_of(life)
    return {odds.id: odds for odds in why_view(life, project=project).next["night"]}


def factor(odds, name="learned"):
    return next((factor.multiplier for factor in odds.factors if factor.name == name), 1)


def prefer(life, project, liked, disliked, times=8):
    past(life, liked, times, rating="accepted", project=project)
    past(life, disliked, times, rating="rejected", project=project)


def test_two_projects_of_opposite_tastes_each_get_their_own(live, projects):
    shop, blog, _ = projects
    life = live(work__projects=[shop, blog])
    prefer(life, shop, TESTS, ERRORS, 20)
    prefer(life, blog, ERRORS, TESTS, 4)
    evolve(life)
    for project, liked, disliked in ((shop, TESTS, ERRORS), (blog, ERRORS, TESTS)):
        odds = night(life, project)
        assert factor(odds[liked]) > 2 and factor(odds[disliked]) < 0.2
    assert why_view(life).projects["night"] == shop, "it has waited longest"
    with pytest.raises(IntrusiveError, match="No thought is drawn for"):
        why_view(life, project=projects[2])


def test_a_project_with_no_verdicts_leans_on_the_others_and_a_new_one_does_so_at_once(live, projects):
    shop, blog, wiki = projects
    life = live(work__projects=[shop, blog])
    prefer(life, shop, TESTS, ERRORS)
    evolve(life)
    assert factor(night(life, shop)[ERRORS]) < 0.125 < factor(night(life, blog)[ERRORS]) < 0.5
    evidence = {(row.project, row.name): row.evidence for row in evolution_view(life).weights}
    assert "in other projects, of 8 sessions, 8 rejected" in evidence[blog, ERRORS]
    odds = night(live(work__projects=projects), wiki)
    assert factor(odds[TESTS]) > 2 and factor(odds[ERRORS]) < 0.5


def test_work_in_an_empty_folder_counts_in_every_project(live, projects):
    life = live(work__projects=projects[:2])
    prefer(life, None, "make-a-toy", "learn-by-example")
    evolve(life)
    first, second = (factor(night(life, project)["make-a-toy"]) for project in projects[:2])
    assert first == second > 2


def test_one_verdict_moves_its_kin_less_than_the_thought_and_no_other_kind(live):
    life = live()
    past(life, TESTS, rating="rejected")
    evolve(life)
    odds = night(life)
    assert factor(odds[TESTS]) < factor(odds["build-small-tool"]) < factor(odds[ERRORS]) == 1
    assert any("other build thoughts did badly" in f.note for f in odds["build-small-tool"].factors)


def test_where_tastes_follow_kind_thoughts_that_never_ran_are_ranked_by_it(live):
    life, rng = live(), Random(3)
    kinds = {name: t.kind for name, t in life.catalog.thoughts.items() if "night" in t.slots}
    tastes = {"fix": 0.85, "build": 0.15}
    untried = {}
    for kind, taste in tastes.items():
        untried[kind], *tried = (name for name in kinds if kinds[name] == kind)
        for name in tried * 3:
            past(life, name, rating="accepted" if rng.random() < taste else "rejected")
    evolve(life)
    odds = night(life)
    assert factor(odds[untried["fix"]]) > 1.2 and factor(odds[untried["build"]]) < 0.8


def test_a_rejected_thought_is_not_the_likeliest_even_with_a_lead(working, home, clock, monkeypatch):
    with Path(home.thoughts).open("a") as file:
        file.write(
            'weight = 1000\n[rival]\nslot = "night"\nproduces = "change"\nprompt = "No."\nweight = 0.001\n'
        )
    life = working("echo fixed > app.txt")
    assert hold_session(life).thought == "chore"
    monkeypatch.setattr(leads, "weigh", lambda life, db, pool, *_: pool[0].weigh("lead", 4, "a strong one"))
    review.reject(life, 1, "Stop it")
    assert list(night(life)) == ["rival", "chore"] and factor(night(life)["chore"], "lead") == 4
    assert next(iter(night(working("true", evolution__mode="restricted")))) == "chore"
    clock.advance(days=8)
    assert next(iter(night(working("true", evolution__mode="full")))) == "chore"


def test_favourites_that_lack_a_lead_keep_their_weights_and_leave_room_for_the_rest(live, projects):
    life = live(work__projects=projects[:1])
    waiting = ("fix-failing-check", "clear-a-warning", "finish-a-todo")
    for name in waiting:
        past(life, name, 20, rating="accepted")
    prefer(life, None, TESTS, ERRORS, 6)
    past(life, TESTS, 2, rating="rejected")
    evolve(life)
    odds = night(life)
    assert all(odds[name].chance == 0 and factor(odds[name]) > 2 for name in waiting)
    assert factor(odds[TESTS]) > 3 * factor(odds[ERRORS])


def test_a_favourite_rests_by_its_draws_in_that_project_and_only_if_others_can_stand_in(
    live, projects, monkeypatch
):
    shop, blog, _ = projects
    life = live(work__projects=[shop, blog])
    prefer(life, None, TESTS, ERRORS)
    evolve(life)
    past(life, TESTS, influence.MOST_OF_RECENT_DRAWS, odds=explained([Candidate(TESTS, 1)]), project=shop)
    assert factor(night(life, shop)[TESTS], "resting") < 1 == factor(night(life, blog)[TESTS], "resting")
    monkeypatch.setattr(leads, "lacking", lambda *_: set(life.catalog.thoughts) - {TESTS, ERRORS})
    assert factor(night(life, shop)[TESTS], "resting") == 1


def test_weights_from_before_projects_apply_in_each_and_come_back_with_a_rollback(live, projects):
    shop, blog, _ = projects
    life = live(work__projects=[shop, blog], evolution__mode="restricted")
    old = {"night": {TESTS: {"weight": 3, "evidence": "of 9 sessions, 9 accepted"}}}
    with life.database.lease() as db:
        ADAPTATIONS.save(db, Adaptation(1, life.now(), "applied", [], old))
    prefer(life, shop, ERRORS, TESTS)
    evolve(life)
    assert f"{TESTS} (night thought in {shop}) ×3.00 →" in show_view(life, 1).detail
    assert [factor(night(life, project)[TESTS]) for project in (shop, blog)] == [3, 3]
    review.accept(life, 1)
    assert factor(night(life, shop)[TESTS]) < 0.2
    control.roll_back(life)
    assert evolve(life).adaptation is None and factor(night(life, shop)[TESTS]) == 3
    control.roll_back(life)
    assert factor(night(life, shop)[TESTS]) == 1


def test_every_reason_points_the_way_that_its_weight_went(live, clock):
    life, rng = live(), Random(5)
    names = [name for name, thought in life.catalog.thoughts.items() if "night" in thought.slots]
    up, down = ("got better", "gained on"), ("got worse", "lost ground")
    said = set()
    for _ in range(6):
        for name in rng.sample(names, 4):
            past(life, name, rating=rng.choice(["accepted", "accepted", "rejected"]))
        adaptation = evolve(life).adaptation
        for change in adaptation.changes if adaptation else ():
            found = {words for words in (*up, *down, "did well", "did badly") if words in change["evidence"]}
            assert found and found <= set(up if change["after"] > change["before"] else down), change
            said |= found
        for row in evolution_view(life).weights:
            wrong = ("did badly", "rivals did better") if row.weight > 1 else ("did well", "rivals did worse")
            assert not any(words in row.evidence for words in wrong), row
        clock.advance(days=3)
    assert said == {*up, *down}
