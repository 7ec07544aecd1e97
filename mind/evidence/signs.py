"""Reads the table in presets/checks.toml, and what a project's committed files show by it. Nothing is run."""

import json
import re
import shlex
import tomllib
from contextlib import suppress
from itertools import islice
from typing import Any

import presets
from storage.files import read_toml
from storage.settings.validation import Strict, validate
from world.git import git, git_paths

# Reading a file starts git once, and a large project has thousands of tests.
MAX_FILES_OF_A_KIND = 40
_MAX_BYTES = 500_000
_MAX_YAML_NODES = 50_000


class _Clue(Strict):
    file: str
    key: str = ""
    holds: str = ""
    says: str = ""


class _Recipe(Strict):
    when: list[str]
    setup: str = ""
    check: str


class Tool(Strict):
    starts: str
    varies: str = "(?!)"
    name: str = ""
    family: str = ""
    package: str = ""
    setup: str = ""
    needs: str = ""
    line: str = ""
    unless: str = ""


class _Family(Strict):
    when: str = ""
    setup: tuple[str, ...] = ()
    line: str


class _Table(Strict):
    recipes: list[_Recipe]
    signs: dict[str, list[_Clue]]
    usual: list[str]
    patterns: dict[str, str]
    calls: list[tuple[str, str]]
    actions: dict[str, str]
    families: dict[str, _Family]
    tools: dict[str, Tool]


class Signs:
    def __init__(self, project: str, commit: str) -> None:
        path = presets.FOLDER / "checks.toml"
        self.table, self._project = validate(_Table, read_toml(path), path), project
        entries = (entry.split("\t", 1) for entry in git_paths(project, "ls-tree", "-rl", commit))
        self._blobs = {path: about.split()[2:] for about, path in entries if " blob " in about}
        self._texts: dict[str, str] = {}

    def paths(self, pattern: str) -> list[str]:
        return list(islice(filter(re.compile(pattern).fullmatch, self._blobs), MAX_FILES_OF_A_KIND))

    def text(self, path: str) -> str:
        """Empty if the file is missing or too large."""
        if path not in self._texts and path in self._blobs and int(self._blobs[path][1]) <= _MAX_BYTES:
            text = git(self._project, "cat-file", "blob", self._blobs[path][0])
            self._texts[path] = text.removeprefix("\ufeff").replace("\r\n", "\n")
        return self._texts.get(path, "")

    def value(self, path: str, key: str = "") -> Any:
        """What a JSON, TOML or YAML file has at a dotted key. None if it is damaged, or has nothing there."""
        load = json.loads if path.endswith(".json") else tomllib.loads if path.endswith(".toml") else _yaml
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            value = load(self.text(path))
            for name in filter(None, key.split(".")):
                value = value[name]
            return value
        return None

    def filled(self, line: str, **given: str) -> str:
        def fill(blank: re.Match[str]) -> str:
            said = given[blank[2]] if blank[2] in given else self.said(blank[2], **given)
            return blank[1] + said if said else ""

        return re.sub(r"( ?)\{(\w+)\}", fill, line).strip()

    def said(self, sign: str, **given: str) -> str | None:
        """None if the project does not show that sign."""
        for clue in self.table.signs[sign]:
            for path in self.paths(clue.file):
                named = re.fullmatch(clue.file, path)
                holds = clue.holds.replace("{tool}", given.get("tool", ""))
                text = self._listing(path, clue.key) if clue.key else self.text(path) if holds else ""
                if named and text is not None and (held := re.search(holds, text, re.MULTILINE)):
                    if found := "".join(named.groups("") + held.groups("")):
                        given["found"] = shlex.quote(found)
                    return self.filled(clue.says, **given)
        return None

    def _listing(self, path: str, key: str) -> str | None:
        value = self.value(path, key.removesuffix(".*"))
        if isinstance(value, dict):
            return "\n".join(f"{name} {value[name]}" if key.endswith(".*") else name for name in value)
        return value if isinstance(value, str) else None


def _yaml(text: str) -> Any:
    import yaml

    with suppress(yaml.YAMLError):
        # Counted before it is built, since aliases let a small file stand for a huge one.
        pending = [yaml.compose(text, yaml.SafeLoader)]
        for _ in range(_MAX_YAML_NODES):
            if not 0 < len(pending) < _MAX_YAML_NODES:
                return None if pending else yaml.safe_load(text)
            node = pending.pop()
            inner = getattr(node, "value", node)
            pending += inner if isinstance(inner, list | tuple) else ()
    return None
