"""A check that cannot judge broken work never says that it passed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from mind.evidence import doubts
from mind.health.projects import check_projects
from mind.session.sequence import hold_session
from mind.work.review import accept
from tests.support.projects import commit_files, git, write_files

PYTHON = os.path.realpath(sys.executable)
CODE, BROKEN = "def add(a, b):\n    return a + b\n", "def add(a, b):\n    return a - b\n"
TEST = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_a(self):\n        assert calc.add(1, 2) > 2\n"
UNITTEST = "python3 -m unittest discover -s checks"


@pytest.fixture
def active_venv(project, monkeypatch):
    """Returns its site-packages."""
    commit_files(project, {"src/calc.py": CODE, "checks/test_calc.py": TEST, ".gitignore": ".venv\n"})
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    monkeypatch.setenv("PATH", f"{project}/.venv/bin:{os.environ['PATH']}")
    return next(project.glob(".venv/lib/*/site-packages"))


def test_an_editable_install_of_the_users_checkout(backend, examine, project, active_venv):
    (active_venv / "calc.pth").write_text(f"{project}/src\n")
    done = examine({"src/calc.py": BROKEN}, check=UNITTEST)
    assert done.evidence.check == "inconclusive" and "only on the bench" in done.evidence.findings[0]
    setup = f'{PYTHON} -m venv --without-pip .venv && echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/calc.pth"'
    assert examine({"src/calc.py": BROKEN}, check=UNITTEST, setup=setup).evidence.check == "failed"


def test_an_installed_copy_behind_a_linter(backend, examine, active_venv):
    (active_venv / "calc.py").write_text(CODE)
    done = examine({"src/calc.py": BROKEN}, check=f"python3 -m py_compile src/calc.py && {UNITTEST}")
    assert (done.evidence.check, done.evidence.findings) == ("inconclusive", [doubts.CANNOT_FAIL])


@pytest.mark.parametrize(
    ("check", "result", "finding"),
    [
        (f"{PYTHON} -m unittest discover -p 'none*'", "inconclusive", doubts.NO_TEST),
        (f"{PYTHON} verify.py | tail", "failed", None),
        (f"{PYTHON} verify.py || true", "inconclusive", doubts.CANNOT_FAIL),
        (f"{PYTHON} verify.py; echo done", "inconclusive", doubts.CANNOT_FAIL),
        (f"{PYTHON} -m no_such_runner", "inconclusive", doubts.NO_PROGRAM),
        ("no-such-runner", "inconclusive", doubts.NO_PROGRAM),
    ],
)
def test_a_line_that_cannot_tell(examine, project, check, result, finding):
    commit_files(project, {"calc.py": CODE, "verify.py": "import calc\nassert calc.add(1, 2) == 3\n"})
    evidence = examine({"calc.py": BROKEN}, check=check).evidence
    assert (evidence.check, evidence.findings) == (result, [finding] if finding else [])


def test_work_that_disarms_the_check_is_found_out_after_it_was_known_to_work(examine, project):
    commit_files(project, {"calc.py": CODE, "test_calc.py": TEST, "check.sh": f"{PYTHON} -m unittest\n"})
    assert examine({"new": ""}, check="sh check.sh").evidence.check == "passed"
    assert (
        examine({"calc.py": BROKEN, "check.sh": "true\n"}, check="sh check.sh").evidence.check
        == "inconclusive"
    )


def test_it_is_found_out_once_for_a_configuration(examine, project, tmp_path):
    check = f"echo run >> {tmp_path}/runs; grep -q broken app.txt"
    examine({"new": ""}, check=check, sandbox=False)
    commit_files(project, {"notes.txt": "later\n"})
    examine({"new": ""}, check=check, sandbox=False)
    assert (tmp_path / "runs").read_text().count("run") == 5


def test_a_missing_env_file_is_named_and_the_work_is_not_delivered(backend, working, project, tmp_path):
    commit_files(project, {"calc.py": f"open('.env')\n{CODE}", "test_calc.py": TEST, ".gitignore": ".env\n"})
    write_files(project, {".env": "MODE=test\n"})
    git(tmp_path, "clone", "--quiet", "--bare", project, "remote.git")
    git(project, "remote", "add", "origin", tmp_path / "remote.git")
    git(project, "fetch", "--quiet")
    life = working(
        "sed -i 's/a + b/a - b/' calc.py",
        work__check=f"{PYTHON} -m unittest",
        work__deliver=True,
        work__repairs=0,
    )
    session = hold_session(life)
    assert (session.status, session.check_result) == ("done", "inconclusive")
    assert git(tmp_path / "remote.git", "branch") == "* main"
    light = next(check_projects(life))
    assert "inconclusive" in light.detail and ".env" in light.fix and ".worktreeinclude" in light.fix
    Path(project, ".worktreeinclude").write_text(".env\n")
    assert hold_session(life).check_result == "failed"


def test_accept_does_not_say_that_such_a_check_passes(working):
    hold_session(life := working("touch new", work__check="true"))
    said = str(accept(life, 1))
    assert "untested" in said and "passes on the merged" not in said
