"""The warnings in a check's output."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from storage.sightings import Sighting
from storage.text import cut
from world.scout.keys import key_of
from world.scout.places import in_dependency, locate, without_folder
from world.scout.tree import Tree

FOLLOWING_LINES = 6
_LONGEST_LINE = 2000
_COLOUR = re.compile(r"\x1b(?:\[[0-9;?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|\(B)")
_WORTH_A_LOOK = re.compile(r"(?i)warn|deprecat|\.go:\d|^w: |^Note: ")
_PLACE = r"(?P<path>(?:[A-Za-z]:|file:)?[^\s:(\[][^:(]{0,500}?)"
_POSITION = r"(?::\[?|\()(?P<line>\d{1,9})(?:[:,.]\d+)?[\])]?"
_CATEGORY = r"(?:[\w.]*[a-z]Warning|RemovedIn\w+|Warning)"
_SHAPES = [
    re.compile(shape)
    for shape in (
        # Node, whose process id comes first.
        rf"\(node:\d+\) (?P<words>(?:\[\w+\] )?{_CATEGORY}: .+)",
        # Python.
        rf"{_PLACE}:(?P<line>\d{{1,9}}): (?P<words>{_CATEGORY}:.*)",
        # gcc, clang, javac, Ruby, tsc, MSBuild and most others.
        rf"{_PLACE}{_POSITION}(?::| -) (?i:warning)(?::|(?= \w+:)|(?=\[)) ?(?P<words>.+)",
        # ESLint's one-line formats.
        rf"{_PLACE}{_POSITION}: (?P<words>.+ \[Warning/.+\])",
        rf"{_PLACE}: line (?P<line>\d{{1,9}}), col \d+, Warning - (?P<words>.+)",
        # Maven and Kotlin.
        rf"(?:\[WARN(?:ING)?\]|w:) {_PLACE}{_POSITION}:? (?P<words>.+)",
        r"Note: (?P<path>\S+\.java) (?P<words>uses (?:or overrides a deprecated|unchecked).+)",
        # go vet and its like do not say the word.
        r"(?:vet: )?(?P<path>[^\s:]+\.go):(?P<line>\d{1,9}):\d+: (?P<words>.+)",
        # ESLint's table, under the name of a file.
        r"(?P<row>(?P<line>\d{1,9}):\d+) +warning +(?P<words>.+)",
        r"(?:npm (?:warn|WARN)|\[WARNING\]|warning(?= \S+(?: >|:)))\s(?P<words>.*\w.*)",
        rf"(?P<words>(?:{_CATEGORY}|DEPRECATION(?: WARNING)?|(?:PHP )?Deprecated): .+|\[DEPRECAT\w+\] .+)",
        # rustc, whose place follows, and any program that gives its own name.
        r"(?:[\w./+-]+: )?(?:warning|WARNING)(?:\[[\w-]+\])?: (?P<words>.+)",
    )
]
_TALLY = re.compile(
    r"(?i)\b\d+ warnings?\b|build failed, waiting|warnings? (?:being )?treated as errors|^\d+$|^(?:none|ok|on|off)$"
)
_ARROW = re.compile(rf"\s*(?:-->|┌─|╭─\[) ?{_PLACE}{_POSITION}")
_VARYING = re.compile(
    r"0x[\da-fA-F]+|\b[\da-f]{8}[\da-f-]*+\b|(?:/private)?/(?:tmp|var/folders|var/tmp)/[^\s'\"]*|\btmp\w{6,}"
    r"|(?<![A-Za-z\d])\d[\d.:]*+(?:T[\d.:]+)?"
)


class _Warning(NamedTuple):
    printed_path: str
    line: int | None
    words: str
    evidence: str


def find(tree: Tree, output: str, folder: str) -> list[Sighting]:
    first: dict[str, Sighting] = {}
    counts: Counter[str] = Counter()
    for warning in _warnings(without_folder(_COLOUR.sub("", output), folder)):
        sighting = _sighting(tree, warning, folder)
        first.setdefault(sighting.key, sighting)
        counts[sighting.key] += 1
    return [
        replace(sighting, text=f"{sighting.text} ({counts[key]} times)") if counts[key] > 1 else sighting
        for key, sighting in first.items()
    ]


def _sighting(tree: Tree, warning: _Warning, folder: str) -> Sighting:
    printed, words = warning.printed_path, warning.words
    path = (printed and locate(tree, printed, folder)) or ""
    dependency = None if path else in_dependency(printed)
    strength = 0.5 if re.search(r"(?i)deprecat|RemovedIn|FutureWarning", words) else 0.45
    if dependency or (path and path not in tree.own) or words.startswith("deprecated "):
        strength = 0.2
    elif not path:
        strength -= 0.15
    key = key_of(
        path or _VARYING.sub("#", dependency or printed.rpartition("/")[2]), _VARYING.sub("#", words)
    )
    text = f"{words} (in {dependency})" if dependency else words
    line = warning.line if path else None
    return Sighting("warning", key, path, line, text, warning.evidence, strength + 0.25 * tree.heat(path))


def _warnings(output: str) -> Iterator[_Warning]:
    lines = [cut(line, _LONGEST_LINE) for line in output.splitlines()]
    heading, is_captured, said_until = "", False, 0
    for index, line in enumerate(lines):
        if line[:1].strip():
            heading = line
            # What a test logged or printed is shown only because it failed.
            if line.startswith(("---", "===", "___")):
                is_captured = " Captured " in line
        if index < said_until or not _WORTH_A_LOOK.search(line):
            continue
        found = next(filter(None, (shape.fullmatch(line.strip()) for shape in _SHAPES)), None)
        if not found:
            continue
        parts, following = found.groupdict(), _continuation(lines, index)
        if line.startswith("npm ") and not parts["words"].startswith("deprecated"):
            # npm repeats its prefix and code on every line of one warning.
            prefix, said_until = line.split()[:3], index + 1
            while said_until < len(lines) and lines[said_until].split()[:3] == prefix:
                said_until += 1
            following = lines[index + 1 : said_until][:FOLLOWING_LINES]
        if arrow := next(filter(None, map(_ARROW.match, following[:2])), None):
            parts |= arrow.groupdict()
        path, words = (
            heading if parts.get("row") else parts.get("path") or "",
            " ".join(parts["words"].split()),
        )
        if words.endswith("Warning:") and following:
            words = f"{words} {following[0].strip()}"
        # A failing test shows source and assertions, which may quote a warning.
        is_quoted = re.match(r"[E>+-] |.*[\"'`=]", path)
        if not is_quoted and (path or not (is_captured or _TALLY.search(words))):
            number = int(parts["line"]) if parts.get("line") else None
            evidence = "\n".join([heading, line] if parts.get("row") else [line, *following])
            yield _Warning(path, number, words, evidence)


def _continuation(lines: list[str], index: int) -> list[str]:
    """The lines that show the warning's source."""
    following, near = [], lines[index + 1 : index + 1 + FOLLOWING_LINES]
    for line, below in zip_longest(near, near[1:], fillvalue=""):
        # Source that is not indented is known by the caret under it.
        is_source = re.match(r"\s+\S|\d+ +\||\^", line) or below.lstrip(" \t~").startswith("^")
        if not is_source or re.search(r"(?i)warning:", line):
            break
        following.append(line)
    return following
