"""How many of real projects' scripts and targets the guard flags, and how long it takes over each.

Usage: python -m benchmarks.guard_scripts PROJECT [PROJECT ...]

Each project is a git repository. Its commands are its shell scripts, its Python and Node programs, its package and
console scripts, and its make and just targets. Nothing is ever run. Each is timed on a second call, as in the resident.
"""

import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from safety import Guard
from tests.support.projects import git

_TOOL_FOLDERS = {"scripts", "script", "bin", "tools", "utils"}


def commands_in(project: Path, name: str) -> Iterator[str]:
    path, folder = project / name, shlex.quote(os.path.dirname(name) or ".")
    text = path.read_text(errors="replace") if path.is_file() else ""
    first_line, is_tool = text.partition("\n")[0], not _TOOL_FOLDERS.isdisjoint(Path(name).parts[:-1])
    if path.name in ("Makefile", "makefile", "GNUmakefile"):
        targets = re.findall(r"(?m)^([A-Za-z][\w ./-]*):(?!=)", text)
        for target in sorted({word for line in targets for word in line.split() if "." not in word}):
            yield f"make -C {folder} {target}"
    elif path.name.lower() == "justfile":
        for recipe in re.findall(r"(?m)^@?([a-z][\w-]*)[^:\n]*:(?!=)", text):
            yield f"cd {folder} && just {recipe}"
    elif path.name in ("mise.toml", ".mise.toml"):
        for task in tomllib.loads(text).get("tasks", ()):
            yield f"mise -C {folder} run {shlex.quote(task)}"
    elif path.name == "package.json" and '"scripts"' in text:
        for script in json.loads(text).get("scripts", ()):
            yield f"npm --prefix {folder} run {shlex.quote(script)}"
    elif name == "pyproject.toml":
        for table in re.findall(r"(?m)^\[project\.scripts\]((?:\n(?!\[).*)*)", text):
            yield from re.findall(r"(?m)^([\w-]+) *=", table)
    elif path.suffix == ".sh" or re.match(r"#!.*\b(?:ba)?sh\b", first_line):
        yield f"bash {shlex.quote(name)}"
    elif (path.suffix == ".py" and (is_tool or "__main__" in text)) or re.match(r"#!.*python", first_line):
        yield f"python {shlex.quote(name)}"
    elif (path.suffix in (".js", ".mjs", ".cjs") and is_tool) or re.match(r"#!.*node", first_line):
        yield f"node {shlex.quote(name)}"


def judge_project(project: Path, guard: Guard, milliseconds: list[float]) -> tuple[int, int]:
    """How many commands are flagged, and how many there are."""
    names = git(project, "ls-files", "-z").strip("\0").split("\0")
    commands, flagged = [command for name in names for command in commands_in(project, name)], 0
    for command in commands:
        with patch("subprocess.run", wraps=subprocess.run) as spawned:
            verdict = guard.check_command(command, project)
        if not spawned.called:
            started = time.thread_time()
            guard.check_command(command, project)
            milliseconds.append(1000 * (time.thread_time() - started))
        if verdict.verdict != "pass":
            flagged += 1
            print(f"  {verdict.rule:20} {command}: {verdict.reason.split(': ', 1)[-1]!r:.200}")
    print(f"{project.name}: {flagged} of {len(commands)}")
    return flagged, len(commands)


def main() -> None:
    milliseconds: list[float] = []
    with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, HOME=scratch):
        guard = Guard(Path(scratch, "home"))
        counts = [judge_project(Path(folder).resolve(), guard, milliseconds) for folder in sys.argv[1:]]
    flagged, total = map(sum, zip(*counts, strict=True))
    percentiles = statistics.quantiles(milliseconds, n=100)
    print(f"{flagged} of {total} flagged ({flagged / total:.2%})")
    print(
        f"CPU time: median {percentiles[49]:.2f} ms, 90th percentile {percentiles[89]:.1f} ms, "
        f"most {max(milliseconds):.0f} ms, over the {len(milliseconds)} that did not ask git"
    )


if __name__ == "__main__":
    main()
