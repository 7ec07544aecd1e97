from collections import Counter
from datetime import timedelta
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mind.day import influence, mood, ritual
from mind.day.odds import Candidate, explained
from mind.evolution import control, weights
from mind.evolution.cycle import current_evidence, evolve, is_overdue
from mind.evolution.findings import differ
from mind.reports.day import plan_view
from mind.reports.evolution import adaptations_view, evolution_view
from mind.reports.review import list_view, show_view
from mind.reports.stats import stats_view
from mind.session import manual
from mind.session.sequence import hold_session
from mind.work import review
from storage.errors import IntrusiveError
from storage.evidence import Evidence
from storage.tables.days import DAYS, Day
from tests.support.histories import chance_of, past
from tests.support.views import mood_of, why_of

LIKED, DISLIKED = "make-a-toy", "build-small-tool"


def give_verdicts(life, times=10, days_ago=1):
    past(life, LIKED, times, days_ago, rating="accepted")
    past(life, DISLIKED, times, days_ago, rating="rejected")


def weight_of(life, name):
    return next((row.weight for row in evolution_view(life).weights if row.name == name), 1)


def test_verdicts_change_the_next_draw_and_why_gives_the_evidence(live):
    life = live()
    give_verdicts(life)
    before = {name: chance_of(life, name).chance for name in (LIKED, DISLIKED)}
    assert evolve(life).adaptation.status == "applied"
    liked, disliked = chance_of(life, LIKED), chance_of(life, DISLIKED)
    assert liked.chance > 2 * before[LIKED] and 0 < disliked.chance < before[DISLIKED] / 4
    assert {factor.name: factor.note for factor in liked.factors}["learned"] == "of 10 sessions, 10 accepted"
    drawn = manual.claim(life, "night").session
    assert liked in why_of(life, drawn).drawn.candidates
    assert evolve(life).adaptation is None, "the same evidence changes nothing twice"


def test_a_real_review_reaches_the_evidence(working):
    life = working("echo fixed > app.txt")
    hold_session(life)
    review.reject(life, 1, "no")
    assert current_evidence(life)["rejected"].to_list() == [True]
    review.restore(life, 1)
    review.accept(life, 1)
    assert current_evidence(life).select("accepted", "rejected").rows() == [(True, False)]


def test_the_human_outweighs_observation_which_outweighs_the_agents_word(live):
    life = live()
    past(life, LIKED, rating="accepted")
    past(life, LIKED, evidence=Evidence("passed"))
    past(life, LIKED, self_reported=True, vibe=1)
    past(life, LIKED, rating="rejected", evidence=Evidence("passed"), self_reported=True, vibe=1)
    past(life, LIKED, status="failed")
    past(life, LIKED, self_reported=True, vibe=-1)
    past(life, LIKED, status="failed", duration_seconds=None)
    past(life, LIKED, rating="rejected", task="From the agenda", agenda_item=1)
    worth = [good - bad for good, bad in current_evidence(life).select("good", "bad").rows()]
    assert len(worth) == 6, "an agent that never started, and the agenda, say nothing of a thought"
    assert worth[0] > worth[1] > worth[2] > 0 > worth[5] > worth[4] > worth[3] == -worth[0]


def test_cost_and_vetoes_count_against_a_thought(working):
    from tests.support.hooks import guarded

    life = working(guarded("git push --force origin main") + "; echo x > app.txt")
    hold_session(life)
    past(life, "chore", 5, cost_usd=0.1, slot="night")
    past(life, "chore", cost_usd=0.7, slot="night")
    evidence = current_evidence(life)
    assert (evidence["vetoed"].sum(), evidence["costly"].sum(), (evidence["bad"] > 0).sum()) == (1, 1, 2)


def test_old_evidence_fades(live):
    life = live()
    give_verdicts(life, 20, days_ago=100)
    past(life, LIKED, 6, rating="rejected")
    past(life, DISLIKED, 6, rating="accepted")
    evolve(life)
    assert weight_of(life, DISLIKED) > 1 > weight_of(life, LIKED)


def test_little_evidence_moves_little_and_an_untried_thought_of_another_kind_keeps_its_weight(live):
    life = live()
    give_verdicts(life, 1)
    evolve(life)
    assert 0.25 < weight_of(life, DISLIKED) < 1 < weight_of(life, LIKED) < 2.5
    give_verdicts(life, 30)
    evolve(life)
    assert weight_of(life, "write-a-premortem") == 1 and weight_of(life, DISLIKED) >= influence.FLOOR


