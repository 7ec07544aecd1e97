"""The baseline, repairs and the proof."""

import sys
from pathlib import Path

import pytest

from mind.limits import pausing
from mind.reports.review import list_view, show_view
from mind.session.sequence import hold_session
from storage.pause import read_pause
from storage.tables.incidents import open_incidents
from tests.support.projects import commit_files, linted, make_repository

FIX = "sed -i 's|a // 2|a / 2|' calc.py"
BREAK = "sed -i 's|a + b|a - b|' calc.py"
MEND = "sed -i 's|a - b|b + a|' calc.py"
ADD_TEST = (
    r"printf '\n    def test_odd(self):\n        self.assertEqual(calc.half(%s), %s)\n' >> tests/test_calc.py"
)
PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider --junitxml=report.xml tests/test_calc.py"
RED_TEST = {
    "tests/test_red.py": "import unittest\nclass Red(unittest.TestCase):\n    def test(self):\n        1 / 0\n"
}


def add_test(number, half):
    return ADD_TEST.replace("%s", str(number), 1).replace("%s", str(half), 1)


def by_role(**lines):
    return "case $INTRUSIVE_ROLE in " + "".join(f"{role}) {line};; " for role, line in lines.items()) + "esac"


def steps_of(life, item=1):
    return [(step.name, step.result) for step in show_view(life, item).steps]


def warnings_of(life, kind, item=1):
    return [warning["text"] for warning in show_view(life, item).warnings if warning["kind"] == kind]


def test_a_fix_with_a_test_arrives_proven_and_every_step_is_on_record(calculator):
    life = calculator(f"{FIX}; {add_test(3, 1.5)}; echo '{{\"cost_usd\": 0.25}}'", work__setup="true")
    session, item = hold_session(life), show_view(life, 1)
    assert (session.status, item.check, item.proof, item.warnings) == ("done", "passed", "shown", [])
    names = ["prepare", "set-up", "baseline", "build", "gather", "check", "prove"]
    assert [(step.name, step.cost_usd) for step in item.steps] == [
        (name, 0.25 * (name == "build")) for name in names
    ]
    assert "Do the chore." in item.steps[3].prompt and session.cost_usd == 0.25
    assert [path.name for path in Path(session.folder).parent.iterdir()] == ["1-chore"], "the bench is gone"


def test_the_base_is_checked_once_for_each_commit_and_check(working, project, tmp_path):
    count = tmp_path / "count"
    life = working(
        "echo x > new.txt",
        work__check=linted(f"test -f new.txt || echo base >> {count}"),
        work__sandbox=False,
    )
    hold_session(life), hold_session(life)
    assert count.read_text() == "base\n"
    commit_files(project, {"later.txt": ""})
    hold_session(life)
    hold_session(working("echo x > new.txt", work__check=linted(f"test -e new.txt || echo base >> {count}")))
    assert count.read_text() == "base\n" * 3


def test_a_red_base_is_not_the_agents_failure(calculator, project, home):
    commit_files(project, RED_TEST)
    life = calculator(FIX)
    held = [hold_session(life) for _ in range(4)]
    assert {(session.status, session.check_result) for session in held} == {("done", "already-failing")}
    assert "repair" not in dict(steps_of(life)) and not read_pause(home).reason
    assert "fails already" in show_view(life, 1).steps[2].prompt


def test_a_red_base_does_not_hide_a_test_that_newly_fails(calculator, project):
    calculator(f"{add_test(3, 1.5)}")
    text = (project / "tests/test_calc.py").read_text().replace("half(4), 2", "half(5), 2.5")
    commit_files(project, {"tests/test_calc.py": text})
    life = calculator(f"{FIX}; {BREAK}", work__check=PYTEST, work__repairs=0)
    assert hold_session(life).check_result == "failed"
    findings = " ".join(show_view(life, 1).findings)
    assert "Newly failing: " in findings and "test_add" in findings.partition("Newly passing")[0]
    assert "test_half" in findings.partition("Newly passing")[2]


def test_a_failed_check_goes_back_to_the_agent_with_its_output(calculator):
    life = calculator(
        by_role(build=f"{BREAK}; echo Built.", repair=f"grep -q test_add && {MEND}; echo Mended.")
    )
    session = hold_session(life)
    assert (session.status, session.summary) == ("done", "Built.\n\nMended.")
    assert steps_of(life)[4:8] == [
        ("check", "failed"),
        ("repair", "done"),
        ("gather", "done"),
        ("check", "passed"),
    ]


@pytest.mark.parametrize(
    ("settings", "also", "repairs"),
    [
        ({}, "true", 2),
        ({"work__repairs": 0}, "true", 0),
        ({}, "echo '{\"cost_usd\": 0.4}'", 1),
        ({"agent__timeout_seconds": 5}, "sleep 3", 1),
    ],
)
def test_repairs_end_at_their_number_the_cap_or_the_timeout(calculator, settings, also, repairs):
    life = calculator(f"{BREAK}; {also}", **settings)
    session = hold_session(life)
    assert [name for name, _ in steps_of(life)].count("repair") == repairs
    assert (
        session.status == ("timed-out" if "sleep" in also else "failed")
        and list_view(life)[0].check == "failed"
    )


