import json
from pathlib import Path

import pytest

from mind.day import ritual
from mind.day.mood import Signs
from mind.life import Life
from mind.limits import billing, pausing
from mind.limits.budget import spent, what_a_night_buys
from mind.runtime import upkeep
from mind.session import manual
from mind.session.sequence import hold_session
from mind.work import agenda
from storage.errors import IntrusiveError
from tests.support.homes import only_thought
from tests.support.projects import write_files
from tests.support.views import history_of, status_of


@pytest.fixture
def spending(live, home):
    only_thought(home, "message")

    def open_with(report, **changes):
        return live(
            agent__host="command", agent__command=["echo", json.dumps({"summary": "hi", **report})], **changes
        )

    return open_with


@pytest.mark.parametrize(
    ("report", "limits", "started", "named"),
    [
        ({"cost_usd": 0}, {"sessions_per_day": 2}, 2, "sessions_per_day"),
        ({"cost_usd": 0.4}, {"usd_per_day": 1.0, "usd_per_session": 0.5}, 2, "usd_per_day"),
        ({}, {"usd_per_day": 1.0, "usd_per_session": 0.25}, 4, "usd_per_day"),
        ({"cost_usd": 0}, {"usd_per_day": 0}, 0, "usd_per_day"),
        ({"input_tokens": 500, "output_tokens": 100}, {"tokens_per_day": 1000}, 2, "tokens_per_day"),
    ],
)
def test_a_spent_budget_skips_sessions_until_the_next_day(spending, clock, report, limits, started, named):
    life = spending(report, **{f"budget__{key}": value for key, value in limits.items()})
    held = [hold_session(life) for _ in range(started + 1)]
    assert [session.status for session in held] == ["done"] * started + ["skipped"] and named in held[
        -1
    ].reason
    clock.advance(days=1)
    assert hold_session(life).status == ("done" if started else "skipped")


def test_the_months_budget_outlasts_the_day(spending, clock):
    life = spending({"cost_usd": 0.7}, budget__usd_per_month=1.0)
    hold_session(life)
    clock.advance(days=5)
    assert "usd_per_month" in hold_session(life).reason
    clock.advance(days=20)
    assert hold_session(life).status == "done"


def test_scheduled_pop_ins_leave_the_night_its_share(spending, clock):
    life = spending({}, budget__sessions_per_day=4, schedule__pop_ins="hyperactive")
    ritual.hold(life, Signs())
    held = []
    for planned in upkeep.settle(life):
        clock.now = planned.planned_at
        held.append(hold_session(life, planned.slot, planned.planned_at))
    assert [session.slot for session in held if session.status == "done"] == ["day", "day", "night", "night"]
    assert "kept for the night" in held[2].reason


def test_a_pop_in_gets_far_less_than_asked_for_work_whose_author_leaves_a_reserve(working):
    life = working("echo $INTRUSIVE_MAX_USD; touch made$$", work__check="true", budget__usd_per_session=3)
    assert [hold_session(life, slot).summary for slot in ("day", "night")] == ["0.5", "2.4"]
    agenda.add(life, "Mend it", None, "medium", None, usd=2)
    assert hold_session(life, "day").summary == "1.6"
    assert "3 sessions at the cap of $3.00 and 30 minutes" in what_a_night_buys(life.config)


def test_a_released_file_gets_the_present_limits_once_and_keeps_what_was_chosen(live, home):
    old = "[agent]\ntimeout_seconds = 600\n[budget]\n# Passed to hosts that take a limit.\nusd_per_session = 0.75\n"
    live()
    Path(home.config).write_text(old)
    config = Life(home).config
    assert (config.budget.usd_per_session, config.agent.timeout_seconds) == (3, 600)
    assert live(budget__usd_per_session=0.75).config.budget.usd_per_session == 0.75
    Path(home.config).write_text(f"{old}sessions_per_day = 2\n")
    assert Life(home).config.budget.usd_per_session == 0.75


def fake_claude(tmp_path, result, *earlier):
    events = "\n".join(map(json.dumps, [*earlier, {"type": "result", **result}]))
    script = f"#!/bin/sh\necho \"$@\" > {tmp_path}/arguments\necho '{events}'"
    write_files(tmp_path, {"claude": script})
    (tmp_path / "claude").chmod(0o755)
    return {"agent__host": "claude", "agent__executable": str(tmp_path / "claude")}


