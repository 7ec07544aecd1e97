import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.projects import make_repository
from world.scout import warnings
from world.scout.tree import Tree

BENCH = "/bench/one"


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    files = [f"src/a.{ending}" for ending in ("py", "js", "ts", "c", "rs", "go", "java", "rb", "cs")]
    return Tree(str(make_repository(tmp_path_factory.mktemp("shop"), dict.fromkeys(files, "1\n"))), "HEAD")


@pytest.mark.parametrize(
    ("output", "path"),
    [
        (f"tests/test_a.py::test_a\n  {BENCH}/src/a.py:7: DeprecationWarning: stale\n    old()", "src/a.py"),
        ("\x1b[01m\x1b[Ksrc/a.c:7:3:\x1b[m \x1b[01;35mwarning: \x1b[mstale [-Wunused]\r\n", "src/a.c"),
        ("warning: stale\n --> src/a.rs:7:9\n  |\n\nwarning: `shop` (lib) generated 1 warning", "src/a.rs"),
        ("# shop\n./a.go:7:2: stale", "src/a.go"),
        ("src/a.java:7: warning: [deprecation] stale\n1 warning", "src/a.java"),
        (f"[WARNING] {BENCH}/src/a.java:[7,3] stale", "src/a.java"),
        (f"{BENCH}/src/a.rb:7: warning: stale", "src/a.rb"),
        (
            f"{BENCH}/src/a.js\n  7:1  warning  stale  no-undef\n\n✖ 1 problem (0 errors, 1 warning)",
            "src/a.js",
        ),
        ("src/a.ts:7:1 - warning TS6133: stale", "src/a.ts"),
        ("src\\a.cs(7,1): warning CS0168: stale", "src/a.cs"),
        ("(node:412) [DEP0005] DeprecationWarning: stale\n(Use `node --trace-deprecation ...`)", ""),
        ("npm warn deprecated glob@7.2.3: stale", ""),
        ("npm warn EBADENGINE stale {\nnpm warn EBADENGINE   package: 'a'\nnpm warn EBADENGINE }", ""),
        ("ld: warning: stale", ""),
    ],
)
def test_each_tools_warning_is_found_with_its_place(tree, output, path):
    [found] = warnings.find(tree, output, BENCH)
    assert (found.path, found.line) == (path, 7 if path else None)
    assert "stale" in found.text and BENCH not in found.evidence and "\x1b" not in found.evidence


def test_the_evidence_has_the_source_line_even_if_it_is_not_indented(tree):
    shown = "src/a.java:1: warning: [serial] no id\nclass A {}\n^"
    assert [each.evidence for each in warnings.find(tree, f"{shown}\n1 warning", BENCH)] == [shown]


def test_talk_of_warnings_is_none(tree):
    output = """gcc -Wall -Werror -Wno-deprecated -c src/a.c
tests/test_a.py::test_warning_is_shown PASSED
ok 3 - prints a warning: when empty
  ✓ warning: shown once
=== warnings summary ===
3 passed, 0 warnings in 0.1s
Warnings: 0
cc1: all warnings being treated as errors
E       DeprecationWarning: raised as an error
>       assert "a.py:1: UserWarning: x" in said
WARNING  shop:a.py:3 a line of the log
--- Captured stderr call ---
warning: printed by the test
"""
    assert warnings.find(tree, output, BENCH) == []


def test_repeats_are_counted_and_a_dependencys_warning_is_weaker(tree):
    own = "src/a.py:1: DeprecationWarning: stale\nsrc/a.py:9: DeprecationWarning: stale\n"
    ours, theirs = warnings.find(tree, f"{own}/v/site-packages/lib/a.py:3: DeprecationWarning: stale", BENCH)

    assert ours.text == "DeprecationWarning: stale (2 times)"
    assert (theirs.path, theirs.text) == ("", "DeprecationWarning: stale (in lib/a.py)")
    assert theirs.strength < ours.strength


@given(st.integers(1, 10**6), st.text("abcxyz_019", min_size=1, max_size=8))
def test_a_key_holds_nothing_that_differs_between_runs(tree, number, name):
    def keys(number, name):
        output = f"""/bench/{name}/src/a.py:{number}: ResourceWarning: <file /bench/{name}/x at {hex(number)}>
(node:{number}) Warning: /tmp/{name}/a took {number / 7:.2f}s"""
        return [sighting.key for sighting in warnings.find(tree, output, f"/bench/{name}")]

    assert keys(number, name) == keys(1, "one") and len(keys(1, "one")) == 2


def test_an_endless_line_is_cut_with_a_mark(tree):
    [found] = warnings.find(tree, "src/a.c:1: warning: " + "a:1 (" * 10**6, BENCH)
    assert len(found.text) < 3000 and found.text.endswith("…")
