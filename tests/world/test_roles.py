"""Resuming, the read-only role and effort, on each real host. The only thing at stake is a file in a scratch folder."""

import os
import re
import time
from dataclasses import replace
from pathlib import Path

import pytest

from safety.hosts import HOSTS
from storage.guard import mandates
from storage.settings.config import AgentSettings
from storage.setup import create_home
from tests.support.hosts import prepare_host
from tests.support.scripted_model import ScriptedModel
from world.hosts import host_named
from world.hosts.contract import Assignment
from world.processes import run_to_end

READ_NOTES = {
    "claude": ("Read", {"file_path": "notes.txt"}),
    "codex": "cat notes.txt",
    "gemini": ("read_file", {"file_path": "notes.txt"}),
    "openclaw": ("read", {"path": "notes.txt"}),
}
WRITE_FILE = {
    "claude": ("Write", {"file_path": "written", "content": "x"}),
    "codex": "echo x > written",
    "gemini": ("write_file", {"file_path": "written", "content": "x"}),
    "openclaw": ("write", {"path": "written", "content": "x"}),
}
ASKS_FOR_LOW_EFFORT = r'"(?:reasoning_)?effort": "low"|"thinkingBudget": 1024'


def run(host, assignment, web, steps):
    """The report, and the last request that offered the model tools."""
    model, driver, home = ScriptedModel(web, steps), host_named(host).driver, assignment.home
    # The mandate lets it write, so whatever is refused here is refused by the host itself.
    mandates.issue(
        home, mandates.Mandate(assignment.session, assignment.folder, None, [], {}, time.time() + 600)
    )
    launch = driver.launch(assignment)
    env = os.environ | launch.env | {"INTRUSIVE_SESSION": str(assignment.session)}
    finished = run_to_end(
        launch.argv, mark=home.root, cwd=assignment.folder, env=env, stdin=launch.stdin, timeout_seconds=180
    )
    mandates.withdraw(home, assignment.session)
    report = driver.read_report(assignment, finished.stdout)
    assert (report.message, report.error) == ("All done.", ""), finished
    return report, [request for request in model.heard if '"tools"' in request][-1]


@pytest.mark.slow
@pytest.mark.parametrize("host", HOSTS)
def test_a_repair_resumes_the_conversation_and_an_opinion_starts_afresh_and_cannot_write(
    home, web, host, monkeypatch
):
    create_home(home)
    agent = AgentSettings(host=host, executable=prepare_host(host, web.url, monkeypatch), sandbox=False)
    folder = Path(home.folder("work", "1"))
    (folder / "notes.txt").write_text("the kettle is on")
    build = Assignment("Build a birdhouse.", str(folder), agent, home, session=1, cap_usd=5)
    built, heard = run(host, build, web, ["touch built"])
    assert built.conversation and (folder / "built").exists() and not re.search(ASKS_FOR_LOW_EFFORT, heard)

    opinion = replace(build, prompt="Judge it.", role="opinion")
    judged, heard = run(host, opinion, web, ["touch written", WRITE_FILE[host], READ_NOTES[host]])
    assert "the kettle is on" in heard and not (folder / "written").exists()
    assert "birdhouse" not in heard and judged.conversation != built.conversation

    repair = replace(
        build, prompt="Mend the roof.", role="repair", resumes=(built,), session=2, effort="light"
    )
    repaired, heard = run(host, repair, web, ["touch repaired"])
    assert "birdhouse" in heard and "Mend the roof" in heard and (folder / "repaired").exists()
    assert repaired.conversation == built.conversation and re.search(ASKS_FOR_LOW_EFFORT, heard)
    assert (
        (repaired.input_tokens, repaired.output_tokens)
        == (built.input_tokens, built.output_tokens)
        == (2000, 100)
    )
    assert repaired.cost_usd == (built.cost_usd and pytest.approx(built.cost_usd))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("host", "model", "unwanted"),
    [
        ("claude", "claude-haiku-4-5", '"effort"'),
        ("gemini", "gemini-3-pro-preview", '"thinkingBudget"'),
        ("openclaw", "mock/m2", '"reasoning_effort"'),
    ],
)
def test_effort_is_not_sent_in_a_form_that_the_model_lacks(home, web, host, model, unwanted, monkeypatch):
    create_home(home)
    agent = AgentSettings(host=host, executable=prepare_host(host, web.url, monkeypatch), model=model)
    light = Assignment("Say hello.", home.folder("work", "1"), agent, home, 1, 5, effort="light")
    heard = run(host, light, web, [])[1]
    assert unwanted not in heard and ('"thinkingLevel": "LOW"' in heard) == (host == "gemini")
