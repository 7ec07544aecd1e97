"""`verify`, and through it each kind of evidence."""

import json
import os
import random
import sys
from pathlib import Path

import pytest

from mind.evidence import comparing, proposals, proving
from mind.evidence.claims import claims
from mind.evidence.proposals import Commands
from mind.evidence.verifying import verify
from tests.support.commands import intrusive
from tests.support.homes import configure
from tests.support.projects import commit_files, git, make_repository, write_files

PYTHON = f"{os.path.realpath(sys.executable)} -S"
CHECK = f"{PYTHON} -m unittest"
CODE = "def half(a):\n    return a // 2\n\n\ndef sign(a):\n    if a < 0:\n        return -1\n    return 1\n"
FIXED = CODE.replace("//", "/")


def suite(*assertions, head="import calc"):
    cases = "".join(f"    def test_{n}(self):\n        assert {text}\n" for n, text in enumerate(assertions))
    return f"import unittest\n{head}\nclass T(unittest.TestCase):\n{cases}"


OLD = ("calc.half(4) == 2", "calc.sign(3) == 1")


@pytest.fixture
def shop(tmp_path, monkeypatch):
    folder = make_repository(tmp_path / "shop", {"calc.py": CODE, "test_calc.py": suite(*OLD)})
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def evidence_for(shop, home):
    def run(files, check=CHECK, setup=None, same=(), faster=()):
        write_files(shop, files)
        return verify(home, str(shop), None, check, setup, same, faster, print).evidence

    return run


def test_it_covers_commits_and_edits_changes_nothing_and_prints_three_ways(shop, home):
    git(shop, "switch", "--quiet", "--create", "fix")
    commit_files(shop, {"calc.py": FIXED.replace("a < 0", "a < -5")})
    write_files(shop, {"test_odd.py": suite("calc.half(3) == 1.5")})
    state = [git(shop, *line.split()) for line in ("status --porcelain", "for-each-ref", "worktree list")]
    done = intrusive("verify", "--check", CHECK, "--json")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["checks"], answer["proof"]) == (
        0,
        [{"name": "check", "result": "passed"}],
        "shown",
    )
    assert {"path": "calc.py", "line": 6, "was": "a < -5", "became": "a <= -5"} in answer["mutants"][
        "survivors"
    ]
    assert 0 < answer["mutants"]["killed"] < answer["mutants"]["tried"] and "Mutant 1 of" in done.stderr
    assert state == [
        git(shop, *line.split()) for line in ("status --porcelain", "for-each-ref", "worktree list")
    ]
    assert not Path(home.database).exists()
    write_files(shop, {"calc.py": CODE})
    done = intrusive("verify", "main", "--check", CHECK, check=False)
    assert done.returncode == 1 and "Check: failed" in done.stdout and "Newly failing: test_0" in done.stdout
    assert intrusive("verify", "--check", CHECK, "--markdown", check=False).stdout.startswith(
        "### Evidence\n\n```text\nCheck: failed"
    )


@pytest.mark.parametrize(
    ("arguments", "words"), [(["nowhere"], "nowhere is not a branch"), (["--check", " "], "no check")]
)
def test_bad_input_is_named(shop, arguments, words):
    done = intrusive("verify", *arguments, check=False)
    assert done.returncode == 1 and words in done.stderr


def test_a_red_linter_does_not_hide_a_new_finding(shop, home, evidence_for):
    commit_files(shop, {"old.py": "print(1)\n"})
    checks = {"tests": CHECK, "lint": "! grep -n print *.py", "types": f"{PYTHON} -m py_compile calc.py"}
    configure(home, work__checks=checks)
    write_files(shop, {"old.py": "\n\nprint(1)\n"})
    moved = verify(home, str(shop), None, None, None, (), (), print)
    assert "old.py:3:print" in moved.output and "that it works" not in claims(moved.evidence)[-1].text
    assert {one["name"]: one["result"] for one in moved.evidence.checks} == {
        "tests": "passed",
        "lint": "already-failing",
        "types": "passed",
    }
    worse = evidence_for({"new.py": "print(2)\n"}, check=None)
    assert (worse.check, worse.findings[-1]) == ("failed", "lint: Newly failing: new.py:#:print(#).")


