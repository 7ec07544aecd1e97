import os

from mind.runtime.stack import RunningStack
from storage.stack import Stack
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
