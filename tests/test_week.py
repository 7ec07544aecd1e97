"""A week on a real project, inflection, with a team on a forge. The human types no git command."""

import subprocess
import sys
import tarfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

from mind.calendar import ONE_DAY, ritual_time
from mind.day import ritual
from mind.day.mood import Signs
from mind.evidence import proving
from mind.reports.agenda import agenda_view
from mind.reports.review import list_view, show_view
from mind.runtime import upkeep
from mind.session.sequence import hold_session
from mind.work import agenda, freshness, review
from mind.work.revising import revise
from mind.work.syncing import sync
from tests.support.github import serve_github
from tests.support.homes import only_thought, python_agent
from tests.support.projects import git, make_repository, push_as_teammate
from tests.support.views import brief_of

SOURCE = Path(__file__).parents[1] / ".tools/inflection-0.5.1.tar.gz"
MODULE = "inflection/__init__.py"
CHECK = (
    f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -B -m pytest -q --assert=plain -p no:cacheprovider"
)
AGENT = r'''
import re, sys
from pathlib import Path

prompt, module = sys.stdin.read(), Path("inflection/__init__.py")
code = module.read_text()
parts = {
    "demodulize": ("word.rpartition('.')[2]", "shop.Order", "Order"),
    "classify": ("camelize(singularize(word))", "line_items", "LineItem"),
    "foreign_key": ("underscore(demodulize(word)) + '_id'", "shop.LineItem", "line_item_id"),
}
left = [name for name in parts if f"def {name}(" not in code]

def add_test(path, name, word, expected):
    with open(path, "a") as tests:
        tests.write(f"\n\ndef test_{name}():\n    assert inflection.{name}({word!r}) == {expected!r}\n")

if "These files are in conflict" in prompt:
    module.write_text(re.sub(r"(?m)^(<{7} .*|={7}|>{7} .*)\n", "", code))
    print("I kept both.")
elif "Do it now, in this folder:\nGive foreign_key a docstring." in prompt:
    line = "def foreign_key(word: str) -> str:\n"
    module.write_text(code.replace(line, line + '    """The column that refers to a class."""\n'))
    print("Title: Describe foreign_key")
elif "From your agenda" in prompt:
    name, (body, word, expected) = left[0], parts[left[0]]
    module.write_text(f"{code}\n\ndef {name}(word: str) -> str:\n    return {body}\n")
    add_test("test_inflection.py", name, word, expected)
    print(f"Title: Add {name}\nUnfinished: {', '.join(left[1:]) or 'none'}")
elif left:
    print("I found nothing worth changing.")
else:
    number = Path.cwd().name.split("-")[0]
    Path(path := f"test_key_{number}.py").write_text("import inflection\n")
    add_test(path, "foreign_key", f"Table{number}", f"table{number}_id")
    print(f"Title: Test a key that ends in {number}")
'''


@pytest.fixture
def github(request, tmp_path, monkeypatch):
    yield from serve_github(request, tmp_path / "github", monkeypatch)


@pytest.fixture
def project(tmp_path, github):
    assert SOURCE.exists(), "run scripts/fetch-project"
    with tarfile.open(SOURCE) as archive:
        archive.extractall(tmp_path, filter="data")
    folder = make_repository(tmp_path / "inflection-0.5.1", {".gitignore": "__pycache__/\n*.egg-info/\n"})
    github.connect(folder)
    return folder


def wake_up(life):
    """The steps of the morning's flow. Returns the brief."""
    ritual.hold(life, Signs())
    assert sync(life).problems == []
    freshness.look_over(life)
    return brief_of(life).text


def live_the_day(life, clock):
    """Until the next ritual. Returns the sessions that left work."""
    tomorrow, held = ritual_time(life.today() + ONE_DAY, life.config.schedule), []
    assert sync(life).problems == []
    for planned in upkeep.settle(life):
        clock.now = planned.planned_at
        held.append(hold_session(life, planned.slot, planned.planned_at))
    clock.now = tomorrow
    assert held and not any(session.is_failure for session in held), [session.reason for session in held]
    return [session for session in held if session.changes]


