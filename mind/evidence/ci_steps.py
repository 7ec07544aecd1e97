"""Finds the commands in a project's workflows, and follows each through the scripts and tasks that it calls."""

import ast
import configparser
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from mind.evidence.signs import Signs

# Past these, a task is not followed.
_MAX_DEPTH = 8
_MAX_CALLS = 2000
# Among tox's environments: calls of those that it runs when none is named.
_BY_DEFAULT = "(default)"
_COMMAND = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|(?!&&)[^;\n])+|&&""")
# What a damaged file raises, when it is read as if it had the usual shape.
_DAMAGE = (
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
    SyntaxError,
    RecursionError,
    configparser.Error,
)


class Step(NamedTuple):
    # Without variables and launchers, such as `uv run`.
    command: str
    # For a call: a runner from `calls` in the table, the task's name, and what that runs.
    runner: str = ""
    task: str = ""
    parts: Sequence["Step"] = ()

    def leaves(self) -> list["Step"]:
        return [leaf for part in self.parts for leaf in part.leaves()] or [self]


class Steps:
    def __init__(self, signs: Signs) -> None:
        self._signs, self._table, self._calls = signs, signs.table, 0
        # The shell lines of each task, by its runner and name.
        self.tasks: dict[str, dict[str, str]] = {}
        for runner, read in _READERS.items():
            self.tasks[runner] = {}
            with suppress(*_DAMAGE):
                self.tasks[runner] = dict(read(signs))

    def has(self, pattern: str, text: object) -> bool:
        return bool(re.search(self._table.patterns[pattern], str(text)))

    def in_workflows(self) -> list[Step]:
        lines: list[str] = []
        for path in self._signs.paths(r"\.github/workflows/[^/]+\.ya?ml"):
            with suppress(*_DAMAGE):
                lines += list(self._workflow(path))
        return [step for line in dict.fromkeys(lines) for step in self.of(line)]

    def _workflow(self, path: str) -> Iterator[str]:
        workflow = self._signs.value(path)
        # YAML reads the key `on` as true.
        events = workflow.get(True) or workflow["on"]
        if not self.has("events", events):
            return
        for name, job in workflow["jobs"].items():
            if (
                self.has("other_job", f"{path.rpartition('/')[2]} {name}")
                or job.get("continue-on-error") is True
            ):
                continue
            defaults = job.get("defaults", workflow.get("defaults", {})).get("run", {})
            for step in job.get("steps", [job]):
                action = step.get("uses", "").partition("@")[0]
                line = step.get("run") or self._table.actions.get(action, action)
                folder = (defaults | step).get("working-directory", ".") if "run" in step else "."
                if step.get("continue-on-error") is not True and not action.startswith(
                    "./.github/workflows/"
                ):
                    yield re.sub(r"(?s)\$\{\{.*?(?:\}\}|\Z)", "$X", f"cd {folder}\n{line}")

    def of(self, lines: str, depth: int = 0) -> list[Step]:
        """What follows a `cd` keeps it as a prefix, so it is taken for no tool or task of the project's folder."""
        steps, prefix = [], ""
        for text in _COMMAND.findall(re.sub(r"(?m)(?:^|\s)#.*", "", re.sub(r" *\\\n\s*", " ", lines))):
            command = re.sub(self._table.patterns["launchers"], "", text.strip())
            if command.startswith("cd "):
                prefix = "" if command[3:] in (".", "./", "..", "-") else f"{command} && "
            elif not self.has("idle", command):
                steps.append(Step(prefix + command) if prefix else self._followed(command, text, depth))
        return steps

    def _followed(self, command: str, as_written: str, depth: int) -> Step:
        for runner, pattern in self._table.calls:
            if depth > _MAX_DEPTH or self._calls > _MAX_CALLS or not (call := re.match(pattern, command)):
                continue
            self._calls += 1
            tasks, named = self.tasks[runner], call.groupdict("")
            if runner == "pre-commit":
                skipped = ",".join(re.findall(r"\bSKIP=(\S+)", as_written)).split(",")
                names = [name for name in tasks if name not in skipped and named["task"] in ("", name)]
                hooks = [Step(name, "hook", name, self.of(tasks[name], depth + 1)) for name in names]
                return Step("pre-commit run", runner, "", hooks)
            wanted = re.findall(r"""[^\s,'"]+""", re.sub(r"/\^?(.*?)\.\*\$?/", r"\1*", named["task"]))
            names = [name for each in wanted for name in tasks if fnmatchcase(name, each)]
            if runner == "tox" and not names and self.has("tox_tests", named["task"]) and "" in tasks:
                listed = tasks[""] if named["task"] else f"{tasks['']}\n{tasks.get(_BY_DEFAULT, '')}"
                return Step(command, parts=self.of(listed, depth + 1))
            rest = named.get("rest", "")
            steps = [
                Step(f"{runner} {name}", runner, name, self.of(tasks[name] + rest, depth + 1))
                for name in names
            ]
            if len(steps) == 1 and not rest:
                return steps[0]._replace(command=command)
            # A task's own line would lack the arguments, so only its parts can be proposed.
            if parts := [part for step in steps for part in (step.parts if rest else [step])]:
                return Step(command, parts=parts)
        return Step(re.sub(self._table.patterns["js_launchers"], "", command))


