"""Follows the tasks that make, just, mise and Task would run."""

import os
import re
from collections.abc import Sequence
from functools import partial
from itertools import dropwhile, groupby
from typing import TYPE_CHECKING

from safety.disk.scripts import files_matching, folders_upwards
from safety.effects.scripts.files import language_of, start_file
from safety.effects.shell.script_frames import nearest, reading, run_step, text_at
from safety.parse.marks import UNKNOWN, passed_on
from safety.parse.options import Options
from safety.parse.tasks import TaskFile

if TYPE_CHECKING:
    from safety.effects.shell.interpreter import Shell

_MAKE_OPTIONS = "-C= -f= -I= -o= -W= --directory= --file= --makefile= --include-dir= --just-print --dry-run"
_JUST_OPTIONS = "-f= --justfile= -d= --working-directory= --shell= --dotenv-path= -E= --color="
_MISE_OPTIONS = "-C= --cd= -E= --env= -j= --jobs= -o= --output= -s= --shell= -t= --tool="
_MAKE_RUNS_NOTHING = "-n --just-print --recon -q --question -t --touch -v --version -h"
_JUST_RUNS_NOTHING = (
    "-n -l --list --summary -s --show --dump --evaluate --variables --fmt --init -e --edit -V -h"
)
_TASK_OPTIONS = "-t= --taskfile= -d= --dir= -o= --output= -C= --concurrency="
_TASK_RUNS_NOTHING = "-n --dry -l --list -a --list-all --summary --status -i --init --version -h"
_TASKFILES = ("Taskfile.yml", "taskfile.yml", "Taskfile.yaml", "taskfile.yaml", "Taskfile.dist.yml")
_MISE_FILES = ("mise.toml", ".mise.toml", "mise/config.toml", ".config/mise.toml", ".config/mise/config.toml")
_MISE_OWN_VERBS = (
    "install i use u ls list upgrade up trust env settings config doctor version which where tasks"
)
# Most of a build. Such a command only talks or compiles, and is not worth parsing.
_ONLY_BUILDS = r"(?:(?:echo|printf|g?cc|[cg]\+\+|clang(?:\+\+)?|ar|ranlib) [^;&|<>`$\n]*)?"
_ASSIGNED = r"(?s)([\w.-]+):?=(.*)"


def run_make(shell: "Shell", args: list[str]) -> str:
    from safety.parse.makefile import Makefile

    options, inner = Options(args, _MAKE_OPTIONS), shell.fork()
    if options.only_looks or options.has(*_MAKE_RUNS_NOTHING.split()):
        return UNKNOWN
    for folder in options.values("-C", "--directory"):
        inner.cwd, inner.cwd_if_cd_failed = inner.path(folder).rstrip("/") or "/", None
    paths = [*map(inner.path, options.values("-f", "--file", "--makefile"))]
    usual = map(inner.path, ("GNUmakefile", "makefile", "Makefile"))
    paths = paths or [path for path in usual if text_at(inner, path)][:1]
    inner.make_overrides = {**inner.make_overrides, **_assignments(options.operands)}
    # A number is what -j or -l was given.
    goals = [word for word in options.operands if word and "=" not in word and not word.isdigit()]
    for path in paths[:1]:
        with reading(inner, path):
            file = Makefile(
                paths, inner.cwd, partial(_load, inner), _environment(inner), inner.make_overrides
            )
            return _run_tasks(inner, file, goals)
    return UNKNOWN


def run_just(shell: "Shell", args: list[str]) -> str:
    from safety.parse.justfile import Justfile

    while "--set" in args[:-2]:
        at = args.index("--set")
        args = [*args[:at], "=".join(args[at + 1 : at + 3]), *args[at + 3 :]]
    options = Options(args, _JUST_OPTIONS, stop_at_operand=True)
    given = options.value("-f", "--justfile")
    path = shell.path(given) if given else nearest(shell, shell.cwd, "justfile", "Justfile", ".justfile")[0]
    if path and not (options.only_looks or options.has(*_JUST_RUNS_NOTHING.split())):
        words = [*dropwhile(lambda word: re.fullmatch(_ASSIGNED, word), options.operands)]
        overrides = _assignments(options.operands[: len(options.operands) - len(words)])
        with reading(shell, path):
            return _run_tasks(
                shell, Justfile(path, partial(_load, shell), _environment(shell), overrides), words
            )
    return UNKNOWN


