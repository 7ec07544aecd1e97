"""What follows when the provider turns a run away, and what a run that was cut off is charged."""

from datetime import timedelta

import pytest

from mind.day import ritual
from mind.day.mood import Signs
from mind.limits import budget, pausing, trust
from mind.reports.review import show_view
from mind.runtime import upkeep
from mind.session.sequence import hold_session
from tests.support.homes import only_thought
from tests.support.projects import LINT, linted
from tests.support.views import brief_of, status_of

HANG = "exec sleep 60"
ONE_AT_NIGHT = {"schedule__pop_ins": "off", "schedule__night_sessions": 1}


def spent_today(life):
    with life.database.lease() as db:
        return budget.spent(life, db)[0]


def trust_levels(life):
    with life.database.lease() as db:
        return trust.levels(db, life.now())


def hold_the_next(life, clock):
    [planned] = upkeep.settle(life)
    clock.now = planned.planned_at
    return hold_session(life, planned.slot, planned.planned_at)


def test_refusals_cost_nothing_and_are_no_failures(reporting):
    for kind in ("usage-limit", "rate-limit", "overloaded"):
        life = reporting({"refusal": [kind], "error": "No."}, "exit 1", budget__sessions_per_day=1)
        session = hold_session(life)
        assert (session.status, session.cause, session.cost_usd) == ("skipped", "rate-limited", 0)
    assert (spent_today(life).sessions, spent_today(life).counted_usd) == (0, 0)
    assert trust_levels(life) == trust.STARTING_LEVELS and status_of(life).light != "red"


def test_the_session_moves_to_the_stated_reset(reporting, clock):
    life = reporting("true", **ONE_AT_NIGHT)
    ritual.hold(life, Signs())
    reset = upkeep.settle(life)[0].planned_at + timedelta(minutes=107)
    hold_the_next(reporting({"refusal": ["usage-limit", reset.timestamp()]}, HANG), clock)
    assert hold_the_next(reporting("touch a"), clock).status == "done"
    assert clock.now == reset + timedelta(minutes=1)


@pytest.mark.parametrize(("kind", "advice"), [("login", "run `agent login`"), ("no-credits", "add credits")])
def test_what_no_wait_mends_stops_at_once_and_says_what_to_do(reporting, clock, tmp_path, kind, advice):
    clock.advance(hours=5)
    told = tmp_path / "told"
    life = reporting({"refusal": [kind]}, HANG, notify__command=["sh", "-c", f"cat >> {told}"])
    first = hold_session(life)
    assert (first.status, first.cause, first.cost_usd) == ("skipped", "account", 0)
    second = hold_session(life := reporting("touch a"))
    assert not second.dispatched and advice in second.reason and told.read_text().count(advice) == 1
    pausing.resume(life)
    assert hold_session(life).status == "done"


def test_a_refusal_in_mid_work_keeps_the_work_and_the_next_session_goes_on(reporting):
    life = reporting("echo half > a", {"refusal": ["usage-limit"]}, "exit 1")
    first = hold_session(life)
    assert (first.status, first.cost_usd) == ("interrupted", None), "it worked, at a cost that is unknown"
    assert "usage limit" in show_view(life, first.work).unfinished
    assert trust_levels(life) == trust.STARTING_LEVELS
    second = hold_session(life := reporting("echo whole >> a"))
    item = show_view(life, first.work)
    assert (second.status, second.work, item.unfinished) == ("done", first.work, None)
    assert "+half\n+whole" in item.diff


def test_a_refused_repair_keeps_the_build_and_its_cost(working):
    script = """[ $INTRUSIVE_ROLE = build ] || exit 75; touch a; echo '{"cost_usd": 0.2}'"""
    life = working(script, work__check=linted("! test -f a"))
    session = hold_session(life)
    assert (session.status, session.cost_usd, session.is_failure) == ("interrupted", 0.2, False)
    assert [change.path for change in show_view(life, session.work).files] == ["a"]


def test_a_429_in_the_output_of_a_test_is_no_rate_limit(working):
    said = "AssertionError: HTTP 429 rate limit exceeded"
    assert hold_session(working(f"echo {said}; echo {said} >&2; exit 1")).cause == "agent"
    check = f"! test -f a || {{ echo {said}; exit 75; }}"
    assert hold_session(working("touch a", work__check=check, work__repairs=0)).cause == "check"


@pytest.mark.parametrize("also", [{}, {"refusal": ["overloaded"]}])
def test_what_a_timed_out_run_has_shown_is_only_a_floor(reporting, also):
    life = reporting({"cost_usd": 0.01, **also}, HANG, agent__timeout_seconds=1)
    assert hold_session(life).cost_usd is None and spent_today(life).counted_usd == 0.75


def test_a_timed_out_run_that_has_shown_more_than_its_cap_is_charged_that(working):
    life = working(f"""echo '{{"cost_usd": 2}}'; {HANG}""", agent__timeout_seconds=1)
    assert hold_session(life).status == "timed-out" and spent_today(life).counted_usd == 2


@pytest.mark.parametrize(
    ("shown", "named"), [({"cost_usd": 0.8}, "cost cap"), ({"input_tokens": 1001}, "1,000 tokens")]
)
def test_a_run_is_ended_at_its_cap_and_its_work_kept(reporting, shown, named):
    life = reporting("touch a", shown, HANG, budget__tokens_per_session=1000)
    session = hold_session(life)
    assert (session.status, session.cause) == ("done", "unfinished") and named in session.reason
    assert spent_today(life).counted_usd >= 0.75 and show_view(life, session.work).unfinished


@pytest.mark.parametrize("line", ['{"cost_usd": "$0.10"}', '{"cost_usd": -1}', "{cost_usd: 0.1,}"])
def test_a_malformed_cost_line_is_counted_at_the_cap_with_a_warning(working, home, line):
    only_thought(home, "message")
    life = working(f"echo Hello; echo '{line}'")
    assert hold_session(life).status == "done" and spent_today(life).counted_usd == 0.75
    assert "was not read" in brief_of(life).text


def test_the_work_of_an_agent_that_crashed_is_marked_where_it_is_decided_on(working):
    life = working("echo half > app.txt; echo 'HTTP 429'; exit 1", work__check=LINT)
    assert hold_session(life).status == "failed"
    assert show_view(life, 1).evidence == ["check passed", "cut short"]
    assert all(part in brief_of(life).text for part in ("Check: passed", "cut short"))


def test_a_session_that_was_turned_away_takes_no_credit_for_earlier_work(reporting):
    life = reporting("echo half > app.txt", {"message": "Unfinished: the rest"}, work__check=LINT)
    first = hold_session(life)
    refused = hold_session(reporting({"refusal": ["overloaded"], "error": "No."}, "exit 1"))
    assert (refused.status, refused.work, refused.changes, refused.check_result) == ("skipped", 1, "", None)
    assert (show_view(life, 1).session, show_view(life, 1).unfinished) == (first.id, "the rest")
    assert hold_session(reporting("echo whole > app.txt", {"message": "Done."})).work == 1