def test_thoughts_that_cannot_run_take_no_share(live):
    life = live(agent__host="command", agent__command=["true"])
    give_verdicts(life)
    past(life, "add-missing-test", 30, rating="accepted")
    evolve(life)
    assert weight_of(life, "add-missing-test") == 1 and weight_of(life, LIKED) > 1.5


def test_moods_and_hours_are_learned_and_change_the_morning(live, clock):
    life = live(schedule__night_sessions=0)
    past(life, "code-haiku", 40, hour=19, mood="cozy", rating="accepted")
    past(life, "code-haiku", 40, hour=13, mood="social", rating="rejected")

    def afternoon_share():
        hours = []
        for _ in range(12):
            clock.advance(days=1)
            ritual.hold(life, mood.Signs())
            hours += [row.at.hour for row in plan_view(life).sessions]
        return sum(12 <= hour < 17 for hour in hours) / len(hours)

    before = afternoon_share()
    evolve(life)
    assert afternoon_share() < before - 0.08
    learned = {
        odds.id: factor.multiplier
        for odds in mood_of(life).odds
        for factor in odds.factors
        if factor.name == "learned"
    }
    assert learned == {"cozy": 1.5, "social": 0.6}
    assert set(why_of(life).learned.hours) == {"afternoon", "evening"}


@pytest.mark.parametrize(("mode", "is_favoured"), [("full", True), ("off", False)])
def test_a_mood_that_has_long_been_away_comes_back(live, mode, is_favoured):
    life = live(evolution__mode=mode)
    with life.database.lease() as db:
        for ago in range(1, 29):
            DAYS.save(db, Day(life.today() - timedelta(days=ago), ["cozy", "social"][ago % 2], "", "", 0, []))
    missed = {o.id for o in mood_of(life).odds if any(f.name == "missed" for f in o.factors)}
    assert missed == (set(life.catalog.moods) - {"cozy", "social"} if is_favoured else set())


def test_a_favourite_rests_once_it_has_had_its_share():
    candidates = [Candidate(name, 1) for name in "abcd"]
    learned = {name: {"weight": 3, "evidence": ""} for name in "ab"}
    influence.apply(candidates, learned)
    influence.rest_favourites(candidates, learned, [*"a" * 7, *"b" * 6, *"c" * 7])
    assert [candidate.weight for candidate in candidates] == pytest.approx([influence.FLOOR, 3, 1, 1])


@given(st.dictionaries(st.text(), st.floats(1e-30, 1e30), min_size=3))
def test_shares_add_up_keep_their_order_and_respect_the_limit(appeal):
    shares = weights._shares(appeal, 1 / 3)
    assert sum(shares.values()) == pytest.approx(1) and max(shares.values()) <= 1 / 3
    assert all(shares[a] >= shares[b] - 1e-9 for a in appeal for b in appeal if appeal[a] > appeal[b])


def test_off_learns_nothing_and_sets_aside_what_was_learned(live):
    life = live()
    give_verdicts(life)
    before = chance_of(life, LIKED)
    evolve(life)
    life = live(evolution__mode="off")
    give_verdicts(life)
    assert evolve(life).adaptation is None and chance_of(life, LIKED).chance < 1.1 * before.chance
    assert not is_overdue(life)


def test_restricted_waits_for_the_human_with_one_proposal_at_a_time(live):
    life = live(evolution__mode="restricted")
    give_verdicts(life, 3)
    evolve(life), evolve(life)
    assert [(item.id, item.kind) for item in list_view(life)] == [(1, "evolution")]
    give_verdicts(life)
    evolve(life)
    assert [item.id for item in list_view(life)] == [2] and weight_of(life, LIKED) == 1
    assert "of 13 sessions, 13 accepted" in show_view(life, 2).detail
    with pytest.raises(IntrusiveError, match="withdrawn"):
        review.accept(life, 1)
    review.reject(life, 2, "")
    assert evolve(life).adaptation is None and weight_of(life, LIKED) == 1
    review.restore(life, 2)
    review.accept(life, 2)
    assert weight_of(life, LIKED) > 2


def test_a_rollback_restores_the_weights_and_holds_for_a_fortnight(live, clock):
    life = live()
    give_verdicts(life, 2)
    evolve(life)
    first = weight_of(life, LIKED)
    give_verdicts(life, 5)
    evolve(life)
    past(life, LIKED, 20, rating="rejected")
    evolve(life)
    assert [entry.id for entry in control.roll_back(life, 2)] == [2, 3]
    assert evolve(life).adaptation is None and weight_of(life, LIKED) == first
    assert [row.status for row in adaptations_view(life, None)] == ["applied", "rolled-back", "rolled-back"]
    with pytest.raises(IntrusiveError, match="Adaptation 3 is not in force"):
        control.roll_back(life, 3)
    clock.advance(days=15)
    assert is_overdue(life) and evolve(life).adaptation and weight_of(life, LIKED) < 1 < first


