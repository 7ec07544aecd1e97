import os

import pytest

from mind.health import sleep
from mind.runtime.stack import RunningStack
from storage.stack import Stack
from tests.support.commands import wait_until
from world import power


def test_sleep_is_held_off_only_when_asked_and_on_mains(live, tmp_path, monkeypatch):
    inhibitor = tmp_path / "caffeinate"
    inhibitor.write_text("#!/bin/sh\nexec sleep 300\n")
    inhibitor.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    stack = RunningStack(live(), Stack(0, 1, 2))
    stack.parts = [part] = [part for part in stack.parts if part.name == "keep-awake"]
    for wanted, mains in [(False, True), (True, True), (True, False)]:
        live(schedule__keep_awake=wanted)
        monkeypatch.setattr(power, "battery_in_use", lambda mains=mains: None if mains else 50)
        stack.tend()
        assert part.is_running() == (wanted and mains)


@pytest.mark.parametrize("is_allowed", [True, False])
def test_a_refusal_by_systemd_is_reported_and_idleness_is_still_held_off(
    live, tmp_path, monkeypatch, is_allowed
):
    inhibitor, locks = tmp_path / "systemd-inhibit", tmp_path / "locks"
    inhibitor.write_text(
        f'#!/bin/sh\ncase "$*" in --list) exec cat {locks};; *sleep:idle*) {str(is_allowed).lower()} || exit 1;; esac\n'
        f'echo "$1 $3" > {locks}; exec sleep 300\n'
    )
    inhibitor.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delitem(power._INHIBITORS, "caffeinate")
    monkeypatch.setattr(power, "battery_in_use", lambda: None)
    monkeypatch.setattr(sleep, "running_stack", lambda home: True)
    stack = RunningStack(life := live(schedule__keep_awake=True), Stack(0, 1, 2))
    [part] = [part for part in stack.parts if part.name == "keep-awake"]
    part.tend()
    try:
        wait_until(lambda: locks.exists() and "idle" in locks.read_text())
        assert ["polkit" in check.fix for check in sleep.check_keep_awake(life)] == [True] * (not is_allowed)
    finally:
        part.stop()
