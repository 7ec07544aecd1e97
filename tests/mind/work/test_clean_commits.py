"""One piece is one commit, made as the user makes theirs."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from mind.reports.review import list_view, show_view
from mind.session.sequence import hold_session
from mind.work import agenda, freshness, review
from mind.work.accepting import UnfitError
from mind.work.reverting import revert
from mind.work.revising import revise
from storage.errors import IntrusiveError
from tests.support.commands import INTRUSIVE, intrusive, wait_until
from tests.support.projects import commit_files, git
from world.workspaces import commits

TOKEN = "ghp" + "_" + "x7Kq2LmN9pRs4TvW8yZa1BcD3eFg5HjK6MnP"
WRITE_TOKEN = f'echo "key = \'{TOKEN[:6]}""{TOKEN[6:]}\'" > keys.py'


def log(project, shape="%s", span="HEAD"):
    return git(project, "log", f"--format={shape}", span).splitlines()


def hook(folder, name, script):
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, name).write_text(f"#!/bin/sh\n{script}\n")
    Path(folder, name).chmod(0o755)


@pytest.fixture
def signer(project, tmp_path):
    """A user with a name, a key and the habit of signing off."""
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    (tmp_path / "signers").write_text(f"test@example.com {(tmp_path / 'key.pub').read_text()}")
    settings = {"user.name": "Test", "user.email": "test@example.com", "user.signingKey": tmp_path / "key"}
    settings |= {"gpg.format": "ssh", "gpg.ssh.allowedSignersFile": tmp_path / "signers"}
    for key, value in (settings | {"commit.gpgSign": "true"}).items():
        git(project, "config", key, str(value))
    git(project, "commit", "--amend", "--no-edit", "--signoff")


def test_all_rounds_become_one_commit_of_the_users_own(working, project, signer, tmp_path):
    hook(project / ".git/hooks", "commit-msg", 'echo "Change-Id: $(git branch --show-current)" >> "$1"')
    life = working(f'{WRITE_TOKEN}; git add .; git commit -qm x --no-gpg-sign; echo "Wrote the key."')
    hold_session(life)
    shown = intrusive("review", "show", "1").stdout
    assert "+key = " in shown and TOKEN not in shown
    with pytest.raises(UnfitError, match=r"(?s)credential, in keys.py:1.*--anyway"):
        review.accept(life, 1)
    revise(life, 1, "No key")
    hold_session(working("echo key = None > keys.py; echo Wrote $PWD/keys.py.; echo 'Title: Add `key`'"))
    assert TOKEN not in intrusive("review", "show", "1", "--json").stdout
    (tmp_path / "key").rename(tmp_path / "away")
    with pytest.raises(IntrusiveError, match="Nothing was changed, because the commit could not be signed"):
        review.accept(life, 1)
    (tmp_path / "away").rename(tmp_path / "key")
    review.accept(life, 1)
    assert log(project, "%G? %an %cn%n%B", "-1") == [
        *("G Test Test", "Add `key`", "", "Wrote keys.py.", ""),
        f"Co-authored-by: {life.config.agent.name} (Intrusive Thoughts) <agent@intrusive-thoughts.invalid>",
        *("Signed-off-by: Test <test@example.com>", "Change-Id: main"),
    ]
    git(project, "gc", "--prune=now")
    revert(life, 1, "Not needed")
    assert log(project, "%G? %s") == ['G Revert "Add `key`"', "G Add `key`", "G Start"]
    assert TOKEN not in git(project, "log", "--patch") and not git(project, "diff", "HEAD~2")


@pytest.mark.parametrize("kind", ["calls a script", "links to a script", "tracked folder", "husky"])
def test_a_hook_runs_the_works_code_only_in_the_sandbox(working, project, tmp_path, kind):
    script = {"tracked folder": "tools/pre-commit", "husky": ".husky/pre-commit"}.get(kind, "tools/lint")
    hook((project / script).parent, Path(script).name, "true")
    commit_files(project, {".gitignore": "_\n"})
    if kind == "calls a script":
        hook(project / ".git/hooks", "pre-commit", 'exec "$(dirname "$0")/../../tools/lint"')
    elif kind == "links to a script":
        (project / ".git/hooks/pre-commit").symlink_to("../../tools/lint")
    elif kind == "husky":
        hook(project / ".husky/_", "pre-commit", 'sh "$(dirname "$(dirname "$0")")/$(basename "$0")"')
    if folder := {"tracked folder": "tools", "husky": ".husky/_"}.get(kind):
        git(project, "config", "core.hooksPath", folder)
    life = working(f"echo 'touch {tmp_path}/ran; git diff --cached --name-only; false' >> {script}")
    hold_session(life)
    with pytest.raises(UnfitError, match=rf"(?s)hooks, which run in the sandbox, refuse.*    {script}\n"):
        review.accept(life, 1)
    assert "Warning: your commit hooks" in review.accept(life, 1, anyway=True)
    assert not (tmp_path / "ran").exists() and len(log(project)) == 3


@pytest.mark.parametrize(("then", "sandbox"), [("git add app.txt", True), ("false", False)])
def test_what_a_hook_rewrites_is_never_committed(working, project, then, sandbox):
    hook(project / ".git/hooks", "pre-commit", f"echo formatted > app.txt; {then}")
    life = working("echo fixed > app.txt", work__sandbox=sandbox)
    hold_session(life)
    with pytest.raises(UnfitError, match=r"hooks rewrite app\.txt"):
        review.accept(life, 1)
    assert log(project) == ["Start"]
    review.accept(life, 1, anyway=True)
    assert git(project, "show", "HEAD:app.txt") == "fixed" and not git(project, "status", "--short")


@pytest.mark.parametrize("by_the_agent", [False, True])
def test_a_stack_that_changes_the_same_line_is_a_commit_a_piece(working, project, by_the_agent):
    life = working("echo one > app.txt")
    first = agenda.add(life, "One", None, "medium", None, None).id
    branch = hold_session(life).branch
    merge = f"git merge -q {branch}; " if by_the_agent else ""
    agenda.add(life, "Two", None, "medium", None, None if by_the_agent else first)
    hold_session(working(f"{merge}echo two > app.txt"))
    review.accept(life, 1)
    revise(life, 2, "More")
    hold_session(working("touch more"))
    commit_files(project, {"later": ""})
    assert [(item.builds_on, item.conflicts) for item in list_view(life)] == [([1], [])]
    assert freshness.look_over(life) == []
    review.accept(life, 2)
    assert log(project) == ["Two", "Change", "One", "Start"] and (project / "app.txt").read_text() == "two\n"
    revert(life, 2)
    assert (project / "app.txt").read_text() == "one\n" and not (project / "more").exists()


def test_work_that_went_in_with_a_merge_commit_is_still_known_and_reverted(working, project):
    life = working("echo one > app.txt")
    first = agenda.add(life, "One", None, "medium", None, None).id
    lower = hold_session(life)
    agenda.add(life, "Two", None, "medium", None, first)
    hold_session(working("touch two"))
    commit_files(project, {"later": ""})
    git(project, "merge", "--no-edit", lower.branch)
    assert "merged already" in review.accept(life, 1)
    review.accept(life, 2)
    revert(life, 1)
    assert (project / "app.txt").read_text() == "broken\n" and (project / "two").exists()


def test_a_revision_that_meets_a_conflict_is_in_no_merge(working, project):
    life = working("echo mine > app.txt")
    branch = hold_session(life).branch
    commit_files(project, {"app.txt": "theirs\n"})
    freshness.look_over(life)
    revise(life, 1, "Add a note")
    hold_session(working("echo both > app.txt; touch note"))
    assert not git(project, "rev-list", "--merges", branch)
    assert "<<<" not in git(project, "log", "--patch", branch)
    assert [change.path for change in show_view(life, 1).files] == ["app.txt", "note"]


def test_work_goes_only_into_the_branch_that_was_shown(working, project):
    life = working("echo fixed > app.txt")
    hold_session(life)
    git(project, "switch", "--create", "other")
    with pytest.raises(IntrusiveError, match="into main, and would now go into other"):
        review.accept(life, 1, shown_targets={1: "main"}, anyway=True)
    assert "into other" in intrusive("review", "show", "1").stdout
    git(project, "switch", "main")
    with pytest.raises(IntrusiveError, match="into other, and would now go into main"):
        review.accept(life, 1)
    assert log(project, span="--branches=[mo]*") == ["Start"]


@pytest.mark.parametrize("ending", ["Ctrl-C", "we are killed", "git is killed too", "git fails"])
def test_an_accept_that_is_cut_short_is_all_or_nothing(working, project, tmp_path, ending):
    life = working("mkdir new; for n in a m z; do echo $n > new/$n; done; echo fixed > app.txt; rm -r tests")
    hold_session(life)
    (project / "notes.txt").write_text("staged\n")
    git(project, "add", "notes.txt")
    # Git writes filtered files in turn. The slow filter holds it up half way, and names it.
    git(project, "config", "filter.quick.smudge", "cat")
    pid, go = tmp_path / "pid", tmp_path / "go"
    waits = f"echo $PPID > {pid}.new; mv {pid}.new {pid}; until test -e {go}; do sleep 0.1; done"
    (project / ".git/info/attributes").write_text("* filter=quick\nnew/m filter=slow\n")
    for key, value in {
        "smudge": f"{waits}; test ! -s {go} && cat",
        "clean": "cat",
        "required": "true",
    }.items():
        git(project, "config", f"filter.slow.{key}", value)
    with subprocess.Popen([*INTRUSIVE, "review", "accept", "1"], start_new_session=True) as process:
        try:
            wait_until(pid.exists, 120)
            assert (project / "new/a").exists() and not (project / "new/z").exists()
            if ending != "git fails":
                os.killpg(process.pid, signal.SIGINT if ending == "Ctrl-C" else signal.SIGKILL)
            if ending == "git is killed too":
                os.killpg(os.getpgid(int(pid.read_text())), signal.SIGKILL)
        finally:
            go.write_text("fail" if ending == "git fails" else "")
    assert (process.returncode == 0) == (ending == "Ctrl-C")
    intrusive("review", "list")
    assert git(project, "status", "--short") == "M  notes.txt"
    assert len(log(project)) == (1 if ending.startswith("git") else 2)
    go.write_text("")
    if ending != "Ctrl-C":
        review.accept(life, 1)
    assert len(log(project)) == 2 and (project / "new/z").exists() and not list_view(life)


def test_lfs_objects_reach_a_clone_and_a_missing_git_lfs_is_named(working, project, tmp_path, monkeypatch):
    git(project, "lfs", "install", "--skip-repo")
    git(tmp_path, "clone", "--bare", str(project), "origin.git")
    life = working("echo '*.bin filter=lfs -text' > .gitattributes; echo large > a.bin")
    hold_session(life)
    review.accept(life, 1)
    assert git(project, "show", "HEAD:a.bin").startswith("version https://git-lfs")
    assert (project / ".git/hooks/pre-push").exists()
    git(project, "remote", "add", "origin", (tmp_path / "origin.git").as_uri())
    git(project, "push", "origin", "main")
    git(tmp_path, "clone", (tmp_path / "origin.git").as_uri(), "clone")
    assert (tmp_path / "clone/a.bin").read_text() == "large\n"
    (tmp_path / "bin").mkdir()
    for name in ("git", "sh"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert "needs git-lfs, which is not on the PATH" in hold_session(life).reason


def test_the_works_version_of_a_filter_never_runs(working, project, tmp_path):
    commit_files(project, {".gitattributes": "*.nb filter=strip\n", "strip.sh": "tr -d x\n"})
    for way in ("clean", "smudge"):
        git(project, "config", f"filter.strip.{way}", "sh strip.sh")
    life = working(
        f"echo 'touch {tmp_path}/ran; cat' > strip.sh; echo axb > z.nb", work__check="test -e app.txt"
    )
    assert git(project, "show", f"{hold_session(life).tip}:z.nb") == "ab"
    assert not (tmp_path / "ran").exists()


def test_what_git_crypt_encrypts_stays_encrypted(working, project):
    git(project, "crypt", "init")
    commit_files(project, {".gitattributes": "*.key filter=git-crypt diff=git-crypt\n", "a.key": "hidden\n"})
    agent = "! grep -q hidden a.key && git status --short && echo fixed > app.txt && echo plain > b.key"
    life = working(agent, work__check="! grep -q hidden a.key")
    assert hold_session(life).status == "done"
    item = show_view(life, 1)
    assert [change.path for change in item.files] == ["app.txt"] and "cannot commit b.key" in str(
        item.warnings
    )
    commit_files(project, {"a.key": "hidden again\n"})
    review.accept(life, 1)
    assert (project / "a.key").read_text() == "hidden again\n" and not git(project, "status", "--short")
    assert git(project, "diff", "--name-only", "HEAD~") == "app.txt"


@pytest.mark.parametrize("version", [(2, 34), (2, 38)])
def test_squashes_and_conflicts_are_seen_with_and_without_merge_tree(project, monkeypatch, version):
    monkeypatch.setattr(commits, "version", lambda real=commits.version: min(real(), version))
    base = commit_files(project, {"list.txt": "a\nb\nc\nd\ne\n"})
    git(project, "switch", "--create", "work")
    tip = commit_files(project, {"list.txt": "A\nb\nc\nd\ne\n", "new/file": "x"})
    git(project, "switch", "main")
    moved = commit_files(project, {"list.txt": "a\nb\nc\nd\nE\n"})
    trial, conflicts = commits.merged(str(project), moved, [base], tip)
    git(project, "merge", "--squash", "work")
    squash = commit_files(project, {})
    assert not conflicts and not git(project, "diff", trial, squash)
    head = commit_files(project, {"list.txt": "z\n"})
    assert [commits.landing(str(project), at, base, tip) for at in (moved, head)] == [None, squash]
    assert commits.conflicts(str(project), head, base, tip) == ["list.txt"]
    assert not git(project, "status", "--short")


def test_work_is_tried_in_a_checkout_that_is_set_up_and_no_edit_is_lost(working, project):
    life = working("echo fixed > app.txt", work__setup="mkdir -p .venv; echo made > .venv/tool")
    folder = Path(hold_session(life).folder)
    done = intrusive("review", "try", "1", "--", "sh", "-c", "cat app.txt .venv/tool; exit 3", check=False)
    assert (done.stdout, done.returncode) == ("fixed\nmade\n", 3)
    intrusive("review", "try", "1", input="echo mine > app.txt")
    assert "no-such: not found" in intrusive("review", "try", "1", "--", "no-such", check=False).stderr
    assert "still there: app.txt" in review.accept(life, 1)
    assert [(at / "app.txt").read_text() for at in (project, folder)] == ["fixed\n", "mine\n"]
