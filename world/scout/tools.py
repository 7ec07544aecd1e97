"""Reads dead code, duplicates and outdated dependencies from what the tools in presets/scout.toml print."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Literal

from pydantic import Field

import presets
from storage.files import read_toml
from storage.settings.validation import Strict, validate
from storage.sightings import Sighting
from storage.text import cut
from world.git import git
from world.scout.keys import Keys, key_of
from world.scout.places import locate
from world.scout.tree import Tree

_STRENGTHS = {"dead-code": 0.5, "duplicate": 0.35, "outdated": 0.3}
_LINES_SHOWN, _LONGEST_LINE = 12, 2000
Groups = dict[str, str]


class Tool(Strict):
    kind: Literal["dead-code", "duplicate", "outdated"]
    when: str
    program: str
    line: str
    exits: list[int] = Field([0])
    # In the output of a run that failed, though its exit status does not say so.
    fails: str = "(?!)"
    finds: str

    @property
    def needs_network(self) -> bool:
        return self.kind == "outdated"

    def files_in(self, tree: Tree) -> Iterator[str]:
        """The files that call for this tool."""
        return filter(re.compile(self.when).search, tree.own)


@cache
def table() -> dict[str, Tool]:
    path = presets.FOLDER / "scout.toml"
    return {name: validate(Tool, tool, path, under=name) for name, tool in read_toml(path).items()}


def read(name: str, tree: Tree, output: str, folder: str) -> list[Sighting]:
    """The sightings in what that tool printed in `folder`."""
    tool, lines = table()[name], re.sub(r"\x1b\[[\d;]*m", "", output).splitlines()
    matches = (re.search(tool.finds, line[:_LONGEST_LINE]) for line in lines)
    found = [match.groupdict("") for match in matches if match]
    return list(
        _outdated(name, tree, found) if tool.kind == "outdated" else _in_code(name, tree, found, folder)
    )


def _in_code(name: str, tree: Tree, found: list[Groups], folder: str) -> Iterator[Sighting]:
    kind, keys = table()[name].kind, Keys()
    printed = {one[group] for one in found for group in ("path", "other") if group in one}
    paths = {path: locate(tree, path, folder) or "" for path in printed}
    texts = {path: text.split("\n") for path, text in tree.own_texts(tree.product & {*paths.values()})}
    mentions = _mentions(tree, {one.get("unused", "") for one in found} - {""})
    for one in sorted(found, key=lambda one: int(one["line"])):
        path, line = paths[one["path"]], max(1, int(one["line"]))
        is_own = path in texts and paths[one.get("other", one["path"])] in texts
        if is_own and mentions[one.get("unused", "")] <= 1:
            code = texts[path][line - 1 : line - 1 + _LINES_SHOWN]
            text = one["text"].replace(f"{folder}/", "").replace("::", ": ")
            key = keys.next(path, name, re.sub(r"\b\d+\b", "#", text), "".join(code[:1]))
            evidence = "\n".join([f"{name} reports this. It begins:", *(cut(row, 200) for row in code)])
            yield Sighting(kind, key, path, line, text, evidence, _STRENGTHS[kind] + 0.15 * tree.heat(path))


def _mentions(tree: Tree, names: set[str]) -> Counter[str]:
    if not names:
        return Counter()
    options = ("--no-color", "--no-line-number", "--no-column", "-IohwF", "-f", "-")
    return Counter(
        git(tree.project, "grep", *options, tree.commit, stdin="\n".join(names), or_exit=1).split()
    )


def _outdated(name: str, tree: Tree, found: list[Groups]) -> Iterator[Sighting]:
    """Only what the project names itself, and not what its dependencies bring along."""
    manifests = tree.texts(sorted(table()[name].files_in(tree)))
    rows = [(path, *row) for path, text in manifests for row in enumerate(text.split("\n"), 1)]
    for package, old, new in dict.fromkeys((one["package"], one["old"], one["new"]) for one in found):
        spelling = "[-_.]".join(map(re.escape, re.split("[-_.]", package)))
        # As a name with a version, a whole string, or a whole line.
        declared = re.compile(rf"""(?i)(?:^|[\s"']){spelling}(?:["'\[;]|\s*[=<>~!]|\s+v\d|\s*$)""")
        place = next((row for row in rows if declared.search(row[2].partition(" #")[0])), None)
        if place and old != new:
            path, line, row = place
            # A verdict on one upgrade stands until the next major version.
            key, text = (
                key_of(name, package, new.partition(".")[0]),
                f"{package} is at {old}, and {new} is out",
            )
            evidence = f"{name} reports this. The project has:\n{cut(row.strip(), 200)}"
            yield Sighting("outdated", key, path, line, text, evidence, _STRENGTHS["outdated"])
