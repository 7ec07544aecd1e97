"""Worktrees, the check, and review."""

import subprocess
import sys
from glob import glob
from pathlib import Path

import pytest

from mind.reports.review import list_view, show_view
from mind.reports.trust import trust_view
from mind.session.sequence import hold_session
from mind.work import review, workspaces
from storage.errors import IntrusiveError
from tests.support.commands import intrusive, intrusive_json, processes_of, wait_until
from tests.support.homes import only_thought
from tests.support.hooks import guarded
from tests.support.projects import LINT, git, linted, make_repository, write_files
from tests.support.views import check_output_of, history_of
from world.workspaces.bench import bench_folder

FIX = "echo fixed > app.txt; echo Fixed it."
FAILS_ONCE_CHANGED = "test $(cksum < app.txt | cut -d' ' -f2) = 7"


def state_of(project):
    files = {
        path: path.read_bytes() for path in project.rglob("*") if path.is_file() and ".git" not in path.parts
    }
    return (
        files,
        git(project, "status", "--porcelain"),
        git(project, "rev-parse", "HEAD"),
        git(project, "stash", "list"),
    )


def test_work_lands_on_its_own_branch_under_the_agents_name_and_the_checkout_is_untouched(working, project):
    write_files(
        project, {"notes.txt": "half-written\n", "new.txt": "x", ".git/hooks/pre-commit": "#!/bin/sh\nexit 1"}
    )
    (project / ".git/hooks/pre-commit").chmod(0o755)
    before = state_of(project)
    life = working(
        f"cat notes.txt; {FIX}",
        work__setup="touch prepared",
        work__check=linted("test -f prepared && touch report"),
    )
    session = hold_session(life)
    assert (session.status, session.check_result, session.summary) == ("done", "passed", "mine\nFixed it.")
    assert state_of(project) == before
    assert (
        git(project, "log", "-1", "--format=%an", "--name-only", session.branch)
        == "Ember (Intrusive Thoughts)\n\napp.txt"
    )
    assert "+fixed" in show_view(life, 1).diff


def test_what_the_setup_made_is_not_the_agents_work_and_nothing_is_left_behind(working, project):
    for projects in ([str(project)], []):
        life = working("echo All fixed, tests pass!", work__setup="touch prepared", work__projects=projects)
        session = hold_session(life)
        assert session.status == "nothing" and list_view(life) == [] and not Path(session.folder).exists()
    assert git(project, "branch", "--format=%(refname:short)") == "main"


def test_the_agents_own_commits_count(working):
    assert hold_session(working(f"{FIX}; git commit -qam Mine")).changes == "1 file, +1 -1"


def test_a_failed_setup_never_starts_the_agent(working, tmp_path):
    session = hold_session(working(f"touch {tmp_path}/ran", work__setup="echo no network >&2; exit 3"))
    assert session.status == "failed" and "no network" in session.reason and not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("failure", "result"), [("{ echo 2 failed; false; }", "failed"), ("{ sleep 300 & wait; }", "timed-out")]
)
def test_work_that_fails_its_check_is_not_done_but_can_be_reviewed(working, home, failure, result):
    life = working(
        FIX, work__check=f"{FAILS_ONCE_CHANGED} || {failure}", work__timeout_seconds=3, work__repairs=0
    )
    session = hold_session(life)
    assert (session.status, session.check_result, len(list_view(life))) == ("failed", "failed", 1)
    assert show_view(life, 1).steps[-1].result == result
    assert processes_of(home) == []


def test_the_check_sees_no_secrets(working, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "DATABASE_URL", "INTRUSIVE_TELEGRAM_TOKEN"):
        monkeypatch.setenv(name, "private")
    session = hold_session(
        life := working(f"{FIX}; env | cut -d= -f1", work__check=linted("env | cut -d= -f1"))
    )
    assert "PATH" in check_output_of(life, session) and not {"ANTHROPIC_API_KEY", "DATABASE_URL"} & set(
        check_output_of(life, session).split()
    )
    assert "ANTHROPIC_API_KEY" in session.summary and "TELEGRAM" not in session.summary


