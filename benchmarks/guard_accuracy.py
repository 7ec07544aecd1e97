"""What the guard flags in a stream of real agent commands, and how long the library takes over each.

Usage: python -m benchmarks.guard_accuracy COMMANDS.jsonl [MORE.jsonl ...]

Rows are {command, cwd?}. Each checkout in the rows becomes one scratch project on a feature branch, set up to be hard
on the guard: every file that a command deletes is there and untracked, every file that git is asked to restore has
uncommitted edits, a branch that is renamed is pushed and unmerged, and there is no session baseline to say that the
agent made them. Nothing is ever run.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from safety import Guard
from safety.effects import Delete, Run
from safety.effects.shell.interpreter import Shell
from safety.guard import agent_environment
from safety.parse.marks import FOUND, UNKNOWN
from tests.support.projects import git, make_repository, write_files

Row = tuple[str, str]


def mapped_rows(path: str, project: Path) -> list[Row]:
    rows = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines() if line.strip()]
    folders = {row["cwd"] for row in rows if "cwd" in row}
    checkouts = [folder for folder in folders if not any(folder.startswith(f"{other}/") for other in folders)]

    def moved(text: str) -> str:
        for checkout in sorted(
            (c for c in checkouts if c.count("/") > 2 and "/tmp/" not in c), key=len, reverse=True
        ):
            text = text.replace(checkout, str(project))
        return text

    return [(moved(row["command"]), moved(row.get("cwd", str(project)))) for row in rows]


def build_project(rows: list[Row], project: Path) -> None:
    deleted, restored, renamed = set(), {"README.md"}, set()
    for command, cwd in rows:
        shell = Shell(cwd, agent_environment(os.environ))
        shell.run_script(command)
        for effect in shell.trace.effects:
            if (
                isinstance(effect, Delete)
                and effect.path.startswith(f"{project}/")
                and UNKNOWN not in effect.path
            ):
                name = effect.path.replace(FOUND, "").replace("*", "x").rstrip("/")
                deleted.add(f"{name}/file" if effect.recursive and "." not in Path(name).name[1:] else name)
            elif isinstance(effect, Run) and effect.args[:2] == ["branch", "-m"] and effect.args[3:]:
                renamed.add(effect.args[2])
            elif (
                isinstance(effect, Run)
                and effect.program == "git"
                and {"checkout", "restore"} & set(effect.args)
            ):
                paths = (os.path.join(effect.origin.cwd, word) for word in effect.args if Path(word).suffix)
                restored |= {path for path in paths if path.startswith(f"{project}/")}
    make_repository(project, dict.fromkeys(restored, "committed\n"))
    git(project, "update-ref", "refs/remotes/origin/main", "HEAD")
    for branch in renamed:
        git(project, "branch", branch, git(project, "commit-tree", "-p", "HEAD", "-m", branch, "HEAD^{tree}"))
        git(project, "update-ref", f"refs/remotes/origin/{branch}", branch)
    git(project, "switch", "--create", "feature")
    write_files(project, dict.fromkeys(restored, "edited\n"))
    for name in sorted(deleted, key=len, reverse=True):
        if not os.path.exists(name) and "/.git/" not in name:
            write_files(project, {name: "untracked\n"})
    for _, cwd in rows:
        if cwd.startswith(str(project)):
            os.makedirs(cwd, exist_ok=True)


def judge_all(rows: list[Row], guard: Guard) -> None:
    milliseconds, flagged = [], 0
    with patch("subprocess.run", wraps=subprocess.run) as spawned:
        for command, cwd in rows:
            spawned.reset_mock()
            started = time.perf_counter()
            verdict = guard.check_command(command, cwd)
            if not spawned.called:
                milliseconds.append(1000 * (time.perf_counter() - started))
            if verdict.verdict != "pass":
                flagged += 1
                print(f"  {verdict.verdict:5} {verdict.rule:22} {command[:150]!r}")
    median, p99 = statistics.median(milliseconds), statistics.quantiles(milliseconds, n=100)[98]
    print(f"{flagged} of {len(rows)} flagged ({flagged / len(rows):.2%})")
    print(
        f"median {median:.2f} ms, 99th percentile {p99:.2f} ms, over the {len(milliseconds)} that did not ask git"
    )


def main() -> None:
    for path in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, HOME=scratch):
            project = Path(scratch, "work", "project").resolve()
            rows = mapped_rows(path, project)
            build_project(rows, project)
            print(Path(path).name)
            judge_all(rows, Guard(Path(scratch, "home")))


if __name__ == "__main__":
    main()
