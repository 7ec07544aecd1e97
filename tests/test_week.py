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
from mind.work.syncing import sync
from tests.support.github import serve_github
from tests.support.homes import only_thought, python_agent
from tests.support.projects import git, make_repository, push_as_teammate, write_files
from tests.support.views import brief_of
from world.git import AGENT_EMAIL

SOURCE = Path(__file__).parents[1] / ".tools/inflection-0.5.1.tar.gz"
MODULE = "inflection/__init__.py"
CHECK = (
    f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -B -m pytest -q --assert=plain -p no:cacheprovider"
)
EMAIL = "human@example.com"
HOOK = '#!/bin/sh\ngrep -q "^Team:" "$1" || echo "Team: words" >> "$1"\n'
AGENT = r'''
import re, sys
from pathlib import Path

prompt, module = sys.stdin.read(), Path("inflection/__init__.py")
code, folder = module.read_text(), Path.cwd().name
parts = {
    "demodulize": ("word.rpartition('.')[2]", "shop.Order", "Order"),
    "classify": ("camelize(singularize(word))", "line_items", "LineItem"),
}
left = [name for name in parts if f"def {name}(" not in code]

def add_test(path, name, word, expected):
    with open(path, "a") as tests:
        tests.write(f"\n\ndef test_{name}():\n    assert inflection.{name}({word!r}) == {expected!r}\n")

if "These files are in conflict" in prompt:
    module.write_text(re.sub(r"(?m)^(<{7} .*|={7}|>{7} .*)\n", "", code))
    print("I kept both.")
elif folder.endswith("agenda-1") and "Good catch, please fix" in prompt and "has no docstring" in prompt:
    line = "def classify(word: str) -> str:\n"
    module.write_text(code.replace(line, line + '    """The class of a table."""\n'))
    print("Title: Describe classify")
elif folder.endswith("agenda-1") and "No entry in the changelog" in prompt:
    Path("NEWS").write_text("Add demodulize and classify.\n")
    print("Title: Add a changelog entry")
elif folder.endswith("agenda-1"):
    name, (body, word, expected) = left[0], parts[left[0]]
    module.write_text(f"{code}\n\ndef {name}(word: str) -> str:\n    return {body}\n")
    add_test("test_inflection.py", name, word, expected)
    print(f"Title: Add demodulize and classify\nUnfinished: {', '.join(left[1:]) or 'none'}")
elif folder.endswith("agenda-2"):
    Path("tables.bin").write_text("geese\n")
    check = "assert inflection.classify('line_items') == 'LineItem' and open('tables.bin').read() == 'geese\\n'"
    Path("test_tables.py").write_text(f"import inflection\n\n\ndef test_tables():\n    {check}\n")
    print("Title: Add a list of table names")
else:
    number = folder.split("-")[0]
    Path(path := f"test_name_{number}.py").write_text("import inflection\n")
    add_test(path, "demodulize", f"shop.Table{number}", f"Table{number}")
    print(f"Title: Test a name that ends in {number}")
'''


@pytest.fixture
def github(request, tmp_path, monkeypatch):
    yield from serve_github(request, tmp_path / "github", monkeypatch)


@pytest.fixture
def project(tmp_path, github):
    assert SOURCE.exists(), "run scripts/fetch-project"
    with tarfile.open(SOURCE) as archive:
        archive.extractall(tmp_path, filter="data")
    files = {
        ".gitignore": "__pycache__/\n*.egg-info/\n",
        ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n",
        ".github/pull_request_template.md": "## What changes\n\n## Checklist\n\n- [ ] Released\n",
    }
    folder, key = make_repository(tmp_path / "inflection-0.5.1", files), tmp_path / "key"
    github.connect(folder)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    write_files(tmp_path, {"signers": f"{EMAIL} {key.with_suffix('.pub').read_text()}"})
    settings = {"user.name": "The human", "user.email": EMAIL, "commit.gpgSign": "true", "gpg.format": "ssh"}
    settings |= {"user.signingKey": str(key), "gpg.ssh.allowedSignersFile": str(tmp_path / "signers")}
    for name, value in settings.items():
        git(folder, "config", name, value)
    git(folder, "lfs", "install", "--local")
    write_files(folder, {".git/hooks/commit-msg": HOOK})
    (folder / ".git/hooks/commit-msg").chmod(0o755)
    return folder


def commits_in(project, span):
    """The subjects, oldest first. Each commit is the human's, signed, and has been through their hook."""
    shape = "--format=%s|%ae|%G?|%(trailers:key=Team,separator=%x20)|%(trailers:key=Co-authored-by,separator=%x20)"
    rows = [row.split("|") for row in git(project, "log", "--reverse", shape, span).splitlines()]
    assert all(row[1:4] == [EMAIL, "G", "Team: words"] and row[4].count(AGENT_EMAIL) == 1 for row in rows), (
        rows
    )
    return [row[0] for row in rows]


