"""TODO and FIXME notes in the comments of a project's own files."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from storage.sightings import Sighting
from storage.text import cut
from world.scout.comments import comments_in
from world.scout.keys import Keys
from world.scout.ownership import is_doc
from world.scout.tree import Tree

FOLLOWING_LINES, LINES_AROUND = 8, 3
_LONGEST_LINE, _LONGEST_NOTE = 2000, 4000
_WORD = re.compile("todo|fixme", re.IGNORECASE)
_OPENING = re.compile(r"\s*(?:<!--|\{-|\(\*|--\[\[|<#|[#/*;%!-]*)\s*")
_CLOSING = re.compile(r"(?:\*/|-->|-\}|\*\)|#>)$")
# What follows the word when a sentence is about such notes, or about a to-do list.
_PROSE = r"(?! (?:and|or|comments?|notes?|items?|lists?|markers?|tags?|lines?|is|are|in|app|file)\b"
_PROSE += r"|\.\w|[/,] ?(?:FIXME|TODO))"
_TAG = re.compile(
    rf"^(?:XXX:? |[\[(])?(?P<a>TODO|FIXME)(?![\w'\"`]|-[a-z]){_PROSE}"
    r"|^[@\\](?P<b>(?i:todo|fixme))\b"
    r"|^(?P<c>(?i:todo|fixme))(?: ?:(?!:)|\([\w@#. -]+\):| - |$)"
    r"|^(?P<d>(?i:fixme)) "
    # Later in a line, it must begin a sentence or a second comment, or be set off by a colon.
    rf"|(?:[.;!?)#-]|//) +(?P<e>TODO|FIXME)(?=[ :(]|$){_PROSE}"
    r"|(?<!\ba)(?<!\bthe)(?<!\blike)(?<!\bas)[ ](?P<f>TODO|FIXME)(?:\([\w@#. -]+\))?: "
)


class _Line(NamedTuple):
    number: int
    words: str
    # No code comes before it.
    is_alone: bool


def find(tree: Tree) -> list[Sighting]:
    sightings, keys = [], Keys()
    paths = [path for path in tree.holding("todo", "fixme") if not is_doc(path)]
    for path, text in tree.own_texts(paths):
        lines = text.split("\n")
        for first, last, tag, words in _notes(_comment_lines(path, text)):
            around = lines[max(first - 1 - LINES_AROUND, 0) : last + LINES_AROUND]
            evidence = "\n".join(cut(line, _LONGEST_LINE) for line in around).strip("\n")
            strength = 0.7 if tag == "FIXME" else 0.3
            if len(words) == 1 and len(words[0]) < 9:  # A bare tag says too little to act on.
                strength -= 0.15
            key, strength = keys.next(path, words[0]), strength + 0.25 * tree.heat(path)
            sightings.append(Sighting("todo", key, path, first, " ".join(words), evidence, strength))
    return sightings


def _comment_lines(path: str, text: str) -> list[_Line]:
    until = max((word.start() for word in _WORD.finditer(text)), default=0) + _LONGEST_NOTE
    found: list[_Line] = []
    number, counted, is_example = 1, 0, False
    for start, comment in comments_in(path, text, until):
        number, counted = number + text.count("\n", counted, start), start
        is_alone = not text[max(start - 200, 0) : start].rpartition("\n")[2].strip()
        for offset, line in enumerate(comment.rstrip("\n").split("\n")):
            line = _CLOSING.sub("", cut(line, _LONGEST_LINE).rstrip())
            words = _OPENING.sub("", line, count=1).rstrip()
            follows = bool(found) and found[-1].number == number + offset - 1
            is_example = (is_example and follows) != words.startswith("```")
            found.append(_Line(number + offset, "" if is_example else words, is_alone or offset > 0))
    return found


def _notes(lines: list[_Line]) -> Iterator[tuple[int, int, str, list[str]]]:
    """Each one's first and last line, its tag, and its words line by line."""
    for index, line in enumerate(lines):
        if not (tag := _tag_in(line.words)):
            continue
        name = tag.lastgroup or 0
        words = [line.words[tag.start(name) :] if name in ("e", "f") else line.words]
        if len(words[0]) < 9:
            words = [line.words]
        for following in lines[index + 1 : index + 1 + FOLLOWING_LINES]:
            is_next = following.number == line.number + len(words) and following.is_alone
            if not is_next or not re.match(r"(?!@\w).*\w", following.words) or _tag_in(following.words):
                break
            words.append(following.words)
        yield line.number, line.number + len(words) - 1, tag[name].upper(), words


def _tag_in(words: str) -> re.Match[str] | None:
    tag = _TAG.search(words) if _WORD.search(words) else None
    is_quoted = tag and any(words.count(quote, 0, tag.start()) % 2 for quote in '`"')
    return None if is_quoted else tag
