"""On a subscription, quota and tokens take the place of dollars."""

import re
from datetime import timedelta
from random import Random

import pytest

from cli import render, render_review
from cli.settings import unattended_notice
from mind.reports.journal import journal_view
from mind.reports.review import show_view
from mind.reports.stats import stats_view
from mind.session.programs import RealPrograms
from mind.session.sequence import hold_session
from tests.support.homes import only_thought
from tests.support.views import brief_of, history_of, status_of
from world.hosts.contract import Launch, Report, Window
from world.processes import Finished

SUBSCRIBED = {"budget__plan": "subscription"}
HANG = "exec sleep 60"


def test_dollars_stop_nothing_and_are_shown_nowhere(reporting, capsys):
    use = {"cost_usd": 31.41, "input_tokens": 2000, "message": "Made it."}
    life = reporting(use, "sleep 0.2", "touch a$$", budget__usd_per_day=0, **SUBSCRIBED)
    assert [(s.status, s.cause) for s in (hold_session(life), hold_session(life))] == [("done", None)] * 2
    render.show_sessions(history_of(life))
    render_review.show_item(show_view(life, 1))
    texts = [
        capsys.readouterr().out,
        brief_of(life).text,
        str(journal_view(life, life.today(), 1)),
        *map(str, status_of(life).checks),
        *unattended_notice(life.config)[:2],
    ]
    assert not [text for text in texts if re.search(r"\$\d|31\.4", text)]
    assert all(",000 tokens" in text for text in texts[:3]) and stats_view(life).cost_usd == 0


def test_a_command_is_given_a_plain_number_for_its_cap(working, home):
    only_thought(home, "message")
    assert hold_session(working("echo $INTRUSIVE_MAX_USD", **SUBSCRIBED)).summary == "10000"


def test_with_no_quota_reported_tokens_are_the_limit_even_where_there_is_a_price(reporting, clock):
    use = {"input_tokens": 600, "cost_usd": 0.01}
    life = reporting(use, budget__tokens_per_day=1000, **SUBSCRIBED)
    held = [hold_session(life) for _ in range(3)]
    assert [session.dispatched for session in held] == [True, True, False] and "tokens_per_day" in held[
        2
    ].reason
    clock.advance(days=1)
    ended = hold_session(reporting({"input_tokens": 1000}, HANG))
    assert "1,000 tokens" in ended.reason and not ended.is_failure


def test_a_run_ends_at_its_share_and_goes_on_when_the_window_has_reset(reporting, clock):
    reading = ["five-hour", 0.61, (clock.now + timedelta(hours=2)).timestamp()]
    life = reporting("touch a", {"quota": [reading]}, HANG, **SUBSCRIBED)
    first = hold_session(life)
    assert (first.status, first.cause) == ("done", "unfinished")
    assert "Quota on command: 61% of the five-hour window, until Wed 09:00" in brief_of(life).text
    life = reporting("touch b")
    assert hold_session(life).cause == "quota"
    clock.advance(hours=2)
    assert hold_session(life).work == first.work and status_of(life).quota == []


class Account(RealPrograms):
    """A provider's windows, shared by the human and an agent that would work for ever."""

    LENGTHS = (("five-hour", timedelta(hours=5), 1), ("weekly", timedelta(days=7), 0.15))

    def __init__(self, home, clock, rng, waking):
        super().__init__(home)
        self.clock, self.rng, self.waking = clock, rng, waking
        self.windows, self.known_to_be_full, self.requests = {}, set(), 0

    def use(self, share):
        for name, length, weight in self.LENGTHS:
            window = self.windows.get(name)
            if not window or window.resets_at <= self.clock.now.timestamp():
                window = Window(name, 0, (self.clock.now + length).timestamp())
            self.windows[name] = Window(name, min(1, window.used + weight * share), window.resets_at)

    def is_full(self, window):
        is_woken_into = (
            window.name == "five-hour" and self.clock.now.timestamp() < self.waking < window.resets_at
        )
        return window.used >= (0.25 if is_woken_into else 0.6)

    def launch(self, assignment):
        return Launch([])

    def run_agent(self, session, assignment, launch, should_end):
        while True:
            self.clock.advance(minutes=1)
            self.use(self.rng.uniform(0.005, 0.03))
            self.requests += 1
            keys = {(window.name, window.resets_at): window for window in self.windows.values()}
            assert not self.known_to_be_full & keys.keys(), "it went on in a window that it knew to be full"
            self.known_to_be_full |= {key for key, window in keys.items() if self.is_full(window)}
            report = Report("Hello.", quota=tuple(self.windows.values()))
            if should_end(report):
                assert any(map(self.is_full, report.quota)), "it stopped short of its share"
                return Finished("capped", -15, "", "", 60), report
            if self.rng.random() < 0.08:
                return Finished("exited", 0, "", "", 60), report


@pytest.mark.parametrize("seed", range(3))
def test_it_keeps_to_its_share_whatever_the_human_uses(live, home, clock, seed):
    only_thought(home, "message")
    life = live(agent__host="command", budget__sessions_per_day=99, **SUBSCRIBED)
    rng, waking = Random(seed), clock.now + timedelta(hours=25)  # When the quiet hours end.
    account = Account(home, clock, rng, waking.timestamp())
    account.windows["weekly"] = Window(
        "weekly", rng.uniform(0, 0.45), (waking + timedelta(days=1)).timestamp()
    )
    clock.advance(hours=16)
    while clock.now < waking - timedelta(hours=1):
        if rng.random() < 0.3:
            account.use(rng.uniform(0, 0.3))
        assert not hold_session(life, programs=account).is_failure
        clock.advance(minutes=rng.randint(20, 70))
    assert account.known_to_be_full and account.requests > 10