def test_projects_take_turns_with_their_own_checks(working, project, tmp_path):
    other = make_repository(tmp_path / "mono", {"web/app.txt": "broken\n"}) / "web"
    overrides = [{"path": str(other), "check": "grep fixed app.txt"}]
    life = working(
        FIX,
        work__projects=[str(project), str(other)],
        work__check=FAILS_ONCE_CHANGED,
        work__overrides=overrides,
    )
    held = [hold_session(life) for _ in range(2)]
    assert [(session.project, session.status) for session in held] == [
        (str(project), "failed"),
        (str(other), "done"),
    ]
    review.accept(life, 2)
    assert (other / "app.txt").read_text() == "fixed\n"


def test_accept_merges_past_newer_commits_and_unrelated_edits(working, project):
    life = working(FIX, work__check=linted("touch report"))
    session = hold_session(life)
    write_files(project, {"later.txt": "x"})
    git(project, "add", "later.txt")
    git(project, "commit", "--message=Later")
    write_files(project, {"notes.txt": "edited\n", "staged.txt": "x", "loose.txt": "x"})
    git(project, "add", "staged.txt")
    status = git(project, "status", "--porcelain")
    review.accept(life, 1)
    assert (project / "app.txt").read_text() == "fixed\n" and git(project, "status", "--porcelain") == status
    assert not (project / "report").exists() and not Path(session.folder).exists()
    assert len(git(project, "worktree", "list").splitlines()) == 1 and git(project, "branch") == "* main"
    with pytest.raises(IntrusiveError, match="is accepted"):
        review.accept(life, 1)


def test_accept_on_another_branch_brings_only_the_agents_commits(working, project):
    git(project, "switch", "--create", "feature")
    git(project, "rm", "notes.txt")
    git(project, "commit", "--message=Not for main")
    life = working(FIX)
    hold_session(life)
    git(project, "switch", "main")
    review.accept(life, 1)
    assert (project / "app.txt").read_text() == "fixed\n" and (project / "notes.txt").exists()


@pytest.mark.parametrize("committed", [True, False])
def test_a_conflict_is_explained_and_changes_nothing(working, project, committed):
    life = working(f"{FIX}; touch extra.txt")
    hold_session(life)
    write_files(project, {"app.txt": "my own fix\n"})
    if committed:
        git(project, "commit", "--all", "--message=Mine")
    before = state_of(project)
    with pytest.raises(IntrusiveError, match=r"(?s)Nothing was changed.*app\.txt"):
        review.accept(life, 1)
    assert state_of(project) == before and len(list_view(life)) == 1


def test_rejected_work_is_recoverable_for_30_days(working, project, clock):
    life = working(FIX)
    first, second = hold_session(life), hold_session(life)
    for item in (1, 2):
        review.reject(life, item, "not now")
    clock.advance(days=29)
    workspaces.expire_rejected(life)
    review.restore(life, 1)
    review.accept(life, 1)
    assert (project / "app.txt").read_text() == "fixed\n" and second.branch in git(project, "branch")
    clock.advance(days=2)
    workspaces.expire_rejected(life)
    assert git(project, "branch") == "* main" and first.branch != second.branch
    with pytest.raises(IntrusiveError, match="is gone"):
        review.restore(life, 2)


def test_accepted_scratch_work_stays_where_it_is(working):
    life = working("echo hello > poem.txt", work__projects=[])
    session = hold_session(life)
    assert "+hello" in show_view(life, 1).diff and session.folder in review.accept(life, 1)
    assert Path(session.folder, "poem.txt").exists()


def test_unfinished_work_continues_the_next_night_and_not_for_ever(working, clock):
    life = working(
        "cat > /dev/null; echo more >> app.txt",
        work__check=linted(f"echo still broken; {FAILS_ONCE_CHANGED}"),
        work__repairs=0,
    )
    first = hold_session(life)
    clock.advance(days=1)
    life = working("echo more >> app.txt; cat")
    second = hold_session(life)
    assert (second.continues, second.folder, second.changes) == (first.id, first.folder, "1 file, +2 -0")
    assert "still broken" in second.summary and [item.session for item in list_view(life)] == [second.id]
    clock.advance(days=1)
    assert hold_session(life).continues == second.id
    clock.advance(days=1)
    intrusive("resume")
    assert hold_session(life).continues is None


