from pathlib import Path

import pytest

from mind.limits import trust
from mind.reports.review import list_view
from mind.reports.trust import trust_view
from mind.session import manual
from mind.session.sequence import hold_session
from mind.work import review
from tests.support.homes import only_thought
from tests.support.hooks import guarded
from tests.support.projects import LINT

EVERYTHING = ["message_human", "browse_web", "install_software", "post_online", "push_code"]


def gates(life, mood="curious"):
    with life.database.lease() as db:
        return trust.gates(life, db, mood)


def level(life, category="work"):
    return next(c.level for c in trust_view(life).categories if c.category == category)


def earn(life, times, share=trust.ACCEPTED_AND_VERIFIED):
    with life.database.lease() as db:
        for _ in range(times):
            trust.move(life, db, trust.STARTING_LEVELS, share, "test")


def test_a_month_in_which_accepted_work_turns_an_ask_into_an_act_and_rejections_turn_it_back(
    working, home, clock
):
    # The install never runs, but the guard cannot know that.
    attempt = guarded("echo acted; true || pip install x")
    Path(home.moods).write_text("[chaotic]\nenabled = false\n[restless]\nenabled = false\n")
    life = working(f"date +%N >> app.txt; {attempt}", work__check=LINT, autonomy__permissions=EVERYTHING)
    acted = []
    for day in range(30):
        acted.append(hold_session(life).summary == "acted")
        [work] = [item.id for item in list_view(life) if item.kind == "work"]
        review.accept(life, work) if day < 20 else review.reject(life, work, "sloppy")
        clock.advance(days=1)
    first, last = acted.index(True), 29 - acted[::-1].index(True)
    assert 5 < first < 20 <= last < 27 and all(acted[first:last])


def test_a_thought_that_needs_permission_waits_and_another_is_drawn(live, home):
    only_thought(
        home,
        extra='[gadget]\nslot = "night"\nprompt = "Try it."\nweight = 1000\nneeds = ["install_software"]',
    )
    life = live(agent__host="command", agent__command=["cat"], autonomy__permissions=EVERYTHING)
    assert [hold_session(life).thought for _ in range(2)] == ["chore"] * 2
    [request] = list_view(life)
    assert request.title == "gadget needs install_software"
    review.accept(life, request.id)
    granted = hold_session(life)
    assert granted.thought == "gadget" and "install software" not in granted.summary
    assert hold_session(life).thought == "chore", "it was granted once"
    review.reject(life, list_view(life)[0].id, "no gadgets")
    assert hold_session(life).thought == "chore" and list_view(life) == []
    earn(life, 30)
    assert hold_session(life).thought == "gadget"


def test_trust_never_grants_a_permission_that_is_off(live):
    life = live()
    earn(life, 100)
    assert gates(life)["push_code"] == "off"
    assert gates(live(autonomy__permissions=EVERYTHING))["push_code"] == "act"


@pytest.mark.parametrize(
    ("autonomy", "mood", "gate"),
    [
        ("balanced", "curious", "act"),
        ("balanced", "chaotic", "ask"),
        ("conservative", "curious", "ask"),
        ("full", "restless", "act"),
    ],
)
def test_autonomy_and_risky_moods_move_the_line(live, autonomy, mood, gate):
    life = live(autonomy__permissions=EVERYTHING, autonomy__level=autonomy)
    earn(life, 5)
    assert gates(life, mood)["install_software"] == gate


def test_the_agents_own_word_moves_nothing(working):
    life = working("echo fixed > app.txt; echo Verified and perfect")
    hold_session(life)
    manual.log_result(life, "chore", "night", "shipped", 1, 1, ("shipped",))
    assert level(life) == 0.5


def test_a_passed_check_raises_it_unless_the_diff_weakened_the_tests(working):
    life = working("rm tests/test_app.py", work__check=LINT)
    hold_session(life)
    assert level(life) == 0.5
    hold_session(working("echo fixed > app.txt"))
    assert level(life) > 0.5


@pytest.mark.parametrize("share", [trust.ACCEPTED, trust.REJECTED])
def test_idle_trust_drifts_back_to_where_it_began(live, clock, share):
    life = live()
    earn(life, 10, share)
    moved = abs(level(life) - 0.5)
    clock.advance(days=13)
    assert abs(level(life) - 0.5) == pytest.approx(moved - 0.1)
    clock.advance(days=100)
    assert level(life) == 0.5
