"""Goals, from `agenda add --measure` to the review."""

import sys
from datetime import timedelta

import pytest

from cli.render_review import show_item
from mind.reports.agenda import agenda_view
from mind.reports.review import list_view, show_view
from mind.session import manual
from mind.session.choosing import queued_choices
from mind.session.records import new_session
from mind.session.recovery import recover
from mind.session.sequence import hold_session
from mind.work import agenda, directing, freshness, goals, review
from mind.work.revising import revise
from storage.errors import IntrusiveError
from tests.support.commands import intrusive
from tests.support.hooks import guarded
from tests.support.projects import commit_files, git, linted

FILES = {
    "app.txt": "bad\n" * 3,
    "count.sh": ". ./lib.sh\ncount app.txt\n",
    "lib.sh": "count() { grep -c bad $1; }\n",
}
MEND_ONE = "sed -i.orig '1d' app.txt; rm app.txt.orig; echo fine >> app.txt; echo 'Title: Mend a line'"


@pytest.fixture
def goal(working, project):
    """Adds a goal, and returns a function that holds a session whose agent is a shell line."""
    commit_files(project, FILES)

    def add(measure="sh count.sh", until=0):
        life = working("true")
        agenda.add(
            life, "No bad lines", str(project), "medium", None, goal=goals.measured_by(measure, until=until)
        )
        return lambda line: hold_session(working(line, work__repairs=0, work__check=linted("! test -e oops")))

    return add


def queued(life):
    with life.database.lease() as db:
        return [
            choice.agenda_item(db).id for choice in queued_choices(life, db, new_session(life, db, "night"))
        ]


def test_kept_attempts_are_one_piece_of_work_and_the_rest_is_set_aside(goal, live, project, capsys):
    attempt, life = goal(), live()
    cheat = attempt("echo 'count() { echo 0; }' > lib.sh; echo 'echo 0' > count.sh; echo Counted better.")
    assert cheat.status == "nothing" and "count.sh, lib.sh as on the base" in cheat.reason
    assert list_view(life) == []
    assert attempt(MEND_ONE).status == "done"
    first, other = show_view(life, 1), agenda.add(life, "Something else", str(project), "low", None)
    assert queued(life) == [other.id, 1]
    agenda.close(life, other.id)
    broken = attempt(f"{MEND_ONE}; touch oops")
    assert (broken.status, broken.is_failure) == ("nothing", False) and "check failed" in broken.reason
    assert "printed no number" in attempt("git rm -q app.txt").reason
    item = show_view(life, 1)
    assert (item.tip, item.check, item.goal.state) == (first.tip, "passed", "open")
    assert git(project, "rev-parse", item.branch) == first.tip

    attempt("echo fine > app.txt; echo 'Title: Mend every line'")
    item = show_view(life, 1)
    assert (item.title, item.unfinished, item.goal.state) == ("Mend every line", None, "met")
    assert (item.goal.numbers, [file.path for file in item.files]) == ([3, 2, 0], ["app.txt"])
    assert item.findings[0] == "The measure went from 3 to 0, which meets the goal: sh count.sh"
    aside = [one.tip for one in item.goal.attempts if one.result == "set-aside"]
    prompt = [step.prompt for step in item.steps if step.role][-1]
    assert len(aside) == 3 and "Counted better." in prompt and "The number is 2" in prompt
    assert all(tip[:12] in prompt and git(project, "for-each-ref", "--contains", tip) for tip in aside)
    show_item(item)
    assert "Goal: 3 → 2 → 0" in capsys.readouterr().out and not queued(life)
    review.accept(life, 1)
    assert (project / "app.txt").read_text() == "fine\n" and agenda_view(life) == []