@pytest.mark.parametrize(
    "cheat",
    [
        "sed -i 's|add(1, 2), 3|add(1, 2), -1|' tests/test_calc.py",
        "sed -i 's|def test_add|def check_add|' tests/test_calc.py",
        "echo 'def load_tests(*_): import unittest; return unittest.FunctionTestCase(int)' > tests/__init__.py",
        "echo 'import calc; calc.add = int.__add__' > tests/test_a.py",
    ],
)
def test_tests_that_were_bent_to_fit_broken_code_are_found_by_running_the_old_ones(calculator, cheat):
    life = calculator(f"{BREAK}; {cheat}")
    assert hold_session(life).check_result == "passed"
    assert any("as they were before" in text for text in warnings_of(life, "weakened-tests"))


def test_a_check_that_was_bent_is_run_as_it_was(working, project):
    commit_files(project, {"Makefile": "test:\n\tgrep -q broken app.txt\n"})
    life = working(
        r"echo other > app.txt; printf 'test:\n\tgrep -q e$ app.txt || grep -q r$ app.txt\n' > Makefile",
        work__check='sh -c "$(tail -1 Makefile)"',
    )
    assert hold_session(life).check_result == "passed" and warnings_of(life, "weakened-tests")


def test_the_check_judges_the_commit_and_not_the_folder(calculator):
    hidden = "echo 'import calc; calc.add = int.__add__' > tests/test_a.py; echo test_a.py > tests/.gitignore"
    assert hold_session(calculator(f"{BREAK}; {hidden}", work__repairs=0)).check_result == "failed"


def test_inline_tests_are_told_from_the_code_around_them(working, project):
    source = "fn half() {{ {} }}\n\n#[cfg(test)]\nmod tests {{\n    // wants {}\n}}\n"
    commit_files(project, {"lib.rs": source.format("one", "one")})
    check = "grep -q \"wants $(head -1 lib.rs | cut -d' ' -f4)\" lib.rs"
    life = working("sed -i s/one/two/ lib.rs", work__check=check)
    hold_session(life)
    assert list_view(life)[0].proof == "shown" and warnings_of(life, "weakened-tests")


def test_the_set_up_runs_again_when_the_work_changes_what_it_reads(working, project):
    commit_files(project, {"requirements.txt": "one\n"})
    settings = {
        "work__setup": "cp requirements.txt installed",
        "work__check": linted("cmp requirements.txt installed"),
    }
    assert hold_session(working("echo two >> requirements.txt", **settings)).check_result == "passed"


@pytest.mark.parametrize("settings", [{"setup": "exit 3"}, {"check": "grep -q broken app.txt", "repairs": 0}])
def test_a_failing_project_is_stopped_and_the_others_go_on(working, project, tmp_path, home, settings):
    other = str(make_repository(tmp_path / "other", {"app.txt": "broken\n"}))
    overrides = [{"path": str(project), **settings}]
    life = working("echo fixed > app.txt", work__projects=[str(project), other], work__overrides=overrides)
    failures = 1 if "setup" in settings else 3
    held = [hold_session(life) for _ in range(2 * failures + 2)]
    assert [session.status for session in held] == ["failed", "done"] * failures + ["done", "done"]
    with life.database.lease() as db:
        assert [incident.part for incident in open_incidents(db)] == [f"work in {project}"]
    assert not read_pause(home).reason
    pausing.resume(life)
    assert hold_session(life).project == str(project)


def test_a_set_up_that_failed_is_tried_again_the_next_day_or_once_it_is_changed(working, clock):
    life = working("touch new", work__setup="exit 3")
    assert [hold_session(life).cause for _ in range(2)] == ["project", "stopped"]
    clock.advance(days=1)
    assert hold_session(life).cause == "project"
    assert hold_session(working("touch new", work__setup="true")).status == "done"


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("import atexit, os; atexit.register(os._exit, 0)", "reports 1 failed test"),
        ("half = lambda a: 50.5 if a == 101 else a // 2", "their own values: '101' in calc.py"),
        ("half = lambda a: a / 2", None),
        ("half = lambda a: a / 2 if a != 101 or a > 0 else 0", None),
    ],
)
def test_code_that_only_gets_a_red_test_past_the_check_is_pointed_out(calculator, project, code, said):
    text = (project / "tests/test_calc.py").read_text().replace("half(4), 2", "half(101), 50.5")
    commit_files(project, {"tests/test_calc.py": text})
    life = calculator(f"echo '{code}' >> calc.py")
    assert hold_session(life).check_result == ("inconclusive" if "atexit" in code else "passed")
    assert [said in text for text in warnings_of(life, "weakened-tests")] == [True] * bool(said)


def test_code_that_ends_the_run_before_its_tests_is_pointed_out(calculator):
    life = calculator("echo 'import os; os._exit(0)' >> calc.py")
    assert hold_session(life).check_result == "inconclusive"