NEW = f"{CODE}\n\ndef double(a):\n    %s\n"


@pytest.mark.parametrize(
    ("files", "proof"),
    [
        ({"calc.py": FIXED, "test_calc.py": suite(*OLD, "calc.half(6) == 3")}, "not-shown"),
        ({"calc.py": NEW % "return a * 2", "test_calc.py": suite(*OLD, "calc.double(3) == 6")}, "shown"),
        (
            {"calc.py": NEW % "return a * 2", "test_calc.py": suite(*OLD, "hasattr(calc, 'double')")},
            "not-shown",
        ),
        (
            {
                "calc.py": NEW % "raise NotImplementedError",
                "test_calc.py": suite(*OLD, head="import calc\nfrom calc import double"),
            },
            "not-shown",
        ),
        ({"calc.py": f"# Why.\n{CODE}", "test_calc.py": f"# So.\n{suite(*OLD)}"}, None),
        ({"test_calc.py": suite(*OLD, "calc.sign(-3) == -1")}, "shown"),
        ({"test_calc.py": suite(*OLD, "calc.half(8) == 4")}, "not-shown"),
    ],
)
def test_proof_needs_a_test_that_tells_old_from_new_or_kills_a_mutant(evidence_for, files, proof):
    evidence = evidence_for(files)
    assert (evidence.check, evidence.proof, evidence.warnings) == ("passed", proof, []), evidence


def test_an_old_test_that_fails_now_and_then_is_no_proof(shop, home, evidence_for, tmp_path):
    # It fails the first two times that it meets the old code beside the new tests.
    flaky = "not ('//' in open('calc.py').read() and os.path.exists('test_new.py')"
    flaky += " and log.write('x') and log.tell() < 3)"
    commit_files(shop, {"test_flaky.py": suite(flaky, head=f"import os\nlog = open('{tmp_path}/log', 'a')")})
    configure(home, work__sandbox=False)
    evidence = evidence_for({"calc.py": FIXED, "test_new.py": suite("True")})
    assert evidence.proof == "not-shown" and "only now and then" in evidence.findings[0]


def test_a_mutant_that_only_a_linter_rejects_counts_for_nothing(evidence_for):
    changed = {"calc.py": CODE.replace("a < 0", "a < -5")}
    plain, linted = (
        evidence_for(changed, check=check).mutants for check in (CHECK, f"! grep '<=' calc.py && {CHECK}")
    )
    assert (linted["killed"], linted["tried"]) == (plain["killed"], plain["tried"] - 1)


def test_mutants_reach_what_the_set_up_builds(shop, evidence_for):
    git(shop, "mv", "calc.py", "source.py")
    commit_files(shop, {".gitignore": "calc.py\n"})
    assert evidence_for({"source.py": FIXED}, setup="cp source.py calc.py").mutants["survivors"] == []


def test_a_slow_suite_runs_whole_once_for_each_commit(shop, home, evidence_for, tmp_path, monkeypatch):
    monkeypatch.setattr(proving, "QUICK_SECONDS", 0)
    monkeypatch.setattr(proving, "CONFIRMS_WITHIN_SECONDS", 0)
    commit_files(shop, {"test_other.py": suite(f"open('{tmp_path}/runs', 'a').write('x')", head="")})
    configure(home, work__sandbox=False)
    evidence = evidence_for({"calc.py": FIXED, "test_calc.py": suite(*OLD, "calc.half(3) == 1.5")})
    assert (evidence.proof, evidence.mutants["killed"], (tmp_path / "runs").read_text()) == ("shown", 3, "xx")