def _scripts(signs: Signs) -> Iterator[tuple[str, str]]:
    scripts = signs.value("package.json", "scripts")
    for name, line in scripts.items():
        yield name, "\n".join([scripts.get(f"pre{name}", ""), scripts.get(f"post{name}", ""), line])


def _targets(signs: Signs) -> Iterator[tuple[str, str]]:
    text = signs.text(signs.paths("GNUmakefile|[Mm]akefile")[0]).replace("$(MAKE)", "make")
    rules = re.findall(r"(?m)^([\w.-]+) *:(?!:?=)([^#\n]*).*((?:\n\t.*|\n(?=\n))*)", text)
    names = {name for name, _, _ in rules}
    for name, before, recipe in rules:
        calls = "".join(f"make {other}\n" for other in before.split() if other in names)
        yield name, calls + re.sub(r"\n\t[@+]*", "\n", recipe)


def _tox_environments(signs: Signs) -> Iterator[tuple[str, str]]:
    """The one with no name is what the others, such as py312, fall back on."""
    ini = configparser.ConfigParser(interpolation=None, strict=False)
    ini.read_string(signs.text("tox.ini"))
    for section in ini.sections():
        if section.partition(":")[0] == "testenv" and (lines := ini[section].get("commands")):
            # A line that starts with a condition is for some environments only.
            yield section.partition(":")[2], re.sub(r"(?m)^[\w,{}-]+: .*", "", lines)
    toml = signs.value("tox.toml") or signs.value("pyproject.toml", "tool.tox") or {}
    listed = [ini.get("tox", key, fallback="") + str(toml.get(key, "")) for key in ("envlist", "env_list")]
    yield (
        _BY_DEFAULT,
        "\n".join(f"tox -e {name}" for name in re.findall(r"(?<![\w{}-])[a-z][\w-]*", " ".join(listed))),
    )
    for name, table in ({"": toml.get("env_run_base", {})} | toml.get("env", {})).items():
        if commands := table.get("commands"):
            yield (
                name,
                "\n".join(" ".join(w if isinstance(w, str) else "$X" for w in words) for words in commands),
            )


def _nox_sessions(signs: Signs) -> Iterator[tuple[str, str]]:
    def word(node: ast.expr) -> str:
        return str(node.value) if isinstance(node, ast.Constant) else "$X"

    for function in ast.parse(signs.text("noxfile.py")).body:
        if isinstance(function, ast.FunctionDef) and function.decorator_list:
            calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
            runs = [call.args for call in calls if ast.unparse(call.func) == "session.run"]
            named = re.search(
                r"session\(.*\bname='(.+?)'", "\n".join(map(ast.unparse, function.decorator_list))
            )
            yield named[1] if named else function.name, "\n".join(" ".join(map(word, run)) for run in runs)


def _hooks(signs: Signs) -> Iterator[tuple[str, str]]:
    """Only a hook that pre-commit does not install has a line: its program must be there already."""
    for repo in signs.value(".pre-commit-config.yaml", "repos"):
        for hook in repo["hooks"]:
            if {"commit", "pre-commit"} & {*hook.get("stages", ["commit"])}:
                is_installed = not re.match("system|script|unsupported|docker", hook.get("language", ""))
                yield str(hook["id"]), "" if is_installed else str(hook["entry"])


_READERS = {
    "script": _scripts,
    "make": _targets,
    "tox": _tox_environments,
    "nox": _nox_sessions,
    "pre-commit": _hooks,
}
