import json
from dataclasses import replace

import pytest

from world import processes
from world.hosts import command
from world.hosts.contract import Driver, Refusal, Report, Window


def _report(output):
    fields = {}
    for line in output.splitlines():
        fields |= json.loads(line)
    refusal = fields.pop("refusal", None)
    quota = tuple(Window(*window) for window in fields.pop("quota", ()))
    return Report(**fields, refusal=refusal and Refusal(*refusal), quota=quota)


def _start_meter(assignment):
    seen = []
    return lambda lines: seen.append(lines) or _report("".join(seen))


@pytest.fixture
def reporting(working, monkeypatch):
    """As `working`, on a host with a meter. Among the agent's shell lines, a dict holds fields of its report."""
    driver = Driver(command.launch, lambda assignment, output: _report(output), _start_meter)
    monkeypatch.setattr(command, "HOST", replace(command.HOST, driver=driver, sign_in="run `agent login`"))
    monkeypatch.setattr(processes, "FOLLOW_SECONDS", 0.05)

    def open_with(*lines, **changes):
        script = (line if isinstance(line, str) else f"echo '{json.dumps(line)}'" for line in lines)
        return working("; ".join(script), **changes)

    return open_with