def test_mutants_that_find_no_time_are_counted(evidence_for, monkeypatch):
    monkeypatch.setattr(proving, "BOX_SECONDS", 0)
    monkeypatch.setattr(proving, "BOX_SHARE", 0)
    assert evidence_for({"calc.py": FIXED}).mutants == {"tried": 0, "killed": 0, "survivors": [], "left": 3}


def test_output_is_compared_on_both_commits(evidence_for):
    probes = [
        f"{PYTHON} -c 'import calc; print(calc.{call}, calc.__file__)'" for call in ("sign(1)", "half(3)")
    ]
    commands = [*probes, "echo fixed", "date +%N", "cat new.txt"]
    found = evidence_for({"calc.py": FIXED, "new.txt": ""}, same=commands).comparisons
    assert [one["result"] for one in found] == ["same", "differs", "same", "failed", "failed"]
    assert "-1 ./calc.py\n+1.5 ./calc.py" in found[1]["detail"]
    assert [found[0]["doubt"], found[2]["doubt"]] == ["", comparing.SEES_NO_CHANGE]


def test_a_gain_is_timed_in_alternating_runs(shop, evidence_for, monkeypatch):
    monkeypatch.setattr(comparing, "MAX_PAIRS", 6)
    commit_files(shop, {"work.sh": "sleep 1\n"})
    [found] = evidence_for({"work.sh": "sleep 0.01\n"}, faster=["sh work.sh"]).comparisons
    assert found["result"] == "faster" and "in 6 pairs" in found["detail"]


def test_noise_is_seldom_a_gain_and_a_real_gain_is_seen():
    dice = random.Random(1)

    def gains(factor):
        trials = (
            [(factor * dice.gauss(1, 0.05), dice.gauss(1, 0.05)) for _ in range(20)] for _ in range(200)
        )
        return sum(comparing.ratio_with_interval(pairs)[1] > comparing.LEAST_GAIN for pairs in trials)

    assert gains(1) == 0 and gains(1.15) > 195


def test_with_no_check_set_it_goes_by_the_files_and_drops_a_guess_that_cannot_run(evidence_for, monkeypatch):
    proposed = Commands("", CHECK, {"lint": "no-such-linter"}, [])
    monkeypatch.setattr(proposals, "propose", lambda *_: proposed)
    evidence = evidence_for({"notes.md": ""}, check=None)
    assert (evidence.check, len(evidence.checks)) == (
        "passed",
        1,
    ) and "lint is left out" in evidence.findings[0]


def test_a_branch_cannot_help_itself_to_ignored_files(shop, evidence_for):
    commit_files(shop, {".gitignore": ".env\n"})
    git(shop, "switch", "--quiet", "--create", "theirs")
    commit_files(shop, {".worktreeinclude": ".env\n"})
    assert evidence_for({".env": "private"}, check=f"test ! -e .env && {CHECK}").check == "passed"


def test_a_test_that_was_red_already_neither_kills_mutants_nor_hides_them(shop, evidence_for):
    commit_files(shop, {"test_red.py": suite("False")})
    evidence = evidence_for(
        {"calc.py": FIXED.replace("a < 0", "a < -5"), "test_odd.py": suite("calc.half(3) == 1.5")}
    )
    assert (evidence.check, evidence.proof) == ("already-failing", "shown")
    assert 0 < evidence.mutants["killed"] < evidence.mutants["tried"]


@pytest.mark.parametrize(("code", "warnings"), [(CODE, ["weakened-tests"]), (FIXED, [])])
def test_rewriting_a_red_test_is_pointed_out_unless_the_code_changes_too(shop, evidence_for, code, warnings):
    commit_files(shop, {"test_red.py": suite("calc.half(8) == 5")})
    evidence = evidence_for({"calc.py": code, "test_red.py": suite("calc.half(8) == 4")})
    assert [warning["kind"] for warning in evidence.warnings] == warnings
