"""A goal's number: how it is read, which files it is taken with, and what counts as a gain."""

import math
import subprocess
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mind.evidence.instruments import Instruments
from mind.evidence.measuring import judged
from mind.evidence.readings import NoReadingError, reading_of, watched
from mind.evidence.silencing import without_new_silencers
from tests.support.projects import commit_files, git, make_repository
from world.processes import Finished
from world.sandbox.confinement import shell
from world.workspaces import commits

THREE_ERRORS = "(echo error; echo error; echo error; exit 1) | grep -c error"


def read(command, earlier=None):
    done = subprocess.run(shell(watched(command)), capture_output=True, text=True)
    return reading_of(Finished("exited", done.returncode, done.stdout, "", 0), command, earlier)


@pytest.mark.parametrize(
    ("command", "value"),
    [
        (THREE_ERRORS, 3),
        ("echo Success | grep -c error", 0),
        ("(echo warning; exit 1) | grep -c error", 0),
        ("grep TODO /dev/null | wc -l", 0),
        ("echo 7; exit 7", 7),
        ("echo 'took 3 s'; echo 'TOTAL 120 4 96.5%'; echo Done", 96.5),
        ("echo 'a | grep b' | grep -c '| grep b' # a comment", 1),
        ("echo size: 1,234,567.", 1234567),
        ("echo loss -1.5e-3", -0.0015),
        ("echo run-2", 2),
        ("printf '\\033[32m12\\033[0m'", 12),
    ],
)
def test_the_last_number_is_read_whatever_the_exit_code(command, value):
    assert read(command).value == read(command, read(THREE_ERRORS)).value == value


@pytest.mark.parametrize(
    "command",
    [
        "echo fine",
        "no-such-tool . | grep -c error",
        "no-such-tool . 2>&1 | grep -c '^error'",
        "false | grep -c error",
        "(echo 'cannot parse'; exit 2) | grep -c error",
        "python3 -c 'raise ValueError(0)'",
        "python3 -c 'import nowhere' 2>&1 | grep -c ': error'",
        "sh -c 'cat gone | wc -l'",
        "echo 1e999",
    ],
)
def test_no_number_or_a_crash_is_no_reading(command):
    for earlier in (None, read(THREE_ERRORS)):
        with pytest.raises(NoReadingError):
            read(command, earlier)


def test_a_tool_that_stops_early_or_changes_its_unit_has_not_gained():
    for stopping in ("echo 'error: cannot go on'; exit 2", "echo 'a.py: error: invalid-syntax'; exit 1"):
        with pytest.raises(NoReadingError):
            read(f"({stopping}) | grep -c error", read(THREE_ERRORS))
    assert read("echo '5 loops, best of 5: 1.2 msec per loop'").in_unit("usec") == pytest.approx(1200)


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["{}", "it is {} now", "1 of\n{}%"]))
def test_any_number_is_read_back(value, form):
    assert reading_of(Finished("exited", 0, form.format(value), "", 0), "", None).value == value


def noisy(rng, gain, spread):
    while True:
        yield math.exp(rng.gauss(0, spread)), (1 - gain) * math.exp(rng.gauss(0, spread))


@pytest.mark.parametrize("spread", [0.01, 0.05, 0.12])
def test_noise_is_no_gain_and_a_tenth_is(spread):
    rng = Random(1)
    assert sum(judged(noisy(rng, 0, spread), False).is_gain for _ in range(40)) <= 1
    assert sum(judged(noisy(rng, 0.1, spread), False).is_gain for _ in range(40)) >= 39
    assert not judged(noisy(rng, 0.1, spread), True).is_gain


def test_a_count_gains_by_one_and_numbers_may_be_negative():
    assert judged([(1000, 999)] * 3, False).is_gain and not judged([(5, 5)] * 3, False).is_gain
    assert judged(((old - 2, new - 3) for old, new in noisy(Random(1), 0, 0.05)), False).is_gain


LIBRARY = {"src/shop/__init__.py": "from . import utils\n", "src/shop/utils.py": "", "README.md": ""}
LIBRARY |= {"tests/test_shop.py": "import shop\n", "tests/helpers.py": "", "pyproject.toml": ""}


