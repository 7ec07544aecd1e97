import json
import os
import sys
from pathlib import Path

import pytest

from safety.disk import baseline
from safety.effects.calls import ToolCall
from safety.guard import agent_environment, judge
from safety.hook import Hook
from safety.policy import Policy
from safety.undo.keeper import Keeper
from safety.undo.watching import Watchers
from tests.support.homes import configure
from tests.support.hooks import ask_hook, payload
from tests.support.projects import git, write_files


def baselines(home):
    return [json.loads(path.read_text()) for path in sorted(Path(home.path("guard", "baselines")).glob("*"))]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the watcher")
def test_what_the_resident_knows_gives_the_same_baseline_as_asking_git(home, own_project):
    configure(home)
    write_files(own_project, {".gitignore": "data/\n*.log\n", "data/a/b.csv": "1", "new/deep/x.md": "x"})
    git(own_project, "add", ".gitignore")
    keeper = Keeper(home, Watchers())
    keeper.prepare(str(own_project), agent_environment(os.environ))
    write_files(own_project, {"later.md": "x", "new/run.log": "x", "data/c.csv": "x"})
    assert keeper.known_changes(str(own_project))
    for session, hook in [("alone", None), ("resident", Hook(home, keeper=keeper))]:
        ask_hook(home, payload("claude", "ls", own_project, session), hook=hook)
    alone, known = (sorted(taken["dirty"]) for taken in baselines(home))
    assert alone == known and {f"{own_project}/{name}" for name in ("data", "later.md", "new/deep/x.md")} < {
        *known
    }


@pytest.mark.parametrize("change", ["make", "touch new.md", "git branch new", "rm README.md"])
def test_in_a_large_project_it_waits_for_the_first_call_that_may_change_something(
    home, own_project, monkeypatch, change
):
    monkeypatch.setattr(baseline, "_QUICK_INDEX_BYTES", 0)
    ask_hook(home, payload("claude", "git log 2>/dev/null | head", own_project))
    assert baselines(home) == []
    ask_hook(home, payload("claude", change, own_project))
    assert len(baselines(home)) == 1


@pytest.mark.parametrize("known", [["src/app.py"], ["README.md"], None])
def test_a_discard_is_found_whether_or_not_the_known_changes_hold_it(home, own_project, known):
    call = ToolCall("Bash", {"command": "git reset --hard"}, str(own_project), agent_environment(os.environ))
    paths = known and [f"{own_project}/{name}" for name in known]
    verdict = judge(call, home, Policy(home), known_changes=lambda _: paths).verdict
    assert verdict.verdict == "ask" and "src/app.py" in verdict.reason
