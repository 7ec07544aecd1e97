"""Reads a Makefile's targets and plain variables. Most of make's functions are not evaluated."""

import os
import re
from collections.abc import Mapping, Sequence

from safety.parse.errors import LimitError
from safety.parse.tasks import COMPUTED, Load, Task, logical_lines

_BUILT_IN = {"RM": "rm -f", "MAKE": "make", "CC": "cc", "CXX": "c++", "AR": "ar", "SHELL": "/bin/sh"}
_ASSIGNMENT = r"(?:(?:export|override)\s+)*([\w.-]+)\s*([:+?!]{0,3})=\s*(.*)"
# A reference with no other inside it.
_REFERENCE = r"\$(?:\(((?:[^$()]|\([^$()]*\))*+)\)|\{([^${}]*+)\}|([\w@<^*?]))"
# Stands for a dollar that is the shell's, while make's own are expanded.
_DOLLAR = "\0"
_MOST_FILES, _DEEPEST, _MAX_WORK = 30, 20, 3_000_000


class Makefile:
    """`overrides` come from the command line, and win over what the files assign."""

    def __init__(
        self,
        paths: list[str],
        folder: str,
        load: Load,
        environment: Mapping[str, str],
        overrides: Mapping[str, str],
    ) -> None:
        self.default = ""
        self._folder, self._load, self._overrides = folder, load, overrides
        self._variables = _BUILT_IN | {"CURDIR": folder, "PWD": folder} | dict(environment)
        self._exported = set(overrides)
        # What a variable that nothing sets expands to.
        self._unset = ""
        self._needs: dict[str, list[str]] = {}
        self._recipes: dict[str, tuple[str, list[tuple[int, str]]]] = {}
        self._files: set[str] = set()
        self._work = 0
        for path in paths:
            self._include(path)
        self.default = self._variables.get(".DEFAULT_GOAL", self.default)

    def task(self, name: str, args: Sequence[str]) -> Task | None:
        target, stem = name, ""
        for pattern in (pattern for pattern in self._recipes if "%" in pattern and name not in self._recipes):
            if found := re.fullmatch(re.escape(pattern).replace("%", "(.+)", 1), name):
                target, stem = pattern, found[1]
        if target not in self._needs:
            return None
        needs = [word.replace("%", stem) for word in self._needs[target]]
        path, recipe = self._recipes.get(target, ("", []))
        # A file that is there is taken to be up to date.
        if os.path.isfile(os.path.join(self._folder, name)) and name not in self._needs.get(".PHONY", ()):
            recipe = []
        automatic = {"@": name, "*": stem, "<": "".join(needs[:1]), "^": " ".join(needs)}
        commands = [
            (number, command.lstrip("@+- \t").replace(_DOLLAR, "$"))
            for number, line in recipe
            for command in self._expand(line, automatic).split("\n")
        ]
        if commands and ".ONESHELL" in self._needs:
            commands = [(commands[0][0], "\n".join(command for _, command in commands))]
        environment = {
            name: self._expand(f"$({name})").replace(_DOLLAR, "$") for name in self._exported if recipe
        }
        return Task(path, commands, [[word] for word in needs], environment=environment)

    def _include(self, pattern: str) -> None:
        found = self._load(os.path.join(self._folder, pattern))
        if not found:
            self._unset = COMPUTED
        for path, text in found:
            if path not in self._files and len(self._files) < _MOST_FILES:
                self._files.add(path)
                self._read(path, text)

    def _read(self, path: str, text: str) -> None:
        recipe: list[tuple[int, str]] = []
        # For each open conditional, whether its present branch runs. None means that it may.
        branches: list[bool | None] = []
        lines = iter(logical_lines(text))
        for number, raw in lines:
            line = raw.partition("#")[0].strip()
            keyword, _, rest = line.partition(" ")
            if raw.startswith("\t") and not re.match(r"ifn?(?:eq|def)\b|else$|endif$", line):
                if False not in branches:
                    recipe.append((number, raw))
            elif re.match(r"ifn?(?:eq|def)\b", line):
                branches.append(self._holds(line))
            elif keyword == "else" and branches:
                branches[-1] = False if branches[-1] else None if rest or branches[-1] is None else True
            elif keyword == "endif":
                del branches[-1:]
            elif keyword == "define":
                body = iter(lambda: next(lines, (0, "endef"))[1].strip(), "endef")
                self._variables[rest.strip(" :=")] = "\n".join(body)
            elif False in branches:
                continue
            elif keyword in ("include", "-include", "sinclude"):
                for word in self._expand(rest).split()[:_MOST_FILES]:
                    self._include(word)
            elif assignment := re.fullmatch(_ASSIGNMENT, line):
                self._assign(*assignment.groups())
                self._exported.update([assignment[1]] if keyword == "export" else [])
            elif ":" in line and "=" not in line.partition(";")[0].rpartition(")")[2]:
                recipe = self._rule(path, number, line)

    def _holds(self, test: str) -> bool | None:
        found = re.fullmatch(r"if(n?)eq\s*\(([^,]*),([^,]*)\)|if(n?)def\s+(\w+)", test)
        if not found:
            return None
        left, right = (
            self._expand(side).strip() for side in ((f"$({found[5]})", "") if found[5] else found.group(2, 3))
        )
        if COMPUTED in left + right or not (left + right).isascii() or _DOLLAR in left + right:
            return None
        return (left != right) != bool(found[4]) if found[5] else (left == right) != bool(found[1])

    def _assign(self, name: str, operator: str, value: str) -> None:
        if operator == "+":
            value = f"{self._variables.get(name, '')} {value}"
        elif operator == "!":
            value = f"$(shell {value})"
        if operator != "?" or name not in self._variables:
            self._variables[name] = self._expand(value) if name in value else value

    def _rule(self, path: str, number: int, line: str) -> list[tuple[int, str]]:
        heading, _, command = line.partition(";")
        targets, _, needs = self._expand(heading).partition(":")
        recipe = [(number, command)] if command else []
        for target in targets.split():
            self._work += len(needs)
            self._needs.setdefault(target, []).extend(needs.rpartition(":")[2].split())
            if not self._recipes.get(target, ("", []))[1]:
                self._recipes[target] = path, recipe
            if not self.default and not target.startswith(".") and "%" not in target:
                self.default = target
        return recipe

    def _expand(self, text: str, automatic: Mapping[str, str] = {}, depth: int = 0) -> str:
        text, count = text.replace("$$", _DOLLAR), 1
        while count and "$" in text:
            text, count = re.subn(
                _REFERENCE, lambda found: self._value("".join(found.groups("")), automatic, depth), text
            )
            self._work += len(text) + 30 * count
            if self._work > _MAX_WORK:
                raise LimitError("the Makefile expands too far")
        return text

    def _value(self, reference: str, automatic: Mapping[str, str], depth: int) -> str:
        function, space, rest = reference.partition(" ")
        if function == "shell":
            return self._folder if rest == "pwd" else f"{_DOLLAR}({rest})"
        if function == "call":
            reference, *given = map(str.strip, rest.split(","))
            automatic = {**automatic, **{str(number): word for number, word in enumerate(given, start=1)}}
        elif space or ":" in reference or depth > _DEEPEST:
            return rest if function in ("wildcard", "strip", "abspath", "realpath") else COMPUTED
        tables = (automatic, self._overrides, self._variables)
        value = next((table[reference] for table in tables if reference in table), self._unset)
        return self._expand(value, automatic, depth + 1)