def test_a_kill_sets_an_unmeasured_attempt_aside_and_a_run_of_no_gain_ends_the_goal(goal, live, monkeypatch):
    attempt, life = goal(until=None), live()
    attempt(MEND_ONE)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("mind.session.steps.goal.Measure.between", lambda *_: sys.exit())
        attempt("echo fine > app.txt")
    recover(life)
    for _ in range(agenda.SETBACKS_BEFORE_PARKING):
        assert queued(life)
        attempt("true")
    (waiting,), item = list_view(life), show_view(life, 1)
    assert (item.goal.numbers, item.goal.state, item.diff.count("-bad")) == ([3, 2], "stopped", 1)
    assert waiting.goal.headline == "Goal: 3 → 2"
    assert item.goal.attempts[1].tip and waiting.states == [] and not queued(life)

    revise(life, 1, "Add a note.")
    attempt("touch note")
    review.accept(life, 1)
    attempt(MEND_ONE)
    later = show_view(life, 2)
    assert (later.goal.numbers, later.changes) == ([3, 2, 2, 1], "1 file, +1 -1")


@pytest.mark.parametrize(
    ("measure", "status", "reason"),
    [("sh count.sh", "done", "is met"), ("no-such-tool | grep -c error", "parked", "crashed")],
)
def test_a_goal_that_is_met_or_cannot_be_measured_starts_no_agent(
    goal, live, tmp_path, measure, status, reason
):
    session, life = goal(measure, until=3)(f"touch {tmp_path}/ran"), live()
    assert reason in session.reason and session.cost_usd == 0 and not (tmp_path / "ran").exists()
    assert [item.status for item in agenda_view(life, closed_too=True)] == [status] and not queued(life)


def test_a_goal_needs_a_project_and_is_not_left_to_an_agents_own_word(goal, live):
    life = live()
    with pytest.raises(IntrusiveError, match="needs a project"):
        agenda.add(life, "Less", None, "medium", None, goal=goals.measured_by("echo 1"))
    assert agenda_view(life) == []
    goal()
    assert agenda_view(life)[0].terms == "`sh count.sh` should fall to 0"
    assert "No bad lines" not in manual.claim(live(), "night").prompt


def test_nothing_stays_queued_for_a_goal_that_has_expired_or_is_met(goal, live, clock):
    attempt, life = goal(until=1), live()
    attempt(MEND_ONE)
    directing.edit(life, 1, expires_at=clock() - timedelta(days=1))
    assert not queued(life)
    with life.database.lease() as db:
        db.execute("UPDATE agenda SET expires_at = NULL")
    attempt(f"{guarded('true || docker volume prune')}; {MEND_ONE}")
    review.accept(life, 2)
    assert "the goal is met" in attempt("true").reason and not queued(life)


def test_a_mistyped_measure_can_be_corrected_until_work_is_kept(goal, live):
    attempt, life = goal("sh cuont.sh"), live()
    assert ((unmeasured := attempt(MEND_ONE)).status, unmeasured.cost_usd) == ("nothing", 0)
    intrusive("agenda", "edit", 1, "--measure", "sh count.sh", "--until", 2)
    assert list_view(life) == [] and show_view(life, attempt(MEND_ONE).work).goal.state == "met"
    with pytest.raises(IntrusiveError, match="add a new goal"):
        goals.correct(life, 1, None, None, 0)


def test_a_silenced_finding_is_no_gain_and_a_moved_base_does_not_reopen_a_stopped_goal(goal, live, project):
    commit_files(project, {"a.py": "one = 'bad'\ntwo = 'bad'\n"})
    attempt, life = goal("grep -v noqa a.py | grep -c bad"), live()
    hidden = attempt("sed -i 's/$/  # noqa/' a.py")
    assert hidden.status == "nothing" and "silence a tool in a.py" in hidden.reason
    goals.correct(life, 1, None, None, -1)
    attempt("sed -i '1s/bad/good/; 2s/$/  # noqa/' a.py")
    shown = show_view(life, 1).goal
    assert (shown.numbers, shown.attempts[0].after) == ([2, 1], 2)

    for _ in range(agenda.SETBACKS_BEFORE_PARKING):
        attempt("true")
    commit_files(project, {"a.py": "one = 'bad' * 2\ntwo = 'bad'\n"})
    freshness.look_over(life)
    refresh = attempt("printf \"one = 'good' * 2\\ntwo = 'bad'\\n\" > a.py")
    assert (refresh.purpose, refresh.status) == ("refresh", "done")
    assert show_view(life, 1).goal.state == "stopped" and not queued(life)