def test_a_host_that_takes_a_limit_is_given_what_is_left(live, home, tmp_path):
    only_thought(home, "message")
    life = live(budget__usd_per_day=1.0, **fake_claude(tmp_path, {"result": "hi", "total_cost_usd": 0.7}))
    for limit in ("1.0000", "0.3000"):
        hold_session(life)
        assert f"--max-budget-usd {limit}" in (tmp_path / "arguments").read_text()


@pytest.mark.parametrize(
    "sign",
    [
        {"type": "system", "subtype": "init", "apiKeySource": "apiKeyHelper"},
        {"type": "rate_limit_event", "rate_limit_info": {"isUsingOverage": True}},
        "ANTHROPIC_API_KEY",
    ],
)
def test_what_is_billed_counts_whatever_the_plan_says(live, home, tmp_path, monkeypatch, sign):
    only_thought(home, "message")
    if is_known_ahead := isinstance(sign, str):
        monkeypatch.setenv(sign, "made-up")
    host = fake_claude(tmp_path, {"result": "hi", "total_cost_usd": 2}, *([] if is_known_ahead else [sign]))
    life = live(budget__plan="subscription", budget__usd_per_day=4, **host)
    first = hold_session(life)
    assert (first.notional, first.cost_usd, first.cap_usd) == (False, 2, 3)
    assert ("--max-budget-usd" in (tmp_path / "arguments").read_text()) == is_known_ahead
    assert "bills by the token" in str(status_of(life).checks)
    hold_session(life)
    assert "--max-budget-usd 2.0000" in (tmp_path / "arguments").read_text()
    assert "usd_per_day" in hold_session(life).reason


def test_each_host_has_its_own_plan_and_only_the_billed_one_counts(calculator, tmp_path):
    window = {"unifiedWindows": {"five_hour": {"utilization": 0.1}}}
    quota = {"type": "rate_limit_event", "rate_limit_info": window}
    challenger = fake_claude(tmp_path, {"result": "No fault.", "total_cost_usd": 2}, quota)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/claude").symlink_to(challenger["agent__executable"])
    author = """echo 'X = 1' >> calc.py; echo '{"cost_usd": 0.25}'"""
    life = calculator(author, work__opinion_host="claude", agent__sandbox=False, work__repairs=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
        session = hold_session(life)
    assert (tmp_path / "arguments").exists() and (session.notional, session.cost_usd) == (False, 0.25)
    with life.database.lease() as db:
        assert spent(life, db)[0].counted_usd == 0.25
        assert [billing.is_subscription(life, db, host) for host in ("command", "claude")] == [False, True]


def test_tool_calls_that_the_guard_never_saw_are_an_incident_and_pause_dispatch(live, tmp_path):
    tool_ran = {"type": "user", "message": {"content": [{"type": "tool_result", "content": "ok"}]}}
    life = live(**fake_claude(tmp_path, {"result": "hi"}, tool_ran))
    assert hold_session(life).guarded is False
    view = status_of(life)
    assert view.light == "red" and "guard never saw" in str(view.checks)
    assert hold_session(life).status == "skipped"


def test_three_failures_in_a_row_pause_and_tell_the_human_once(live, tmp_path, clock):
    clock.advance(hours=5)
    told = tmp_path / "told"
    life = live(
        agent__host="command", agent__command=["false"], notify__command=["sh", "-c", f"cat >> {told}"]
    )
    assert [hold_session(life).status for _ in range(5)] == ["failed"] * 3 + ["skipped"] * 2
    assert told.read_text().count("3 sessions failed in a row") == 1 and status_of(life).light == "red"
    with pytest.raises(IntrusiveError, match="paused"):
        manual.claim(life, "day")
    pausing.resume(life)
    assert [hold_session(life).status for _ in range(2)] == ["failed"] * 2, "the count starts afresh"


def test_a_rate_limit_defers_and_is_no_failure(live, clock):
    limited = ["sh", "-c", "exit 75"]
    life = live(
        agent__host="command", agent__command=limited, schedule__pop_ins="off", schedule__night_sessions=1
    )
    ritual.hold(life, Signs())
    for _ in range(4):
        [planned] = upkeep.settle(life)
        clock.now = planned.planned_at
        session = hold_session(life, "night", planned.planned_at)
        assert session.status == "skipped" and "deferred to" in session.reason
    assert not status_of(life).paused and len(history_of(life)) == 4


def test_a_session_far_over_its_cap_is_pointed_out(spending):
    life = spending({"cost_usd": 5})
    hold_session(life)
    assert "cost $5.00, far over its cap" in str(status_of(life).checks)
