"""The open items of a backlog in Markdown."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt

from storage.sightings import Sighting
from world.scout.keys import Keys

STRENGTH = 0.7
_BOX = re.compile(r"\[(?P<tick>[^\]\w]?|[xXvV])\](?![(\[])\s*")
_CLOSED_HEADING = re.compile(
    r"(?i)\W*(?:(?:recently|already) )?(?:done|completed?|finished|closed|shipped|released|fixed|resolved|implemented"
    r"|archived?|cancell?ed|dropped|rejected|won.?t (?:do|fix))(?: (?:items|tasks|work|(?:in|on|this|last) .*))?"
    r"(?:\W*$|\s*[(\d:–—]|\s+-)"
)
_CLOSED_ITEM = re.compile(r"~~|<(?:s|del|strike)>|[✅✔✓☑]|\W?DONE\b|.*[(\[](?i:done)[)\]]\W*$")
_FRONT_MATTER = re.compile(r"\A---\n(?=\w+:)(?:.*\n)*?---\n")


class _Item(NamedTuple):
    start: int
    end: int
    words: str
    # None without a checkbox.
    is_ticked: bool | None
    is_closed: bool


def find(text: str, path: str) -> list[Sighting]:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text)
    lines, items = text.split("\n"), list(_items(text))
    has_boxes = any(item.is_ticked is not None for item in items)
    sightings, keys, taken_until = [], Keys(), 0
    for item in items:
        is_closed = item.is_closed or item.is_ticked
        if (
            item.start < taken_until
            or not item.words
            or (has_boxes and item.is_ticked is None and not is_closed)
        ):
            continue
        # What is nested is part of its item, but an open box under a ticked one is still open.
        if not item.is_ticked:
            taken_until = item.end
        if not is_closed:
            key, evidence = keys.next(path, item.words.casefold()), "\n".join(lines[item.start : item.end])
            sightings.append(
                Sighting("backlog", key, path, item.start + 1, item.words, evidence.rstrip(), STRENGTH)
            )
    return sightings


def _items(text: str) -> Iterator[_Item]:
    tokens = MarkdownIt("commonmark").disable("inline").parse(text)
    closed_level = None
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            level = int(token.tag[1])
            if closed_level is None or level <= closed_level:
                closed_level = level if _CLOSED_HEADING.match(tokens[index + 1].content[:200]) else None
        elif token.type == "list_item_open" and token.map and tokens[index + 1].type == "paragraph_open":
            words = " ".join(tokens[index + 2].content.split())
            if box := _BOX.match(words):
                words = words[box.end() :]
            is_closed = closed_level is not None or bool(_CLOSED_ITEM.match(words))
            yield _Item(
                token.map[0], token.map[1], words, bool(box["tick"].strip()) if box else None, is_closed
            )