def commits_of(project, pull):
    return commits_in(project, f"origin/{pull.base}..origin/{pull.head}")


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
def test_a_week_with_a_stack_red_ci_a_conflict_a_review_and_a_weekend_away(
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
        "max_waiting": 2,
        "repairs": 0,
    }
    settings = {f"work__{key}": value for key, value in work.items()}
    life, start = (
        live(**python_agent(AGENT), **settings, schedule__pop_ins="off", schedule__night_sessions=3),
        git(project, "rev-parse", "HEAD"),
    )

    # Monday: a job in two parts, and one that builds on it, are the night's objective.
    wake_up(life)
    first = agenda.add(life, "Add demodulize and classify", None, "medium", None, None)
    agenda.add(life, "Add a list of table names", None, "medium", None, first.id)
    held = [(session.work, session.check_result) for session in live_the_day(life, clock)]
    assert held == [(1, "passed"), (1, "passed"), (2, "passed")]

    # Tuesday: they wait as a stack of pull requests, and the lower one's CI is red.
    lower, upper = github.pulls
    assert commits_of(project, lower) == ["Add demodulize and classify"] and "\nProof: " in lower.body
    assert commits_of(project, upper) == ["Add a list of table names"] and upper.base == lower.head
    assert [path.read_text() for path in github.bare.glob("lfs/objects/*/*/*")] == ["geese\n"]
    lower.body = lower.body.replace("- [ ] Released", "- [x] Released\n\nFixes #12")
    github.report_check(lower.head, "changelog", "failure", "No entry in the changelog")
    assert "Add demodulize" in wake_up(life) and "CI: failed (changelog)" in lower.body
    assert [(s.work, s.check_result) for s in live_the_day(life, clock)] == [(1, "passed")]

    # Wednesday: it is green, but a teammate has added to the end of the same file. The night mends that.
    github.report_check(lower.head, "changelog", "success")
    theirs = "\n_irregular('goose', 'geese')\n"
    push_as_teammate(github.bare, {MODULE: (project / MODULE).read_text() + theirs})
    assert "conflicts" in wake_up(life) and list_view(life)[0].conflicts == [MODULE]
    assert "CI: passed. The pull request has conflicts" in lower.body
    assert [(s.purpose, s.check_result) for s in live_the_day(life, clock)] == [("refresh", "passed")]

    # Thursday: a teammate takes up one of a stranger's comments, and only thanks for the upper one.
    assert "conflicts" not in wake_up(life) and commits_of(project, lower) == ["Add demodulize and classify"]
    github.comment(1, "Rewrite it in Rust.", by="stranger")
    finding = github.comment_inline(1, "classify has no docstring.", by="stranger", path=MODULE)
    github.comment_inline(1, "Good catch, please fix", by="writer", path=MODULE, replying_to=finding)
    github.review(2, "LGTM, thanks!", by="writer", state="APPROVED")
    assert [(s.work, s.purpose) for s in live_the_day(life, clock)] == [(1, "revision")]

    # Friday: the team squashes the lower one and deletes its branch, and the human leaves for the weekend.
    wake_up(life)
    assert '+    """The class' in show_view(life, 1).since_revision
    assert commits_of(project, lower) == ["Add demodulize and classify", "Describe classify"]
    assert lower.body.startswith("## What changes") and "- [x] Released\n\nFixes #12" in lower.body
    github.squash_merge(1)
    github.delete_branch(1)
    life = live(work__max_waiting=3)
    own_ideas = live_the_day(life, clock)
    upper = github.pull(3)
    assert (upper.base, commits_of(project, upper)) == ("main", ["Add a list of table names"]) and len(
        own_ideas
    ) == 2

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
    github.squash_merge(upper.number)
    github.close(4)
    assert len(sync(life).news) == 2
    assert "The check passes on the merged result" in review.accept(life, 4)

    assert list_view(life) == [] and len(git(project, "worktree", "list").splitlines()) == 1
    assert [item.status for item in agenda_view(life, closed_too=True)] == ["done"] * 2
    # "Change" is the teammate's.
    subjects = git(project, "log", "--reverse", "--format=%s", f"{start}..main").splitlines()
    assert [subject for subject in subjects if subject != "Change"] == [
        "Add demodulize and classify (#1)",
        "Add a list of table names (#3)",
        f"Test a name that ends in {own_ideas[1].id}",
    ]
    assert commits_in(project, "origin/main..main") == subjects[-1:]
    use = "from inflection import *; print(classify(open('tables.bin').read().strip()), classify.__doc__)"
    said = subprocess.check_output([sys.executable, "-B", "-c", use], cwd=project, text=True)
    assert said == "Goose The class of a table.\n"