def test_continuing_can_be_switched_off(working, clock):
    life = working(FIX, work__check=FAILS_ONCE_CHANGED, work__continue_unfinished=False)
    hold_session(life)
    clock.advance(days=1)
    assert hold_session(life).continues is None


def test_a_refused_ask_waits_and_once_accepted_is_allowed_once_in_the_same_worktree(working, home):
    Path(home.guard_rules).write_text(
        '[[rule]]\nid = "ask"\ncommand = "tee"\n[[rule]]\nid = "no"\nverdict = "block"\ncommand = "touch"'
    )
    asked = guarded("echo x | tee -a asked.txt")
    life = working(f"{asked}; {asked}; {guarded('touch blocked')}")
    first = hold_session(life)
    [request] = list_view(life)
    assert (first.status, request.kind, request.title) == (
        "blocked",
        "request",
        "Bash: echo x | tee -a asked.txt",
    )
    review.accept(life, request.id)
    second = hold_session(life, "day")
    assert (second.status, second.folder) == ("done", first.folder)
    assert Path(first.folder, "asked.txt").read_text() == "x\n" and not Path(first.folder, "blocked").exists()
    assert hold_session(life).folder != first.folder


def test_a_request_is_withdrawn_once_its_work_is_finished_without_it(working):
    asks = guarded("true || docker volume prune")
    life = working(f"{FIX}; {asks}; echo Unfinished: the rest")
    hold_session(life)
    assert [item.kind for item in list_view(life)] == ["work", "request"]
    hold_session(working("touch rest.txt"))
    assert [item.kind for item in list_view(life)] == ["work"]
    review.accept(life, 1)
    work = hold_session(working(f"touch more.txt; {asks}")).work
    assert len(list_view(life)) == 2
    review.accept(life, work)
    assert list_view(life) == []


def test_the_agent_cannot_accept_its_own_work(working, project):
    hold_session(working(FIX))
    accept = f"{sys.executable} -I -m cli review accept 1"
    assert "for the human" in hold_session(working(accept)).reason
    assert (
        hold_session(
            working(FIX, work__check=f"{FAILS_ONCE_CHANGED} || {accept}", work__sandbox=False)
        ).check_result
        == "failed"
    )
    assert (project / "app.txt").read_text() == "broken\n"


def start_session_in_background(home):
    script = "from mind.life import *; from mind.session.sequence import *; hold_session(Life(Home.locate()))"
    runner = subprocess.Popen([sys.executable, "-c", script])
    wait_until(lambda: glob(home.path("work/*/started")) or glob(f"{bench_folder(home, '*')}/started"))
    return runner


@pytest.mark.parametrize("ending", ["pause", "kill"])
def test_a_session_that_is_cut_short_keeps_its_work_and_leaves_no_process(working, home, ending):
    life = working(f"{FIX}; sleep 300 & touch started; wait")
    with start_session_in_background(home) as runner:
        intrusive("pause") if ending == "pause" else runner.kill()
    [session] = history_of(life)
    assert (session.status, session.cost_usd) == ("interrupted", None)
    assert "+fixed" in show_view(life, 1).diff
    wait_until(lambda: not processes_of(home), 10)
    assert list(Path(home.path("guard", "sessions")).iterdir()) == []


def test_the_review_commands(working, home, project):
    only_thought(home)
    hold_session(working(FIX, work__check=LINT))
    assert [(item["id"], item["kind"]) for item in intrusive_json("review", "list")] == [(1, "work")]
    shown = intrusive("review", "show", "1").stdout
    assert all(part in shown for part in ("+fixed", "Check: passed", "cost unknown", "Guard: 0 calls"))
    intrusive("review", "reject", "1", "--reason", "too clever")
    assert "rejected: too clever" in intrusive("trust").stdout and intrusive_json("review", "list") == []
    assert "There is no item 9" in intrusive("review", "show", "9", check=False).stderr