def run_mise(shell: "Shell", args: list[str]) -> str:
    outer = Options(args, _MISE_OPTIONS, stop_at_operand=True)
    words = (
        outer.operands[2:] if outer.begins("tasks", "run") else outer.operands[outer.verb in ("run", "r") :]
    )
    options = Options(words, _MISE_OPTIONS, stop_at_operand=True)
    if words == outer.operands and outer.verb in ("", *_MISE_OWN_VERBS.split()):
        return UNKNOWN
    if options.only_looks or options.has("-n", "-h"):
        return UNKNOWN
    start = shell.path(options.value("-C", "--cd") or outer.value("-C", "--cd") or ".").rstrip("/")
    for folder in folders_upwards(start):
        found = [entry for name in _MISE_FILES for entry in _load(shell, f"{folder}/{name}")]
        if found or os.path.exists(f"{folder}/.git"):
            from safety.parse.mise import MiseFile

            path, text = found[0] if found else (folder, "")
            with reading(shell, path):
                file = MiseFile(path, text, folder, partial(_load, shell))
                groups = groupby(
                    (word for word in options.operands if word != "--"), lambda word: word == ":::"
                )
                runs = [[*run] for is_separator, run in groups if not is_separator]
                return "".join([_run_tasks(shell, file, run) for run in runs or [[]]])
    return UNKNOWN


def run_task(shell: "Shell", args: list[str]) -> str:
    options = Options(args, _TASK_OPTIONS)
    given, start = (
        options.value("-t", "--taskfile"),
        shell.path(options.value("-d", "--dir") or ".").rstrip("/"),
    )
    path = shell.path(given) if given else nearest(shell, start, *_TASKFILES)[0]
    if not path or options.only_looks or options.has(*_TASK_RUNS_NOTHING.split()):
        return UNKNOWN
    from safety.parse.taskfile import Taskfile

    words = options.operands[: options.operands_before_dashes]
    with reading(shell, path):
        file = Taskfile(path, text_at(shell, path), _assignments(words), options.operands[len(words) :])
        return _run_tasks(shell, file, [word for word in words if "=" not in word])


def _load(shell: "Shell", pattern: str) -> list[tuple[str, str]]:
    return [(path, text) for path in files_matching([pattern]) if (text := text_at(shell, path))]


def _assignments(words: list[str]) -> dict[str, str]:
    return {found[1]: found[2] for word in words if (found := re.fullmatch(_ASSIGNED, word))}


def _environment(shell: "Shell") -> dict[str, str]:
    return {name: shell.variable(name) for name in ("HOME", "TMPDIR", "USER")} | shell.environment()


def _run_tasks(shell: "Shell", file: TaskFile, words: list[str]) -> str:
    """Returns what they would print."""
    done: set[tuple[str, ...]] = set()
    output: list[str] = []

    def run(name: str, args: Sequence[str]) -> int:
        """Returns how many of the arguments the task took."""
        shell.trace.spend(0, 1_000)
        if (name, *args) in done or not (task := file.task(name, args)):
            return 0
        done.add((name, *args))
        for needed in filter(None, task.needs):
            run(needed[0], needed[1:])
        inner = shell.fork()
        inner.export(task.environment)
        if task.folder:
            inner.cwd, inner.cwd_if_cd_failed = os.path.normpath(task.folder), None
        for line, command in task.commands:
            if command.startswith("#!") and (language := language_of(command)):
                padded = "\n" * (line - 1) + command  # So that its lines keep their numbers.
                output.append(
                    start_file(inner, language, task.path, padded, [task.path, *args[: task.takes]])
                )
            elif not re.fullmatch(_ONLY_BUILDS, command):
                output.append(run_step(inner, task.path, line, command))
        return task.takes

    words = words or [file.default]
    while words:
        words = words[1 + run(words[0].removeprefix("./"), words[1:]) :]
    return passed_on("".join(output))