def test_evolution_writes_no_file_and_no_table_but_its_own(live, home):
    life = live()
    give_verdicts(life)
    mood_of(life)

    def state():
        files = {
            p: p.read_bytes() for p in Path(home.root).rglob("*") if p.suffix in (".toml", ".json", ".md")
        }
        with life.database.lease() as db:
            names = [name for (name,) in db.execute("SHOW TABLES").fetchall()]
            return files | {name: db.execute(f"FROM {name}").fetchall() for name in names}

    before = state()
    evolve(life)
    assert {name for name, value in state().items() if value != before.get(name)} == {
        "adaptations",
        "flow_finishes",
    }


def test_patterns_and_ruts_need_evidence(live):
    life = live()
    give_verdicts(life, 3)
    assert evolve(life).findings == []
    for other in ("write-a-premortem", "learn-by-example", "write-a-cheat-sheet"):
        past(life, other, 4, days_ago=30, rating="rejected")
    past(life, LIKED, 20, rating="accepted")
    found = [finding.text for finding in evolve(life).findings]
    assert (
        f"{LIKED} pays off: you accepted 23 of 23 (100%), against 0% when other night thoughts were tried."
        in found
    )
    assert f"{LIKED} took 23 of the 26 night sessions of the last 14 days." in found


def test_a_slump_and_a_narrow_run_of_moods_are_ruts(live):
    life = live()
    past(life, LIKED, 15, days_ago=30, rating="accepted")
    for ago in range(13):
        past(life, LIKED, days_ago=ago, rating="rejected")
    ruts = " ".join(finding.text for finding in evolve(life).findings if finding.kind == "rut")
    assert "A slump: in the last 14 days you accepted 0 of 13" in ruts and "only been Curious" in ruts


def test_watching_two_equal_coins_for_ever_rarely_finds_a_difference():
    rng, alarms = Random(1), 0
    for _ in range(300):
        counts = Counter()
        for _ in range(150):
            counts[rng.random() < 0.5, rng.random() < 0.7] += 1
            if differ(*((counts[coin, True], counts[coin, False]) for coin in (True, False))):
                alarms += 1
                break
    assert alarms <= 2


def test_only_a_result_without_work_can_be_rated_and_stats_count_it(working):
    life = working("echo fixed > app.txt; echo '{\"cost_usd\": 0.5}'")
    hold_session(life)
    for session, message in ((1, "left work"), (9, "no result")):
        with pytest.raises(IntrusiveError, match=message):
            review.rate(life, session, True)
    review.accept(life, 1)
    review.rate(life, manual.log_result(life, "chore", "day", "Said hello").id, False)
    [row] = stats_view(life).thoughts
    assert (row.acceptance_rate, row.usd_per_session) == (0.5, 0.5)


def test_only_draws_make_a_favourite_rest(live):
    life = live()
    give_verdicts(life)
    evolve(life)
    past(life, LIKED, 7, odds=explained([Candidate(LIKED, 1)]))
    assert chance_of(life, LIKED).factors[-1].name == "resting"


def test_a_favourite_does_not_rest_when_only_a_rejected_thought_could_stand_in(live, home):
    others = live().catalog.thoughts.keys() - {LIKED, DISLIKED}
    Path(home.thoughts).write_text("".join(f"[{name}]\nweight = 0\n" for name in others))
    life = live()
    give_verdicts(life)
    evolve(life)
    past(life, LIKED, 9, days_ago=9, odds=explained([Candidate(LIKED, 1)]))
    assert chance_of(life, LIKED).chance > chance_of(life, DISLIKED).chance / 2


def test_a_proposal_cannot_bring_back_what_was_rolled_back_after_it(live):
    life = live(evolution__mode="restricted")
    give_verdicts(life)
    evolve(life), review.accept(life, 1)
    past(life, "code-haiku", 9, rating="accepted"), past(life, "name-a-trap", 9, rating="rejected")
    evolve(life), review.reject(life, 2, "")
    control.roll_back(life)
    with pytest.raises(IntrusiveError, match="out of date"):
        review.restore(life, 2)
    assert list_view(life) == []


def test_a_disabled_thought_loses_its_weight(live, home):
    life = live()
    give_verdicts(life)
    evolve(life)
    Path(home.thoughts).write_text(f"[{LIKED}]\nenabled = false\n")
    evolve(life := live())
    assert weight_of(life, LIKED) == 1
