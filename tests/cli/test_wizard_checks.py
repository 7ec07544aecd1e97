"""The wizard proposes a set-up and check, and tries them on real repositories."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from mind.life import Life
from storage.settings.draft import Draft
from tests.support.homes import configure
from tests.support.projects import commit_files, git, make_repository
from tests.support.wizard import CTRL_C, DOWN, Wizard, changing, files_in
from world.sandbox.backends import available

HOST = [("runs its sessions", "command"), ("its arguments", "true")]
PASSING = (
    "import unittest\nclass Sums(unittest.TestCase):\n    def test_sum(self): self.assertEqual(1 + 1, 2)\n"
)
needs_sandbox = pytest.mark.skipif(not available(), reason="this machine has no sandbox that works")


@pytest.fixture
def shop(tmp_path):
    return str(make_repository(tmp_path / "shop", {"test_sums.py": PASSING}))


@pytest.fixture(autouse=True)
def temp(tmp_path, monkeypatch, scratch_environment):
    (tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    return tmp_path / "temp"


def editing(check, setup=""):
    return [("Try this now", "edit"), ("work pass", check), ("fresh checkout", setup)]


def test_enter_tries_the_proposal_on_head_and_keeps_it(home, shop, temp):
    Path(shop, "test_sums.py").write_text("not committed, and not Python")
    before, wizard = files_in(Path(shop)), Wizard()
    assert wizard.answer(*HOST, ("git project", shop)) == 0
    work = Life(home).config.work
    assert (work.check, work.overrides, work.second_opinion) == ("python3 -m unittest", [], "auto")
    for words in ("runs the project's own commands", "| Ran 1 test", "The check passes."):
        assert words in wizard.shown
    assert ("wrote, in a sandbox" in wizard.shown) == bool(available())
    assert (wizard.questions, files_in(Path(shop)), files_in(temp)) == (10, before, {})


@pytest.mark.parametrize(("options", "ending"), [(["--dry-run"], []), ([], [("Save this", CTRL_C)])])
def test_a_trial_that_is_not_saved_leaves_nothing(tmp_path, shop, options, ending):
    before, wizard = files_in(tmp_path), Wizard(*options)
    wizard.answer(
        *HOST, ("git project", shop), *editing("test -f made && python3 test_sums.py", "touch made"), *ending
    )
    assert "The check passes." in wizard.shown
    assert files_in(tmp_path) == before


def _is_asleep(process):
    with suppress(psutil.Error):
        return process.cmdline() == ["sleep", "80"]


def in_a_slow_trial(shop, temp):
    wizard = Wizard()
    script = [("archetype", ""), ("its name", ""), *HOST, ("git project", shop)]
    for question, answer in [*script, *editing("true", "sleep 80"), ("Try this now", "")]:
        wizard.child.expect_exact(question)
        wizard.press("] ", f"{answer}\r")
    deadline = time.monotonic() + 60
    while not (
        found := [p for p in psutil.Process(wizard.child.pid).children(recursive=True) if _is_asleep(p)]
    ):
        assert time.monotonic() < deadline, wizard.shown
        time.sleep(0.05)
    return wizard, found[0]


def test_ctrl_c_skips_the_trial_and_the_wizard_goes_on(home, shop, temp):
    before = files_in(Path(shop))
    wizard, set_up = in_a_slow_trial(shop, temp)
    wizard.child.send(CTRL_C)
    assert wizard.answer() == 0
    assert "kept untried" in wizard.shown and Life(home).config.work.check == "true"
    assert (files_in(Path(shop)), files_in(temp), set_up.is_running()) == (before, {}, False)


def test_a_closed_terminal_leaves_nothing_of_the_trial(tmp_path, shop, temp):
    before = files_in(tmp_path)
    wizard, set_up = in_a_slow_trial(shop, temp)
    wizard.child.kill(signal.SIGHUP)
    assert (wizard.finish(), files_in(tmp_path), set_up.is_running()) == (129, before, False)


@pytest.mark.parametrize(
    ("check", "setup", "words", "is_kept"),
    [
        ("seq 30; exit 3", "", ["already fails (exit 3)", "end of its output: | 21 |"], True),
        ("true", "echo no network; exit 4", ["work.setup did not succeed (exit 4)", "| no network"], False),
        ("no-such-runner", "", ["could not start a program"], False),
        ("sleep 60", "", ["did not end within 3 s", "work.timeout_seconds"], False),
    ],
)
def test_a_fault_is_explained_and_enter_keeps_only_a_check_that_can_judge(
    home, shop, check, setup, words, is_kept
):
    configure(home, work__timeout_seconds=3)
    wizard = Wizard()
    assert wizard.answer(*HOST, ("git project", shop), *editing(check, setup)) == 0
    assert [text for text in words if text not in wizard.shown] == []
    assert (Life(home).config.work.check, Life(home).config.work.setup) == (check * is_kept, "")
    assert ("Still to do" in wizard.shown, "UNTESTED" in wizard.shown) == (is_kept, not is_kept)


@needs_sandbox
def test_a_check_that_needs_the_home_can_be_unconfined_for_its_project(home, shop, tmp_path):
    (tmp_path / "user/sample.txt").touch()
    wizard = Wizard()
    script = [*editing("cat ~/sample.txt"), ("What now", "unconfined")]
    assert wizard.answer(*HOST, ("git project", shop), *script) == 0
    config = Life(home).config
    assert (config.work.sandbox, config.project(shop).sandbox) == (True, False)
    assert "fails only on the bench" in wizard.shown and "Still to do" not in wizard.shown
    assert "unconfined and outside the guard, because work.sandbox is off" in wizard.shown


def test_several_projects_each_get_their_own(home, shop, tmp_path):
    made = str(make_repository(tmp_path / "made", {"Makefile": "test:\n\ttrue\n"}))
    bare = str(make_repository(tmp_path / "bare", {"README.md": ""}))
    adding = [("git project", path) for path in (shop, made, bare)]
    wizard = Wizard()
    assert wizard.answer(*HOST, *changing("projects", *adding, *[("Try this now", "keep")] * 2)) == 0
    config = Life(home).config
    assert [project.check for project in config.projects()] == ["python3 -m unittest", "make test", ""]
    assert config.work.check == "" and f"no check in {bare}, so work arrives UNTESTED" in wizard.shown


def test_it_offers_the_repository_here_and_its_remote_base_and_takes_several_at_once(home, shop, tmp_path):
    for name in ("team", "code/one", "code/two"):
        git(tmp_path, "clone", "--quiet", shop, name)
    team, one, two = (tmp_path / name for name in ("team", "code/one", "code/two"))
    git(team, "switch", "--quiet", "--create", "mine")
    git(team, "rm", "--quiet", "test_sums.py")
    git(team, "commit", "--quiet", "-m", "Drop the tests")
    commit_files(two, {"unpushed.txt": "x"})
    (team / "docs").mkdir()
    assert Wizard(cwd=team / "docs").answer(*HOST, ("start from", "nowhere"), ("Try this now", "keep")) == 0
    work = Life(home).config.work
    assert (work.projects, work.base, work.check) == ([str(team)], "origin/main", "python3 -m unittest")

    wizard, spaced = Wizard(cwd=team), make_repository(tmp_path / "my shop", {"README.md": "Shop\n"})
    answers = [("git project", typed) for typed in ("../code/* ../lost", "../code/* '../my shop', .")]
    assert wizard.answer(*answers, *[("Try this now", "keep")] * 2) == 0
    assert "lost is not a folder" in wizard.shown
    bases = {project.path: project.base for project in Life(home).config.projects()}
    assert bases == {str(team): "origin/main", str(one): "origin/main", str(two): "", str(spaced): ""}


def test_an_older_project_is_offered_a_check_and_enter_changes_nothing(home, shop, tmp_path):
    configure(home, agent__host="command", agent__command=["true"], work__projects=[shop], work__setup="true")
    before, wizard = files_in(tmp_path), Wizard()
    assert wizard.answer() == 0
    assert "Check python3 -m unittest" in wizard.shown and files_in(tmp_path) == before


def test_a_proposal_is_edited_in_place(home, shop):
    configure(home, agent__host="manual")
    wizard = Wizard(term="xterm")
    for awaited, keys in [
        ("build-your-own", ""),
        ("What is its name?", ""),
        ("A program of yours", DOWN),
        ("The path to", ""),
        ("git project", shop),
        ("Try this now", "edit"),
        ("work pass", " -v"),
        ("fresh checkout", ""),
        ("Try this now, or keep it untried? (try/keep/edit/none) [try]", ""),
        ("second opinion?", ""),
        ("How do you pay", ""),
        ("US dollars", ""),
        ("Save this", ""),
    ]:
        wizard.press(awaited, f"{keys}\r")
    assert (wizard.finish(), Life(home).config.work.check) == (0, "python3 -m unittest -v")


@pytest.mark.parametrize(
    "layout",
    [
        'overrides = [{path = "~/a", repairs = 0}, {path = "~/b", check = "old", model = "m"}]\n',
        '[[work.overrides]]\npath = "~/a"\nrepairs = 0\n[[work.overrides]]\npath = "~/b"\ncheck = "old"\nmodel = "m"\n',
    ],
)
@pytest.mark.parametrize("name", "abc")
def test_changing_one_projects_check_keeps_all_else_as_written(home, layout, name):
    configure(home)
    Path(home.config).write_text(f'[work]\nprojects = ["~/a", "~/b", "~/c"]\ncheck = "shared"\n{layout}')
    draft, path = Draft(home), os.path.realpath(os.path.expanduser(f"~/{name}"))
    expected = [
        project.model_copy(update={"check": "new"} if project.path == path else {})
        for project in draft.config.projects()
    ]
    draft.set_for_project(path, {"setup": "", "check": "new"})
    draft.save()
    assert [project.model_dump() for project in Life(home).config.projects()] == [
        project.model_dump() for project in expected
    ]
    assert 'path = "~/a"' in Path(home.config).read_text() and 'path = "~/b"' in Path(home.config).read_text()


def test_named_checks_are_tried_with_no_more_questions_and_a_useless_one_is_left_out(home, tmp_path):
    tools = {"go": '[ "$1" = mod ] || grep -q "^package shop$" shop.go', "gofmt": "true"}
    (tmp_path / "tools").mkdir()
    for name, line in tools.items():
        (tmp_path / "tools" / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / "tools" / name).chmod(0o755)
    steps = "[{run: go vet ./...}, {run: gofmt -l .}, {run: staticcheck ./...}]"
    files = {"go.mod": "", "shop.go": "package shop\n"}
    files[".github/workflows/ci.yml"] = f"on: push\njobs: {{all: {{steps: {steps}}}}}"
    wizard = Wizard(PATH=f"{tmp_path / 'tools'}:{os.defpath}")
    assert wizard.answer(*HOST, ("git project", str(make_repository(tmp_path / "shop", files)))) == 0
    work = Life(home).config.work
    assert (work.check, work.checks, wizard.questions) == ("go test ./...", {"lint": "go vet ./..."}, 10)
    for words in (
        "CI also runs `staticcheck ./...`, which",
        "The lint check passes.",
        "The format check is left out",
        "So does the lint check, `go vet ./...`",
        "CI also runs `gofmt -l .`, `staticcheck ./...`, which",
    ):
        assert words in wizard.shown


def test_editing_tests_that_stand_among_the_named_checks_does_not_run_them_twice(home, shop):
    configure(home, work__projects=[shop], work__checks={"lint": "a", "tests": "old"})
    draft = Draft(home)
    draft.set_for_project(shop, {"setup": "", "check": "old", "checks": {"lint": "a"}})
    assert not draft.has_changes
    draft.set_for_project(shop, {"setup": "", "check": "new", "checks": {"lint": "a"}})
    assert (draft.config.work.check, draft.config.work.checks) == ("new", {"lint": "a"})
