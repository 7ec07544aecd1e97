"""Tests that are switched off or emptied, where nothing fails to show it."""

import pytest

from mind.evidence.diffs import weakenings
from tests.support.projects import commit_files, git
from world.file_roles import is_test, programs_in, shapes_check
from world.workspaces.changes import changes_between

PYTHON = "class T(Case):\n    def test_a(self):\n        x = f()\n        self.assertEqual(x, 1)\n"
SCRIPT = "it('adds', () => {\n  expect(add(1, 2)).toBe(3)\n})\n"
GO = 'func TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Errorf("bad")\n\t}\n}\n'
FILES = {
    "tests/test_a.py": PYTHON,
    "a.test.js": SCRIPT,
    "a_test.go": GO,
    "check.sh": "pytest\n",
    "setup.cfg": "",
    "app.py": "import sys\n",
}


def found(project, files):
    base = commit_files(project, FILES)
    for name in (name for name, text in files.items() if text is None):
        git(project, "rm", name)
    tip = commit_files(project, {name: text for name, text in files.items() if text is not None})
    return " ".join(weakenings(changes_between(str(project), base, tip), "grep x app.txt && sh ./check.sh"))


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"tests/test_a.py": None}, "removes the test file"),
        ({"tests/test_a.py": "x = 1\n"}, "removes 1 test"),
        ({"tests/test_a.py": PYTHON.replace("self.assertEqual(x, 1)", "pass")}, "1 assertion"),
        ({"tests/test_a.py": PYTHON.replace("self.assertEqual(x, 1)", "assert True")}, "1 assertion"),
        ({"tests/test_a.py": PYTHON.replace("self.assert", "# self.assert")}, "1 assertion"),
        ({"tests/test_a.py": PYTHON.replace("x = f()", "self.skipTest('later')")}, "skips"),
        ({"tests/test_a.py": PYTHON.replace("    def", "    @unittest.expectedFailure\n    def")}, "skips"),
        ({"tests/test_a.py": None, "tests/a_checks.py": PYTHON}, "renames"),
        ({"tests/test_a.py": None, "tests/test_a.py.off": PYTHON}, "renames"),
        ({"tests/test_a.py": None, "tests/old_test_a.py": PYTHON}, "renames"),
        ({"a.test.js": SCRIPT.replace("it(", "it.skip(")}, "skips"),
        ({"a_test.go": GO.replace("t.Errorf", "t.Logf")}, "1 assertion"),
        ({"app.py": "import sys\nif 'pytest' in sys.modules:\n    FAST = True\n"}, "tools that test it"),
        ({"check.sh": "exit 0\n"}, "check.sh, which the check runs"),
    ],
)
def test_a_weakened_test_is_pointed_out(project, files, said):
    assert said in found(project, files)


@pytest.mark.parametrize(
    "files",
    [
        {"tests/test_a.py": f"{PYTHON}\n    def test_b(self):\n        assert g()\n"},
        {
            "tests/test_a.py": PYTHON.replace("self.assertEqual(x, 1)", "assert x == 1").replace(
                "test_a", "test_f"
            )
        },
        {"tests/test_a.py": None, "tests/unit/test_better_name.py": PYTHON},
        {"tests/test_a.py": "class T(Case):\n", "tests/test_b.py": f"import f\n{PYTHON}"},
        {"tests/test_b.py": "@pytest.mark.skipif(WINDOWS, reason='links')\ndef test_b(): ...\n"},
        {"app.py": "import sys\n# Run with pytest.\n"},
        {"app.txt": "skip = True\n", "setup.cfg": "[metadata]\n"},
    ],
)
def test_a_sound_change_is_not(project, files):
    assert found(project, files) == ""


def test_files_are_told_apart_in_any_language():
    tests = [
        "t/basic.t",
        "src/test/java/AppTest.java",
        "lib/a.spec.ts",
        "pkg/a_test.go",
        "test.js",
        "spec/a_spec.rb",
    ]
    code = ["src/contest.py", "latest.js", "docs/tests.md", "attestation.go", "Protest.java"]
    assert [path for path in tests + code if is_test(path)] == tests
    check = "CI=1 timeout 60 python tools/verify.py && grep -q ok app.txt"
    assert [p for p in ("tools/verify.py", "app.txt", "Makefile") if shapes_check(p, check)] == [
        "tools/verify.py",
        "Makefile",
    ]


@pytest.mark.parametrize(("values", "is_lost"), [("'a', 'b'", False), ("'a',", True)])
def test_assertions_may_be_folded_into_a_loop_that_keeps_their_values(project, values, is_lost):
    base = commit_files(project, {"test_a.py": "assert f('a')\nassert f('b')\n"})
    tip = commit_files(project, {"test_a.py": f"for x in ({values}):\n    assert f(x)\n"})
    assert bool(list(weakenings(changes_between(str(project), base, tip), ""))) == is_lost


def test_tests_may_be_joined_in_a_table_elsewhere_in_the_file(project):
    one, others = "def test_{0}():\n    assert f('{0}')\n", "".join(f"x{n} = None\n" for n in range(9))
    base = commit_files(project, {"test_a.py": one.format("a") + one.format("b") + others})
    table = "@parametrize('x', ['a', 'b'])\ndef test_all(x):\n    assert f(x)\n"
    tip = commit_files(project, {"test_a.py": others + table})
    assert not list(weakenings(changes_between(str(project), base, tip), ""))


def test_a_launcher_is_among_the_programs_of_a_line_so_that_the_sandbox_shows_it():
    line = "A=1 poetry run python a.py && timeout 5 uv run pytest -q"
    assert list(programs_in(line)) == ["poetry", "python", "a.py", "uv", "pytest"]