def merged_files(life, project):
    before = set(git(project, "ls-files").splitlines())
    review.accept(life, 1)
    return set(git(project, "ls-files").splitlines()) - before


def test_accept_merges_what_was_shown_and_keeps_what_the_human_did_since(working, project):
    life = working(FIX)
    folder = Path(hold_session(life).folder)
    write_files(folder, {"my.env": "private"})
    assert "still there" in review.accept(life, 1)
    assert (folder / "my.env").exists() and not (project / "my.env").exists()


@pytest.mark.parametrize(
    "then", ["true", "git add -A; git commit -qm x", "git add -A; git commit -qm x; cd ..; git add -A"]
)
def test_the_files_of_a_nested_repository_are_kept(working, project, then):
    life = working(f"git init -q tool; cd tool; echo x > main.py; {then}")
    session = hold_session(life)
    assert merged_files(life, project) == {"tool/main.py"}
    assert Path(session.folder, "tool/.git").exists() == (then != "true"), (
        "its history is in no commit of ours"
    )


@pytest.mark.parametrize(
    "line", ["git add -A; git commit -qm All", "echo other > .gitignore", "echo x > .env.local"]
)
def test_what_the_setup_made_never_enters_the_history(working, project, line):
    write_files(project, {".gitignore": ".env\nvendor/\n"})
    git(project, "add", "--all")
    git(project, "commit", "--message=Ignore")
    life = working(
        f"touch new.txt; {line}", work__setup="mkdir vendor; echo private | tee .env .env.local vendor/a"
    )
    hold_session(life)
    assert merged_files(life, project) == {"new.txt"} and "private" not in git(project, "log", "--patch")


@pytest.mark.parametrize("step", ["setup", "check"])
def test_a_kill_during_the_setup_or_the_check_does_not_make_its_files_work(working, home, step):
    life = working(
        FIX,
        **{
            f"work__{step}": f"grep -q fixed app.txt || {{ {FAILS_ONCE_CHANGED}; exit; }}; "
            * (step == "check")
            + "touch started; sleep 300"
        },
    )
    with start_session_in_background(home) as runner:
        runner.kill()
    assert history_of(life)[0].changes == ("1 file, +1 -1" if step == "check" else "")


@pytest.mark.parametrize(
    "line",
    ["git commit -qam x; git checkout -q --detach HEAD~", "git commit -qam x --amend", "git switch -qc mine"],
)
def test_work_survives_wherever_the_agent_leaves_head(working, project, line):
    git(project, "config", "branch.main.mergeOptions", "--squash")
    life = working(f"{FIX}; {line}")
    assert hold_session(life).status == "done"
    review.accept(life, 1)
    assert git(project, "show", "HEAD:app.txt") == "fixed"


def test_ignored_files_and_a_check_that_rewrites_are_pointed_out(working, project):
    write_files(project, {".git/info/exclude": "out/"})
    assert "1-chore: out/tool.py" in hold_session(working("mkdir out; touch out/tool.py")).reason
    assert (
        "the check itself changed in app.txt"
        in hold_session(working(FIX, work__check=linted("echo formatted > app.txt"))).warnings[0]
    )


def test_work_on_a_project_that_has_moved_can_still_be_rejected(working, project):
    life = working(FIX)
    hold_session(life)
    project.rename(project.with_name("moved"))
    with pytest.raises(IntrusiveError, match="is gone"):
        review.accept(life, 1)
    assert "Rejected" in review.reject(life, 1, "moved")


def test_work_that_a_later_session_undoes_leaves_the_queue(working, clock):
    hold_session(working(FIX, work__check=FAILS_ONCE_CHANGED))
    clock.advance(days=1)
    life = working("echo broken > app.txt")
    assert hold_session(life).status == "nothing" and list_view(life) == []


def test_restore_undoes_the_whole_rejection(working):
    life = working(f"{FIX}; {guarded('true || docker volume prune')}")
    hold_session(life)
    review.accept(life, 2)
    review.reject(life, 1, "no")
    review.restore(life, 1)
    assert [item.kind for item in list_view(life)] == ["work", "request"]
    assert trust_view(life).categories[0].level == pytest.approx(0.5)
