import json
import pkgutil
import re
from datetime import timedelta
from importlib import import_module
from inspect import getmembers, isfunction, signature
from pathlib import Path

import pytest

import mind.reports
from cli.output import as_json
from cli.render import show_sessions
from mind.evolution.cycle import Cycle
from mind.health.checks import Check
from mind.life import Life
from mind.reports import pages
from mind.reports.history import history_view
from mind.reports.lists import Listing
from mind.reports.readiness import readiness_view
from mind.session.manual import claim
from mind.session.programs import RealPrograms
from mind.session.records import new_session, start
from mind.session.sequence import hold_session
from mind.simulation.demo import demo_home, fill
from safety.effects.calls import ToolCall
from safety.guard import Judgement
from safety.log import record_decision
from safety.replay import Replay, Row
from storage.db.search import Search
from storage.db.table import query
from storage.home import SIMULATED_FILE
from storage.tables.awards import AWARDS
from storage.tables.decisions import DECISIONS, DecisionFilter
from storage.tables.memories import Memory
from storage.tables.reviews import Review
from streamlit_app.pieces import evidence_chips
from tests.support.commands import intrusive, intrusive_json
from tests.support.histories import past
from tests.support.homes import make_life
from tests.support.projects import LINT
from tests.support.views import brief_of, history_of


def every_view():
    """Each public function in the package that is given a life."""
    for module in pkgutil.walk_packages(mind.reports.__path__, "mind.reports."):
        for name, function in getmembers(import_module(module.name), isfunction):
            is_own = function.__module__ == module.name and not name.startswith("_")
            if is_own and "life" in signature(function).parameters:
                yield function


def state_of(life):
    with life.database.lease() as db:
        tables = {name: query(db, f"FROM {name} ORDER BY ALL") for (name,) in query(db, "SHOW TABLES")}
    paths = (path for path in Path(life.home.root).rglob("*") if path.suffix not in (".lock", ".duckdb"))
    return tables, {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


@pytest.fixture
def neglected(live, clock, tmp_path):
    """A lived-in home with every kind of upkeep due, and its session that was killed."""
    like = live()
    clock.now += timedelta(hours=1)
    list(fill(like, seed=1, days=3))
    home = demo_home(like.home)
    Path(home.path(SIMULATED_FILE)).unlink()
    life = make_life(home, clock, notify__command=["touch", home.path("told")])
    claim(life, "day")
    with life.database.lease() as db:
        query(db, f"DELETE FROM {AWARDS.name}")
        killed = new_session(life, db, "night")
        killed.dispatched = True
        start(life, db, killed)
    call = ToolCall("Bash", {"command": "ls"}, str(tmp_path), {})
    record_decision(home, "a" * 24, "claude", "", call, Judgement(Replay(home).judge(Row(0, call))), 0.0)
    clock.now += timedelta(days=1)
    return life, killed


def test_no_view_changes_a_table_or_a_file(neglected):
    life, killed = neglected
    with life.database.lease() as db:
        first_call = DECISIONS.first(db, "")
    given = {
        "life": life,
        "checks": [Check("scheduler", "red", "not running")],
        "session": killed,
        "listed": [killed],
        "cycle": Cycle(),
        "wanted": DecisionFilter(["pass"]),
        "last_day": life.today(),
        "since": life.now() - timedelta(days=7),
        "flow_run": "none",
        "item_ids": [1],
        "flagged_only": False,
        **dict.fromkeys(("limit", "days"), 5),
        **dict.fromkeys(("item_id", "session_id", "lead_id"), 1),
        **{name: [] for name in ("ids", "calls", "decided")},
        "search": Search("a"),
        "call": first_call,
        "item": Review(1, "request", life.now(), "Bash: ls", killed.id),
        **dict.fromkeys(("store", "project")),
        "entry": Memory(1, "semantic", "A fact", "user", life.now()),
    }
    before, views = state_of(life), list(every_view())
    assert {pages.today, history_view} < set(views)
    for view in views:
        with life.database.kept_open() as given["db"]:
            wanted = [name for name, p in signature(view).parameters.items() if p.default is p.empty]
            assert set(wanted) <= given.keys(), f"give {view.__name__} its arguments above"
            shown = view(**{name: given[name] for name in wanted})
            assert not isinstance(shown, Listing) or len(shown[0:3]) == min(3, len(shown))
        assert state_of(life) == before, view.__name__
        # This one looks up typed values by key. Any other dict would be a record without a type.
        assert not isinstance(shown, dict) or view is readiness_view, view.__name__
        assert not re.search(r"\b(Any|object)\b", str(signature(view).return_annotation)), view.__name__
    # There was something to change.
    assert {"interrupted", "skipped"} <= {session.status for session in history_of(life)}


def test_a_running_session_shows_its_step_and_no_verdict_on_itself(working, capsys):
    life, seen = working("echo fixed > app.txt", work__check=LINT), []

    class Watched(RealPrograms):
        def run_line(self, *arguments):
            seen.extend(
                [history_of(Life(life.home, life.now))[0], pages.today(life, checks).sessions[0].session]
            )
            return super().run_line(*arguments)

    checks = [Check("scheduler", "green", "running")]
    hold_session(life, programs=Watched(life.home))
    in_history, on_today = seen[-2:]
    show_sessions([in_history])
    chips = "".join(chip.source for chip in evidence_chips(on_today) if chip)
    assert json.loads(as_json(in_history))["step"] == "check"
    for text in (capsys.readouterr().out, chips + on_today.reason):
        assert "running" in text and "step: check" in text
        assert not any(words in text for words in ("stopped", "unguarded", "no check"))
    [ended] = history_of(life)
    assert ended.step is None and ended.is_unguarded


def test_review_show_leads_with_evidence_and_diff_and_leaves_the_prompts_to_json(working):
    hold_session(working("echo fixed > app.txt", work__check=LINT))
    steps, text = intrusive_json("review", "show", 1)["steps"], intrusive("review", "show", 1).stdout
    [prompt] = [step["prompt"] for step in steps if step["role"]]
    assert (
        prompt and prompt.splitlines()[0] not in text and text.index("--json` has each") > text.index("Took")
    )
    rows = {words[0]: words[1:] for line in text.splitlines() if (words := line.split())}
    assert [rows[step["name"]][0] for step in steps] == [step["result"] for step in steps]
    assert rows["build"][2:] == ["s", "unknown"] and rows["check"][2:] == ["s"]
    assert 0 == text.index("Work 1") < text.index("Check: passed") < text.index("+fixed") < text.index("Took")


def test_the_brief_counts_skips_by_their_cause_whatever_their_words(live):
    life = live()
    for cause, reason in (
        ("budget", "no room"),
        ("budget", "kept for the night"),
        ("paused", "paused by you"),
    ):
        past(life, "code-haiku", status="skipped", cause=cause, reason=reason)
    assert "- 2 skipped, the last: kept for the night\n- 1 skipped: paused by you" in brief_of(life).text
