"""Reads a Makefile and those that it includes into rules and variables."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from safety.disk.scripts import files_matching
from safety.effects.scripts.make_text import Variables, literal, split_arguments, stem_of, top_level
from safety.parse.errors import LimitError
from safety.parse.marks import UNKNOWN, has_wildcard

_BUILT_IN = {"RM": "rm -f", "MAKE": "make", "CC": "cc", "CXX": "c++", "AR": "ar", "SHELL": "/bin/sh"}
_MODIFIERS = r"(?:(?:export|override|private)\s+)*"
_MOST_FILES = 30
_WORK_PER_LINE, _WORK_PER_TARGET = 100, 20


class Line(NamedTuple):
    path: str
    number: int
    text: str


class Rule(NamedTuple):
    prerequisites: list[str]
    recipe: list[Line]
    stem: str = ""


class Makefile:
    """`overrides` come from the command line, and win over what the files assign."""

    def __init__(
        self,
        folder: str,
        environment: Mapping[str, str],
        overrides: Mapping[str, str],
        load: Callable[[str], str],
    ) -> None:
        given = _BUILT_IN | {"CURDIR": folder, "PWD": folder} | dict(environment)
        self.variables = Variables(
            folder, {name: literal(value) for name, value in given.items()} | dict(overrides)
        )
        self.rules: dict[str, list[Rule]] = {}
        self.patterns: list[tuple[str, Rule]] = []
        self.target_variables: dict[str, dict[str, str]] = {}
        self.exported: set[str] = set(overrides)
        self.exports_all = False
        self.first_target = ""
        # The text of every file that was looked for, by which a cached copy is known to be current.
        self.sources: dict[str, str] = {}
        # And the files that each included pattern matched.
        self.matches: dict[str, list[str]] = {}
        self._overridden, self._simple, self._load = set(overrides), set[str](), load
        self._recipe: list[Line] | None = None
        self._at = Line("", 0, "")
        self.variables.evaluate = lambda text: self._read_text(text, self._at.path, self._at.number)

    def read(self, paths: list[str]) -> None:
        with suppress(LimitError, RecursionError):  # The rules that were read by then still count.
            for path in paths:
                self._include(path)
        self.variables.evaluate = lambda text: None

    def _include(self, path: str) -> None:
        if path in self.sources or len(self.sources) >= _MOST_FILES:
            return
        self.sources[path] = text = self._load(path)
        if not text and has_wildcard(path):
            self.matches[path] = files_matching([path])
            for match in self.matches[path]:
                self._include(match)
        if not text and (UNKNOWN in path or has_wildcard(path) or os.path.lexists(path)):
            self.variables.unset = UNKNOWN
        self._assign("MAKEFILE_LIST", "+=", path)
        self._read_text(text, path)

    def _read_text(self, text: str, path: str, fixed_number: int = 0) -> None:
        # For each open conditional: whether this branch counts, and whether an earlier one surely did.
        conditionals: list[tuple[bool, bool]] = []
        lines = _logical_lines(text)
        for number, raw in lines:
            self.variables.spend(_WORK_PER_LINE)
            self._at = Line(path, fixed_number or number, raw)
            is_live = not conditionals or conditionals[-1][0]
            if raw.startswith("\t") and self._recipe is not None:
                self._recipe += [self._at._replace(text=raw[1:].replace("\\\n\t", "\\\n"))] * is_live
                continue
            line = re.split(r"(?<!\\)#", " ".join(map(str.strip, raw.split("\\\n"))), maxsplit=1)[0].strip()
            keyword, rest = [*re.split(r"\s+|(?=\()", line, maxsplit=1), ""][:2]
            if keyword in ("ifeq", "ifneq", "ifdef", "ifndef"):
                conditionals.append(self._branch(line, is_settled=not is_live))
            elif keyword == "else" and conditionals:
                conditionals[-1] = self._branch(rest, is_settled=conditionals[-1][1])
            elif keyword == "endif":
                del conditionals[-1:]
            elif defined := re.match(rf"{_MODIFIERS}define\s+([^\s=:+?]+)", line):
                body = "\n".join(_until_endef(lines))
                if is_live:
                    self._assign(defined[1], "=", body)
            elif is_live and line:
                self._statement(keyword, rest, line)

    def _branch(self, test: str, is_settled: bool) -> tuple[bool, bool]:
        outcome = False if is_settled else self._holds(test) if test else True
        return outcome is not False, is_settled or outcome is True

    def _holds(self, test: str) -> bool | None:
        """Where only a command or the disk could tell, both branches count."""
        keyword, rest = [*re.split(r"\s+|(?=\()", test, maxsplit=1), ""][:2]
        if keyword.endswith("def"):
            value = self.variables.values.get(self._expand(rest).strip(), self.variables.unset)
            return None if value == UNKNOWN else bool(value) == (keyword == "ifdef")
        sides = (
            split_arguments(rest[1:-1], 2) if rest[:1] == "(" else re.findall(r"""["']([^"']*)["']""", rest)
        )
        values = [self._expand(side).strip() for side in sides]
        if len(values) != 2 or UNKNOWN in "".join(values) or "wildcard" in rest:
            return None
        return (values[0] == values[1]) == (keyword == "ifeq")

    def _expand(self, text: str) -> str:
        return self.variables.expand(text, {})

    def _statement(self, keyword: str, rest: str, line: str) -> None:
        self._recipe = None
        if keyword in ("include", "-include", "sinclude"):
            # What a compiler lists in a .d file adds no recipe.
            for word in (word for word in self._expand(rest).split() if not word.endswith(".d")):
                self._include(os.path.normpath(os.path.join(self.variables.folder, word)))
        elif assignment := _assignment(line):
            name = self._expand(assignment[0]).strip()
            self._assign(name, *assignment[1:])
            self.exported |= {name} if keyword == "export" else set()
        elif keyword == "export":
            self.exported.update(self._expand(rest).split())
            self.exports_all |= not rest
        elif (colon := next(top_level(line, ":"), None)) is not None:
            self._rule(
                self._expand(line[:colon]).removesuffix("&").split(), line[colon + 1 :].removeprefix(":")
            )
        else:
            self._expand(line)

    def _assign(self, name: str, operator: str, value: str) -> None:
        values = self.variables.values
        if name in self._overridden or (operator == "?=" and name in values):
            return
        if operator == "!=":
            value = self.variables.slot_for(self._expand(value))
        elif ":" in operator or (operator == "+=" and name in self._simple):
            self._simple.add(name)
            value = literal(self._expand(value))
        values[name] = f"{values.get(name, '')} {value}".lstrip() if operator == "+=" else value
        self.variables.spend(len(values[name]) // 10)

    def _rule(self, targets: list[str], rest: str) -> None:
        cut = next(top_level(rest, ";"), len(rest))
        if assignment := _assignment(rest[:cut].strip()):
            name, operator, value = assignment
            # Expanded now where it names itself, as it then means the value outside the target.
            value = f"$({name}) {value}" if operator == "+=" else value
            value = literal(self._expand(value)) if name in value else value
            self.variables.spend(_WORK_PER_TARGET * len(targets))
            for target in targets if name not in self._overridden else ():
                self.target_variables.setdefault(target, {})[name] = value
            self.exported |= {name} if rest.split()[0] == "export" else set()
            return
        pattern, _, needed = self._expand(rest[:cut]).rpartition(":")
        prerequisites = [word for word in needed.split() if word != "|"]
        self._recipe = [self._at._replace(text=rest[cut + 1 :])] if rest[cut + 1 :].strip() else []
        for target in targets:
            self.variables.spend(_WORK_PER_TARGET + len(prerequisites))
            if "%" in target:
                self.patterns.append((target, Rule(prerequisites, self._recipe)))
                continue
            stem = stem_of(pattern.strip(), target) or ""
            own = [word.replace("%", stem, 1) for word in prerequisites] if stem else prerequisites
            self.rules.setdefault(target, []).append(Rule(own, self._recipe, stem))
            if not self.first_target and (target[0] != "." or "/" in target):
                self.first_target = target


def _assignment(line: str) -> tuple[str, str, str] | None:
    """The name, the operator and the value."""
    sign = next(top_level(line, ":="), None)
    if sign is None or not (operator := re.compile(r":{0,3}=").match(line, sign)):
        return None
    start = sign - (line[sign] == "=" and line[sign - 1 : sign] in ("+", "?", "!"))
    name = re.sub(f"^{_MODIFIERS}", "", line[:start]).strip()
    return name, line[start : operator.end()], line[operator.end() :].lstrip()


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    number = 1
    for line in re.split(r"(?<!\\)\n", text):
        yield number, line
        number += 1 + line.count("\n")


def _until_endef(lines: Iterator[tuple[int, str]]) -> Iterator[str]:
    for _, line in lines:
        if line.split()[:1] == ["endef"]:
            return
        yield line
