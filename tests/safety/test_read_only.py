"""A step whose mandate is read-only. Every command is only text that the guard judges."""

import time
from pathlib import Path

import pytest

from safety.effects.calls import ToolCall
from safety.guard import agent_environment, judge
from safety.policy import Policy
from storage.guard import mandates
from tests.support.homes import configure
from tests.support.projects import git

CHANGE, UNKNOWN = "session.read-only", "session.read-only-unknown"
CASES = {
    None: [
        *("cat src/app.py | head -20", "grep -rn TODO . | sort | uniq -c", "rg -n 'a|b' src 2>/dev/null"),
        *(
            "git diff main...HEAD --stat",
            "git log --oneline -5",
            "git status && git branch",
            "git stash list",
        ),
        *(
            "sed -n '1,40p' src/app.py",
            "nl -ba src/app.py | sed -n '/def /,+5p;$p'",
            "sed 's/a/b/g' README.md",
        ),
        *(
            "find . -name '*.py' | xargs wc -l",
            "bash -lc 'cd src && ls -la'",
            "awk -F: '{print $1}' README.md",
        ),
        *(
            "git diff > /tmp/changes.diff",
            "mkdir -p /tmp/notes",
            "rm -rf src/__pycache__",
            "git --no-pager show",
        ),
        ("Read", {"file_path": "src/app.py"}),
        ("Glob", {"pattern": "*"}),
        ("write_file", {"file_path": "/tmp/notes.md", "content": "x"}),
    ],
    CHANGE: [
        *("echo x > new.txt", "echo x >> src/app.py", "touch a", "mkdir b", "rm src/app.py", "cat a | tee b"),
        *(
            "find . -name '*.py' -delete",
            "bash -c 'touch a'",
            "ls | xargs rm",
            'echo x > "$TARGET"',
            "touch ~/a",
            "sed -i s/a/b/ src/app.py",
            "mv src /tmp/src",
        ),
        *("git add -A", "git commit -m x", "git checkout -- .", "git stash", "git branch other", "git fetch"),
        *(
            "git branch help",
            "git config user.name x",
            "git push",
            "echo $(git reset --hard)",
            "touch /tmp/../etc/a",
        ),
        ("Write", {"file_path": "new.txt", "content": "x"}),
        ("replace", {"file_path": "src/app.py", "old_string": "a", "new_string": "b"}),
        ("apply_patch", {"command": "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch"}),
    ],
    UNKNOWN: [
        *(
            "make",
            "pytest",
            "python fix.py",
            "ruff format .",
            "./cat a",
            "sh fix.sh",
            "$TOOL",
            'bash -c "$LINE"',
        ),
        *(
            "sed -n 'w copy' README.md",
            "sort -o a a",
            "uniq a b",
            "find . -fprint a",
        ),
        *(
            "awk '{print > \"a\"}' README.md",
            "git diff --output=a",
            "git -c core.pager=./x log",
            "git clone . b",
        ),
        *(
            "find . -exec black {} +",
            "timeout 5 make",
            "PATH=. cat a",
            "export PATH=.; cat a",
        ),
        ("mcp__files__tidy", {}),
        ("tool_call", {"id": "files__tidy", "args": {}}),
    ],
}


@pytest.fixture
def verdict_on(home, own_project):
    folder = Path(home.folder("work"), "1-chore")
    git(own_project, "worktree", "add", "-b", "intrusive/1", str(folder))
    mandate = mandates.Mandate(1, str(folder), "intrusive/1", [str(own_project)], {}, time.time() + 600, True)
    mandates.issue(home, mandate)

    def verdict(case):
        tool, arguments = ("Bash", {"command": case}) if isinstance(case, str) else case
        return judge(
            ToolCall(tool, arguments, str(folder), agent_environment({})), home, Policy(home), "1"
        ).verdict

    return verdict


@pytest.mark.parametrize("rule", CASES)
def test_reads_pass_and_whatever_may_change_something_is_blocked(verdict_on, rule):
    verdicts = [(case, verdict_on(case)) for case in CASES[rule]]
    assert [(case, verdict.rule) for case, verdict in verdicts if verdict.rule != rule] == []
    assert all(verdict.enforced == bool(rule) for _, verdict in verdicts)


def test_a_link_in_a_temp_folder_is_no_way_into_the_work(home, verdict_on, tmp_path):
    (tmp_path / "link").symlink_to(home.path("work", "1-chore", "README.md"))
    assert verdict_on(f"echo x > {tmp_path}/link").rule == CHANGE


def test_a_call_that_cannot_be_read_is_blocked_and_not_put_to_the_human(verdict_on):
    verdict = verdict_on("echo " + "$(echo " * 500 + ")" * 500)
    assert (verdict.verdict, verdict.rule) == ("block", "guard.unreadable")


def test_no_setting_or_exception_lifts_it(home, verdict_on):
    configure(home, guard__enforce_unattended=False, guard__aegis_enabled=False)
    Path(home.guard_rules).write_text('disable = ["session.*"]')
    assert verdict_on("touch a").enforced