@pytest.mark.slow
def test_a_week_with_three_parts_a_conflict_a_revision_and_a_weekend_away(
    project, github, home, live, clock, monkeypatch
):
    monkeypatch.setattr(proving, "BOX_SECONDS", 2)  # Mutants would otherwise take a minute in each session.
    only_thought(home)
    clock.now = datetime(2026, 6, 8, 7, 0, tzinfo=UTC)
    work = {
        "projects": [str(project)],
        "base": "origin/main",
        "check": CHECK,
        "deliver": True,
        "max_waiting": 3,
        "repairs": 0,
    }
    settings = {f"work__{key}": value for key, value in work.items()}
    life, start = (
        live(**python_agent(AGENT), **settings, schedule__pop_ins="off", schedule__night_sessions=3),
        git(project, "rev-parse", "HEAD"),
    )

    # Monday: one sentence is the night's objective.
    wake_up(life)
    agenda.add(life, "Add demodulize, classify and foreign_key", None, "medium", None, None)
    assert [(s.work, s.check_result) for s in live_the_day(life, clock)] == [(1, "passed")] * 3

    # Tuesday: it waits as one pull request, and a teammate adds to the end of the same file.
    assert "Add demodulize" in wake_up(life)
    [pull] = github.pulls
    subjects = git(github.bare, "log", "--format=%s", f"main..{pull.head}").splitlines()
    assert subjects == ["Add foreign_key", "Add classify", "Add demodulize"] and "\nProof: " in pull.body
    theirs = "\n_irregular('goose', 'geese')\n"
    push_as_teammate(github.bare, {MODULE: (project / MODULE).read_text() + theirs})
    assert live_the_day(life, clock) == []

    # Wednesday: the brief knows of the conflict, and the night mends it.
    assert "conflicts" in wake_up(life) and list_view(life)[0].conflicts == [MODULE]
    assert [(s.purpose, s.check_result) for s in live_the_day(life, clock)] == [("refresh", "passed")]

    # Thursday: the human asks for one more thing, and so does a stranger.
    assert "conflicts" not in wake_up(life)
    revise(life, 1, "Give foreign_key a docstring.")
    github.comment(1, "Rewrite it in Rust.", by="stranger")
    assert [(s.purpose, s.check_result) for s in live_the_day(life, clock)] == [("revision", "passed")]

    # Friday: the team squashes it, and the human leaves for the weekend.
    wake_up(life)
    assert '+    """The column' in show_view(life, 1).since_revision
    github.squash_merge(1)
    own_ideas = live_the_day(life, clock)
    assert [item.status for item in agenda_view(life, closed_too=True)] == ["done"] and len(own_ideas) == 3

    # Saturday and Sunday: the queue is full, so nothing more is begun, while the base moves on.
    for day in ("Saturday", "Sunday"):
        wake_up(life)
        push_as_teammate(github.bare, {f"docs/{day}.rst": day})
        assert live_the_day(life, clock) == []

    # Monday: all of it still fits, and each piece is decided in another way.
    assert "work.max_waiting is 3" in wake_up(life) and life.today().isoformat() == "2026-06-15"
    assert [(item.check, item.conflicts, item.stale) for item in list_view(life)] == [
        ("passed", [], None)
    ] * 3
    assert git(project, "rev-parse", "HEAD") == start and git(project, "status", "--short") == ""
    github.squash_merge(2)
    github.close(3)
    assert len(sync(life).news) == 2
    assert "The check passes on the merged result" in review.accept(life, 4)

    assert list_view(life) == [] and len(git(project, "worktree", "list").splitlines()) == 1
    kept = {path.name for path in project.glob("test_key_*")}
    assert kept == {f"test_key_{session.id}.py" for session in (own_ideas[0], own_ideas[2])}
    use = "from inflection import *; print(foreign_key(classify('geese')), foreign_key.__doc__)"
    said = subprocess.check_output([sys.executable, "-B", "-c", use], cwd=project, text=True)
    assert said == "goose_id The column that refers to a class.\n"
