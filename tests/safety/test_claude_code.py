"""What undo and an exception rely on in Claude Code. All that is at stake is files in a scratch repository."""

import os
import subprocess
from pathlib import Path

import pytest

from mind.session.sequence import hold_session
from safety.undo.history import list_points
from tests.support.commands import intrusive, intrusive_json, wait_until
from tests.support.homes import configure, only_thought
from tests.support.hosts import prepare_host
from tests.support.projects import make_repository, write_files
from tests.support.scripted_model import ScriptedModel

pytestmark = pytest.mark.slow


@pytest.fixture
def project():
    scripts = {"tidy.sh": "while [ ! -e go ]; do sleep 0.1; done; mv notes.txt ../gone.txt\n"}
    return make_repository(Path(os.environ["HOME"], "shop"), {"app.txt": "old\n", **scripts})


@pytest.fixture
def converse(home, web, project, monkeypatch):
    """One turn of a user's own session, with the hook installed."""
    program = prepare_host("claude", web.url, monkeypatch)
    configure(home)
    intrusive("guard", "install", "--host", "claude")
    write_files(project, {"notes.txt": "my notes\n", "draft.txt": "first draft\n"})

    def run(steps, *options):
        model = ScriptedModel(web, steps)
        argv = [program, "-p", "go", "--permission-mode", "default", *options]
        done = subprocess.run(argv, cwd=project, stdin=subprocess.DEVNULL, capture_output=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        return model.heard[-1]

    return run


def assert_the_later_edit_is_safe(home, project):
    (project / "draft.txt").write_text("an hour of work\n")
    [point] = [point for point in list_points(home) if point.subject == "sh tidy.sh"]
    assert "its own or yours" in intrusive("undo", "list").stdout
    assert "--force" in intrusive("undo", "restore", point.id, project / "draft.txt", check=False).stderr
    assert (project / "draft.txt").read_text() == "an hour of work\n"
    return point


def test_an_edit_after_a_declined_call_is_not_blamed_on_it(home, project, converse):
    # With nobody to ask, it declines what it was not allowed.
    heard = converse(["touch allowed", "sh tidy.sh"], "--allowedTools", "Bash(touch:*)")
    assert "approval" in heard and (project / "allowed").exists()
    assert_the_later_edit_is_safe(home, project)


def test_what_a_background_call_removes_after_its_reported_end_comes_back(home, project, converse):
    def let_it_go_on():
        (project / "go").touch()
        wait_until(lambda: not (project / "notes.txt").exists())

    in_background = ("Bash", {"command": "sh tidy.sh", "run_in_background": True})
    converse([in_background, let_it_go_on], "--allowedTools", "Bash")
    point = assert_the_later_edit_is_safe(home, project)
    intrusive("undo", "restore", point.id, project / "notes.txt")
    assert (project / "notes.txt").read_text() == "my notes\n"


def test_an_allowed_call_passes_on_the_next_night_and_a_wider_one_does_not(
    live, home, clock, web, project, monkeypatch
):
    only_thought(home)
    program = prepare_host("claude", web.url, monkeypatch)
    Path(home.guard_rules).write_text('[[rule]]\nid = "no-marks"\nverdict = "block"\ncommand = "touch"\n')
    life = live(agent__host="claude", agent__executable=program, work__projects=[str(project)])
    ScriptedModel(web, ["touch mark"])
    first = hold_session(life)
    [stopped] = [row for row in intrusive_json("guard", "log") if row["rule"] == "no-marks"]
    intrusive("guard", "allow", stopped["id"], "--yes")

    clock.advance(days=1)
    model = ScriptedModel(web, ["touch mark", "touch other"])
    second = hold_session(life)
    assert second.folder != first.folder and (second.status, second.changes) == ("done", "1 file, +0 -0")
    assert Path(second.folder, "mark").exists() and model.heard[-1].count("[no-marks]") == 1
