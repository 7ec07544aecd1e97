"""Reads source files as syntax trees, in the languages of presets/mutants.toml."""

import os
import re
from collections.abc import Iterator
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from ast_grep_py import SgNode, SgRoot

import presets
from storage.files import read_toml
from storage.settings.validation import Strict, validate

# A larger file is generated or vendored.
MAX_CHARACTERS = 500_000


class Language(Strict):
    endings: list[str]
    never: str = "false && ({})"
    always: str = "true || ({})"
    # What a function returns in place of its value. Empty if no value fits every type.
    nothing: str = ""
    no_call: str = "{}"


class Table(Strict):
    functions: list[str]
    skipped_kinds: list[str]
    skipped_text: str
    operators: dict[str, list[list[str]]]
    ranks: dict[str, int]
    kinds: dict[str, list[str]]
    languages: dict[str, Language]


class Function(NamedTuple):
    name: str
    lines: range


@cache
def table() -> Table:
    path = presets.FOLDER / "mutants.toml"
    return validate(Table, read_toml(path), path)


def language_of(path: str) -> str | None:
    ending = os.path.splitext(path)[1]
    return next((name for name, language in table().languages.items() if ending in language.endings), None)


def parse(path: str, text: str) -> SgNode | None:
    """None for another language, or a file that is too large or not UTF-8."""
    language = language_of(path)
    if language is None or len(text) > MAX_CHARACTERS or re.search("[\ud800-\udfff]", text):
        return None
    return SgRoot(text, language).root()


def lines_of(node: SgNode) -> range:
    span = node.range()
    return range(span.start.line + 1, span.end.line + 2)


def walk(root: SgNode) -> Iterator[SgNode]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children())


def is_same_code(path: str, old: str, new: str) -> bool:
    """Whether the two differ only in comments and layout."""

    def shape(root: SgNode) -> Iterator[object]:
        for node in walk(root):
            if "comment" not in node.kind() and not (
                (parent := node.parent()) and "comment" in parent.kind()
            ):
                children = [child for child in node.children() if "comment" not in child.kind()]
                # A string's text is not all in its children.
                yield (
                    (node.kind(), len(children)) if children and "string" not in node.kind() else node.text()
                )

    before, after = parse(path, old), parse(path, new)
    if before is None or after is None:
        return False
    return all(one == other for one, other in zip_longest(shape(before), shape(after)))


def functions(root: SgNode) -> Iterator[Function]:
    """Also one that is assigned to a name, as in JavaScript."""
    for node in walk(root):
        name = None
        if node.kind() in table().functions:
            name = node.field("name") or node.field("declarator")
        elif node.kind() in ("arrow_function", "function_expression") and (parent := node.parent()):
            name = node.field("name") or parent.field("name") or parent.field("left") or parent.field("key")
        if name and (words := re.findall(r"\w+", name.text().partition("(")[0])):
            yield Function(words[-1], lines_of(node))


def added_lines(diff: str) -> dict[int, str]:
    """By their number in the new file."""
    added, number = {}, 0
    for line in diff.split("\n"):
        if hunk := re.match(r"@@ -\S+ \+(\d+)", line):
            number = int(hunk[1])
        elif number and line[:1] in ("+", " "):
            if line[0] == "+":
                added[number] = line[1:]
            number += 1
    return added
