from pathlib import Path

import pytest

from tests.support.commands import intrusive_json
from tests.support.homes import configure, only_thought
from tests.support.hosts import prepare_host
from tests.support.scripted_model import ScriptedModel


@pytest.mark.real_host
def test_claude_code_does_a_night_session(home, web, monkeypatch):
    model = ScriptedModel(web, ["echo hello > note.txt"], final="Wrote a note.")
    only_thought(home)
    configure(home, agent__host="claude", agent__executable=prepare_host("claude", web.url, monkeypatch))
    session = intrusive_json("run", "night")
    assert (session["status"], session["summary"]) == ("done", "Wrote a note."), session
    assert (session["input_tokens"], session["output_tokens"]) == (2000, 100) and session["cost_usd"] > 0
    assert Path(session["folder"], "note.txt").read_text() == "hello\n"
    assert "You are Ember" in model.heard[0] and "Do the chore." in model.heard[0]
