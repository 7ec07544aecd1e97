"""One piece is one commit, made as the user makes theirs."""

import subprocess
from pathlib import Path

import pytest

from mind.session.sequence import hold_session
from mind.work.clean_commits import HookError, commit_as_user, message_of
from storage.tables.work import WORK
from tests.support.projects import git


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


def test_a_commit_is_the_users_own(working, project, signer):
    hook(project / ".git/hooks", "commit-msg", 'echo "Change-Id: $(git branch --show-current)" >> "$1"')
    hook(project / ".git/hooks", "pre-commit", "! git diff --cached | grep TODO")
    life = working("echo fixed > app.txt; echo \"Fixed $PWD/app.txt.\"; echo 'Title: Mend it'")
    hold_session(life)
    hold_session(working("echo TODO > app.txt"))
    with life.database.lease() as db:
        good, bad = WORK.get(db, 1), WORK.get(db, 2)
    made = commit_as_user(life, good, good.base, good.tip, message_of(life, good), "topic")
    assert git(project, "log", "-1", "--format=%G? %an %cn %P%n%B", made.id).splitlines() == [
        f"G Test Test {good.base}",
        *("Mend it", "", "Fixed app.txt.", ""),
        f"Co-authored-by: {life.config.agent.name} (Intrusive Thoughts) <agent@intrusive-thoughts.invalid>",
        *("Signed-off-by: Test <test@example.com>", "Change-Id: topic"),
    ]
    with pytest.raises(HookError, match=r"(?s)refuse.*\+TODO"):
        commit_as_user(life, bad, bad.base, bad.tip, "Bad", "topic")
