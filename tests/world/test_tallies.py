import pytest

from world.tallies import complaints, tally


@pytest.mark.parametrize(
    ("output", "counts"),
    [
        ("\x1b[31m==== 3 failed, 9 passed, 1 xfailed in 0.10s ====", {"passed": 9, "failed": 3}),
        ("# tests 12\n# pass  9\n# fail  3\n", {"passed": 9, "failed": 3}),
        ("  9 passing (4ms)\n  3 failing\n", {"passed": 9, "failed": 3}),
        ("Tests:       3 failed, 9 passed, 12 total", {"passed": 9, "failed": 3}),
        (
            "test result: ok. 4 passed; 0 failed\ntest result: ok. 5 passed; 0 failed",
            {"passed": 9, "failed": 0},
        ),
        ("PASSED: 9\r\nFAILED: 0\r\n", {"passed": 9, "failed": 0}),
        ("Ran 9 tests in 0.1s\n\nOK", {"passed": 9}),
        ("Ran 0 tests in 0.000s\n\nOK", {"passed": 0}),
        ("==== no tests ran in 0.01s ====", {"passed": 0}),
        ("==== 3 skipped in 0.01s ====", {"passed": 0}),
        ("?   \tshop\t[no test files]\nok  \tshop/a\t0.1s [no tests to run]", {"passed": 0}),
        ("?   \tshop\t[no test files]\nok  \tshop/a\t0.1s", {}),
        ("[INFO] No tests to run.\n[INFO] Tests run: 3", {}),
        ("FAILED (errors=2)", {"failed": 2}),
        ("ok 3 fails on bad input\nok 4 failed\nlog: 3 failed logins\nretry 2 failed", {}),
    ],
)
def test_counts_are_read_from_summaries_alone(output, counts):
    assert tally(output) == counts


@pytest.mark.parametrize(
    ("output", "named"),
    [
        ("FAILED tests/a.py::test_b - assert 1\n1 failed", ["tests/a.py::test_b"]),
        ("--- FAIL: TestB (0.00s)\n    a_test.go:9: error\nFAIL", ["TestB"]),
        ("a.ts(3,7): bad type\nFound 1 error in 1 file", ["a.ts(#,#): bad type"]),
        ("a.py:3: note\n    assert calc.add(1, 2) == 3", ["a.py:#: note"]),
        (
            "   Compiling quick-error v2.0.1\nerror: unused import\nerror: could not compile `a` (lib)\n"
            "warning: build failed, waiting for other jobs to finish...",
            ["error: unused import"],
        ),
        ("go: downloading example.com/go-error v1.0.0\na.go:3:1: unreachable", ["a.go:#:#: unreachable"]),
    ],
)
def test_a_failed_run_names_its_tests_or_its_findings_without_line_numbers(output, named):
    assert list(complaints(output)) == named


def test_tapes_failures_are_named_by_their_test():
    output = (
        "TAP version 13\n# adds\nnot ok 1 should be equal\n# halves\nok 2 fine\nnot ok 3 should be equal\n"
    )
    output += "# Subtest: nested\nnot ok 4 - nested\n"
    assert list(complaints(output)) == ["adds: should be equal", "halves: should be equal", "nested"]
