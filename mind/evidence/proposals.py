"""Proposes a set-up and a check from a project's committed files, by the table in presets/checks.toml."""

import json
import re
import shlex
import tomllib
from itertools import islice
from typing import Any, NamedTuple

import presets
from storage.files import read_toml
from storage.settings.validation import Strict, validate
from world.git import git, git_paths

# Reading a file starts git once, and a large project has thousands of tests.
_FILES_READ_FOR_A_CLUE = 20


class Commands(NamedTuple):
    setup: str
    check: str


class _Clue(Strict):
    file: str
    key: str = ""
    holds: str = ""
    says: str = ""


class _Recipe(Strict):
    when: list[str]
    setup: str = ""
    check: str


class _Table(Strict):
    recipes: list[_Recipe]
    signs: dict[str, list[_Clue]]


def propose(project: str) -> Commands | None:
    """Nothing is run. Only HEAD is read, because a session's worktree has no other files."""
    path = presets.FOLDER / "checks.toml"
    table = validate(_Table, read_toml(path), path)
    signs = _Signs(project, table.signs)
    for recipe in table.recipes:
        if all(signs.said(name) is not None for name in recipe.when):
            return Commands(signs.filled(recipe.setup), signs.filled(recipe.check))
    return None


class _Signs:
    def __init__(self, project: str, clues: dict[str, list[_Clue]]) -> None:
        self._project, self._clues = project, clues
        entries = (entry.split("\t", 1) for entry in git_paths(project, "ls-tree", "-r", "HEAD"))
        self._blobs = {path: about.split()[2] for about, path in entries if " blob " in about}

    def filled(self, line: str, found: str = "") -> str:
        def fill(blank: re.Match[str]) -> str:
            return shlex.quote(found) if blank[1] == "found" else self.said(blank[1]) or ""

        return " ".join(re.sub(r"\{(\w+)\}", fill, line).split())

    def said(self, sign: str) -> str | None:
        """None if the project does not show that sign."""
        for clue in self._clues[sign]:
            named = filter(None, (re.fullmatch(clue.file, path) for path in self._blobs))
            for path in islice(named, _FILES_READ_FOR_A_CLUE):
                if match := self._within(path[0], clue) if clue.key or clue.holds else path:
                    return self.filled(clue.says, "".join(match.groups("")))
        return None

    def _within(self, path: str, clue: _Clue) -> re.Match[str] | None:
        text = git(self._project, "cat-file", "blob", self._blobs[path]).removeprefix("\ufeff")
        value = _value_at(clue.key, path, text) if clue.key else text
        return None if value is None else re.search(clue.holds, value, re.MULTILINE)


def _value_at(key: str, path: str, text: str) -> str | None:
    """A table gives its names, one on each line. A file that is damaged gives no clue."""
    try:
        value: Any = json.loads(text) if path.endswith(".json") else tomllib.loads(text)
        for name in key.split("."):
            value = value[name]
    except (ValueError, LookupError, TypeError):
        return None
    return "\n".join(value) if isinstance(value, dict) else value if isinstance(value, str) else None
