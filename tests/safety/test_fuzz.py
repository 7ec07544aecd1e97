from unittest.mock import patch

import pytest

from benchmarks.fuzz import scratch_targets, try_case
from benchmarks.fuzz_inputs import Samples
from safety import Verdict


def faults_in(cases):
    samples = Samples()
    with scratch_targets() as targets:
        results = {case: try_case(targets, samples, 0, case) for case in range(cases)}
    return {case: result.fault for case, result in results.items() if result.fault}


def test_a_short_run_finds_nothing():
    """Repeat a case with `python -m benchmarks.fuzz --only CASE`."""
    assert faults_in(3000) == {}


@pytest.mark.parametrize(
    ("place", "stand_in", "fault"),
    [
        ("safety.analysis.follow", lambda call, shell: 1 / 0, "ZeroDivisionError"),
        ("safety.dialects.read_call", lambda *_: {}["tool"], "KeyError"),
        ("safety.dialects.answer", lambda *_, **__: '{"decision": "allow"}', "would not understand"),
        ("safety.guard.verdict_of", lambda *_: Verdict("ask"), "a malformed verdict"),
        ("safety.effects.shell.interpreter.Shell._for", lambda *_: "", "wrapping gave a pass"),
    ],
)
def test_a_planted_fault_is_found(place, stand_in, fault):
    with patch(place, stand_in):
        assert any(fault in found for found in faults_in(500).values())
