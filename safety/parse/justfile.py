"""Reads a justfile's recipes, and those of its variables that are plain text and paths."""

import os
import re
import textwrap
from collections.abc import Mapping, Sequence

from safety.parse.tasks import COMPUTED, Load, Task, logical_lines

_TERM = r"""'[^']*'|"[^"]*"|`[^`]*`|[\w-]+(?:\([^()]*\))?"""
_PARAMETER = rf"([$+*]*)([\w-]+)(?:=({_TERM}|\([^()]*\)))?"
_HEADING = r"""@?([\w-]+)((?:[^:'"]|'[^']*'|"[^"]*")*+):(?!=)([^#]*)"""
_MOST_FILES, _LONGEST_VALUE = 30, 10_000


class Justfile:
    def __init__(
        self, path: str, load: Load, environment: Mapping[str, str], overrides: Mapping[str, str]
    ) -> None:
        self.default = ""
        self._folder, self._load, self._environment = os.path.dirname(path), load, environment
        self._overrides, self._variables = overrides, dict(overrides)
        self._exported: set[str] = set()
        self._aliases: dict[str, str] = {}
        # Each recipe's file, heading and body.
        self._recipes: dict[str, tuple[str, re.Match[str], list[tuple[int, str]]]] = {}
        self._files: set[str] = set()
        self._read(path)

    def task(self, name: str, args: Sequence[str]) -> Task | None:
        if not (recipe := self._recipes.get(self._aliases.get(name, name))):
            return None
        path, heading, body = recipe
        values, exported, takes = dict(self._variables), set(self._exported), 0
        for signs, parameter, default in re.findall(_PARAMETER, heading[2]):
            given = args[takes:] if signs.strip("$") else args[takes : takes + 1]
            values[parameter] = " ".join(given) if given else self._value(default, values)
            exported.update([parameter] if "$" in signs else [])
            takes += len(given)
        steps = (re.findall(_TERM, step) for step in re.findall(r"\([^()]*\)|[\w-]+", heading[3]))
        needs = [[step[0], *(self._value(term, values) for term in step[1:])] for step in steps if step]
        lines = [
            (number, re.sub(r"\{\{([^{}]{1,500})\}\}", lambda slot: self._value(slot[1], values), line))
            for number, line in body
        ]
        if lines and lines[0][1].lstrip().startswith("#!"):
            commands = [(lines[0][0], textwrap.dedent("\n".join(line for _, line in lines)))]
        else:
            commands = [(number, line.lstrip("@- \t")) for number, line in lines]
        return Task(path, commands, needs, takes, self._folder, {name: values[name] for name in exported})

    def _read(self, path: str) -> None:
        if path in self._files or len(self._files) >= _MOST_FILES:
            return
        self._files.add(path)
        body: list[tuple[int, str]] = []
        for number, line in logical_lines("".join(text for _, text in self._load(path))):
            if line[:1] in (" ", "\t"):
                body.append((number, line))
            elif found := re.match(r"""import\?? +["']([^"']+)""", line):
                self._read(os.path.normpath(os.path.join(os.path.dirname(path), found[1])))
            elif found := re.match(r"alias +([\w-]+) *:= *([\w-]+)", line):
                self._aliases[found[1]] = found[2]
            elif found := re.match(r"(export +)?([\w-]+) *:=(.*)", line):
                self._variables[found[2]] = self._overrides.get(found[2]) or self._value(
                    found[3], self._variables
                )
                self._exported.update([found[2]] if found[1] else [])
            elif found := re.match(_HEADING, line):
                body = []
                self._recipes.setdefault(found[1], (path, found, body))
                self.default = self.default or found[1]

    def _value(self, expression: str, values: Mapping[str, str]) -> str:
        if expression.lstrip().startswith("if "):
            return COMPUTED
        terms = re.findall(f"{_TERM}|/|#.*", expression[:_LONGEST_VALUE])
        return "".join(self._term(term, values) for term in terms if term[0] != "#")[:_LONGEST_VALUE]

    def _term(self, term: str, values: Mapping[str, str]) -> str:
        if term[0] in "'\"`/":
            return f"$({term[1:-1]})" if term[0] == "`" else term if term == "/" else term[1:-1]
        if term.startswith("env") and (given := re.findall(r"""["']([^"']*)["']""", term)):
            return self._environment.get(given[0], given[1] if given[1:] else f"${given[0]}")
        if term.startswith(("justfile_dir", "source_dir", "home_dir")) and "(" in term:
            return "$HOME" if term.startswith("home") else self._folder
        return values.get(term, COMPUTED)
