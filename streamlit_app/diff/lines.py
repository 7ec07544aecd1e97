"""A file's diff as numbered, coloured lines, with its secrets masked."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from operator import eq

from pygments.lexer import Lexer
from pygments.lexers import TextLexer, get_lexer_for_filename
from pygments.token import STANDARD_TYPES, _TokenType
from pygments.util import ClassNotFound

from mind.evidence.diffs import hunks_of
from storage.secrets.scanning import without_secrets
from world.workspaces.changes import FileChange

LONGEST_SHOWN, LONGEST_COLOURED = 2000, 400
# These would be invisible, break the line, or reorder the text around them.
_UNSEEN = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]"
# Pygments' short name for its kind, and the text.
Piece = tuple[str, str]


@dataclass
class Line:
    # One of "+", "-" and " ", or "@" for the start of a hunk and "\\" for a remark of git's.
    sign: str
    text: str
    old: int | None = None
    new: int | None = None
    characters_left_out: int = 0
    pieces: list[Piece] | None = None


def lines_of(change: FileChange) -> list[Line]:
    lines: list[Line] = []
    for hunk in hunks_of(change.diff):
        if lines or max(hunk.source_start, hunk.target_start) > 1:
            lines.append(Line("@", hunk.section_header))
        lines += [
            Line(line.line_type, line.value.removesuffix("\n"), line.source_line_no, line.target_line_no)
            for line in hunk
            if line.line_type
        ]
    # Together, since a key has several lines, and without their signs, which could pass for a part of it.
    masked = without_secrets("".join(f"{line.text}\n" for line in lines)).split("\n")[:-1]
    for line, text in zip(lines, masked, strict=True):
        line.text, line.characters_left_out = (
            _visible(text[:LONGEST_SHOWN]),
            max(0, len(text) - LONGEST_SHOWN),
        )
    return lines


def _visible(text: str) -> str:
    return re.sub(_UNSEEN, lambda found: "␍" if found[0] == "\r" else f"‹U+{ord(found[0]):04X}›", text)


def coloured(path: str, lines: list[Line], whole_file: str = "") -> list[Line]:
    """With the new version of the `whole_file`, a hunk that begins inside a string or a comment is coloured rightly."""
    lexer, lines = _lexer(path), [replace(line) for line in lines]
    for _, hunk in groupby(lines, key=lambda line: line.sign == "@"):
        code = list(hunk)
        for signs in ("- ", "+ "):
            side = [line for line in code if line.sign in signs]
            for line, pieces in zip(side, _lexed(lexer, [line.text for line in side]), strict=True):
                line.pieces = pieces
    last = max((line.new or 0 for line in lines), default=0)
    texts = [*map(_visible, whole_file.split("\n")[:last])]
    in_file = _lexed(lexer, texts)
    for line in lines:
        # A line that was masked or shortened differs from the file's.
        if line.new and texts[line.new - 1 : line.new] == [line.text]:
            line.pieces = in_file[line.new - 1]
    for old, new in _replacements(lines):
        _mark_difference(old, new)
    return lines


def _lexer(path: str) -> Lexer:
    lexer: Lexer = TextLexer()
    with suppress(ClassNotFound):
        lexer = get_lexer_for_filename(path)
    return lexer


def _lexed(lexer: Lexer, texts: list[str]) -> list[list[Piece]]:
    """A lexer can take very long over a long line, and may drop text. Such lines stay plain."""
    source = "".join(f"{text if len(text) <= LONGEST_COLOURED else ''}\n" for text in texts)
    lines: list[list[Piece]] = [[]]
    for _, kind, token in lexer.get_tokens_unprocessed(source):
        first, *rest = token.split("\n")
        lines[-1].append((_short_name(kind), first))
        lines += [[(_short_name(kind), part)] for part in rest]
    lines += [[]] * len(texts)
    return [
        pieces if "".join(part for _, part in pieces) == text else [("", text)]
        for text, pieces in zip(texts, lines, strict=False)
    ]


def _short_name(kind: _TokenType) -> str:
    while kind not in STANDARD_TYPES and kind.parent is not None:
        kind = kind.parent
    return STANDARD_TYPES.get(kind, "")


def _replacements(lines: list[Line]) -> Iterator[tuple[Line, Line]]:
    """Where as many lines come as go, each with the one that it replaces."""
    for _, run in groupby(lines, key=lambda line: line.sign in "+-"):
        changed = list(run)
        old, new = ([line for line in changed if line.sign == sign] for sign in "-+")
        if len(old) == len(new):
            yield from zip(old, new, strict=True)


def _shared_start(one: str, other: str) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, one, other)))


def _mark_difference(old: Line, new: Line) -> None:
    """Marks what lies between the start and the end that they share, if they share most."""
    start = _shared_start(old.text, new.text)
    end = _shared_start(old.text[start:][::-1], new.text[start:][::-1])
    if 2 * len(f"{old.text[:start]}{old.text[len(old.text) - end :]}".strip()) < len(old.text.strip()):
        return
    for line in (old, new):
        pieces, at = [], 0
        for kind, text in line.pieces or ():
            left, right = max(0, start - at), max(0, len(line.text) - end - at)
            pieces += [(kind, text[:left]), (f"{kind} differs", text[left:right]), (kind, text[right:])]
            at += len(text)
        line.pieces = pieces