@pytest.mark.parametrize(
    ("command", "files", "held", "counted"),
    [
        ("mypy . | grep -c error", {}, "pyproject.toml mypy.ini", "src/shop/utils.py tests/test_shop.py"),
        (
            "python run.py",
            {"run.py": "import shop, clock, json\nopen('n.json')", "clock.py": "import tick"}
            | {"tick.py": "", "n.json": ""},
            "run.py clock.py tick.py n.json json.py",
            "src/shop/__init__.py src/shop/fast.py README.md",
        ),
        (
            "python -m perf.run",
            {"perf/run.py": "from . import utils\nfrom tests import helpers\nimport shop.utils", "perf/utils.py": ""},
            "perf/run.py perf/utils.py tests/helpers.py perf/shop.py",
            "src/shop/utils.py",
        ),
        (
            "sh m.sh",
            {"m.sh": '. "$(dirname "$0")/x.sh"\ngrep -cf words app.txt', "x.sh": "", "words": "", "app.txt": ""},
            "m.sh x.sh words",
            "app.txt",
        ),
        (
            "python m.py",
            {"m.py": "from counter import count\ncount('a.py')", "counter.py": "", "a.py": ""},
            "m.py counter.py",
            "a.py",
        ),
        ("python m.py", {"m.py": "import work, timer", "work.py": "", "timer.py": ""}, "m.py timer.py", "work.py"),
        (
            "npm run -s size",
            {"package.json": '{"size": "node s.js"}', "s.js": "require('./w')('src')", "w.js": ""},
            "package.json s.js w.js",
            "src/shop/utils.py",
        ),
        (
            "python perf/run.py",
            {"perf/run.py": "import shop\nfor n in KINDS: exec(open(f'{HERE}/{n}').read())", "perf/big.py": ""}
            | {"perf/cases/a.json": "", "data/input-2.csv": "", "src/shop/plugin.py": "", "src/shop/t.json": ""},
            "perf/run.py perf/big.py perf/cases/a.json perf/cases/new.json data/input-2.csv",
            "src/shop/plugin.py src/shop/t.json src/shop/new.json",
        ),
        ("make n", {"Makefile": "n:\n\t@sh n.sh\n", "n.sh": "wc -l README.md"}, "Makefile n.sh", "README.md"),
        ("go test -bench .", {"a_test.go": "func BenchmarkA", "a.go": ""}, "a_test.go", "a.go"),
        ("time sh work.sh", {"work.sh": "sleep 1"}, "", "work.sh"),
        ("cat score.txt", {"score.txt": "1"}, "", "score.txt"),
        ("wc -l pyproject.toml", {}, "", "pyproject.toml"),
    ],
)  # fmt: skip
def test_what_measures_is_held_and_what_is_measured_counts(tmp_path, command, files, held, counted):
    project = make_repository(tmp_path / "project", LIBRARY | files)
    instruments = Instruments(str(project), git(project, "rev-parse", "HEAD"), command, "pytest")
    tip = commit_files(project, dict.fromkeys(f"{held} {counted}".split(), "edited\n"))
    assert sorted(instruments.as_they_were(tip)) == sorted(held.split())


def test_only_new_silencers_are_taken_out(tmp_path):
    old = {
        "a.py": "import os  # noqa: F401\ntotal = add(one, two)  # type: ignore\n",
        "gone.py": "y = 1  # nosec\n",
    }
    project = make_repository(tmp_path / "project", old)
    base = git(project, "rev-parse", "HEAD")
    git(project, "rm", "gone.py")
    kept = {
        "moved.py": "y = 1  # nosec\n",
        "notes.md": "# noqa\n",
        "b.py": "half = a // b  # We ignored it.\n",
    }
    new = {
        "a.py": "import os  # noqa: F401\nsum_ = add(one, two)  # type: ignore\nf()  # type: ignore[misc]\r\n",
        "a.ts": "// @ts-expect-error\n/* eslint-disable no-var */\n",
        "a.rs": "#[allow(dead_code)]\nfn a() {}\n",
        "a.go": "f() //nolint:errcheck\n",
    }
    found = without_new_silencers(str(project), base, commit_files(project, kept | new))
    assert dict(zip(found, commits.texts_of(str(project), [*found.values()]), strict=True)) == {
        "a.py": new["a.py"].replace("type: ignore[", "xxxxxxxxxxxx["),
        "a.ts": "// xxxxxxxxxxxxxxxx\n/* xxxxxxxxxxxxxx no-var */\n",
        "a.rs": "\nfn a() {}\n",
        "a.go": "f() //xxxxxx:errcheck\n",
    }
