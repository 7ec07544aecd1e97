"""The open items of a backlog in Markdown."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt

from storage.sightings import Sighting
from world.scout.keys import Keys

STRENGTH = 0.7
# The parser drops what is nested deeper.
_DEEPEST = 8
# Any other mark in a box, such as / for begun, leaves it open.
_TICKS = set("xXvV-~+*✓✔✅☑☒✗✘×")
_BOX = re.compile(
    r"(?:\[ *(?P<mark>[^\]\w ]\ufe0f?|[xXvVoO_])? *\](?![(\[])|(?P<sign>[☐☑☒⬜◻□🔲])\ufe0f?)\s*"
)
# What people put before an item, and Markdown does not take for a bullet.
_OTHER_BULLET = re.compile(
    r"[•◦▪▫‣⁃●○■·∙➢➤►▸→\uf0b7\uf0a7]\s*|[–—]\s+|[-*+#|> ]+(?=\[.{0,3}\] )|(?:\(\d+\)|[a-z]\))\s+"
)
_BULLET = re.compile(r"(?:[-*+]|\d+[.)])\s")
_CLOSED_HEADING = re.compile(
    r"(?i)\W*(?:(?:recently|already) )?(?:done|completed?|finished|closed|shipped|released|fixed|resolved|implemented"
    r"|archived?|cancell?ed|dropped|rejected|won.?t (?:do|fix))(?: (?:items|tasks|work|(?:in|on|this|last) .*))?"
    r"(?:\W*$|\s*[(\d:–—]|\s+-)"
)
_CLOSED_ITEM = re.compile(r"~~|<(?:s|del|strike)>|[✅✔✓☑]|\W?DONE\b|.*[(\[](?i:done)[)\]]\W*$")
# Pasted text brings these along, and one before a bullet would hide its item.
_UNSEEN = re.compile(r"[\ufeff\u200b\u200e\u200f\u2060\0]|\x1b\[[\d;]*m")
_FRONT_MATTER = re.compile(r"\A---\n(?=\w+:)(?:.*\n)*?---\n")


class _Item(NamedTuple):
    start: int
    end: int
    words: str
    # None without a checkbox.
    is_ticked: bool | None
    is_closed: bool


def find(text: str, path: str) -> list[Sighting]:
    text = _UNSEEN.sub("", text).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text)
    lines, items = text.split("\n"), list(_items(_as_markdown(text)))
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


def _as_markdown(text: str) -> str:
    """Rewrites lists as people type them into lists as Markdown has them, line for line."""
    lines, depths = [], list[int]()
    for line in text.expandtabs(4).split("\n"):
        words = line.lstrip()
        indent = len(line) - len(words)
        if bullet := _OTHER_BULLET.match(words) or _BULLET.match(words):
            words = words[bullet.end() :].lstrip()
        # A rule such as `* * *` is no item.
        if (bullet or _BOX.match(words)) and not re.fullmatch(r"[-* ]+", words):
            depths = [*(depth for depth in depths if depth < indent), indent][:_DEEPEST]
            line = f"{'  ' * (len(depths) - 1)}- {words}"
        elif words:
            # What is indented under an item stays part of it.
            depths = [depth for depth in depths if depth < indent]
            line = f"{'  ' * len(depths)}{words}" if depths else line
        lines.append(line)
    return "\n".join(lines)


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
            is_ticked = (box["mark"] or box["sign"] or " ")[0] in _TICKS if box else None
            yield _Item(token.map[0], token.map[1], words, is_ticked, is_closed)
