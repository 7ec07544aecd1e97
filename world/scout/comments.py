"""Finds the comments in a source file, and not their look-alikes in strings."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, get_all_lexers
from pygments.token import Comment, String, is_token_subtype

# Some of Pygments' rules take quadratic time, in the length of a line or of a file.
_LONGEST_LINE, _LONGEST_LEXED = 1000, 2**18

# A token that is never closed runs to the end of its line or file, so no text is scanned twice.
_DOUBLE, _SINGLE = r'"(?:[^"\\\n]++|\\.)*+"?', r"'(?:[^'\\\n]++|\\.)*+'?"
_LONG_DOUBLE, _LONG_SINGLE = (rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q * 2}))*+(?:{q * 3})?" for q in "\"'")
_CHARACTER = r"'(?:[^'\\\n]|\\[^\n][^'\n]{0,8})'"
_SLASHES = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_TEMPLATE = r"`(?:[^`\\$]++|\\.|\$\{(?:[^{}`]++|`[^`]*+`|\{[^{}]*+\})*+\}?|\$)*+`?"
_PATTERN = r"/(?:(?<=[(,=:!&|?\[]/)|(?<=[(,=:!&|?] /)|(?<=return /)|(?<==> /)|(?<=  /)(?! ))"
_PATTERN += r"(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+\]?)*+/?"
# Pygments is some thirty times slower, which a large project in one of the commonest languages would feel.
_QUICK_SYNTAX = {
    "py pyi pyx": [r"#[^\n]*", _LONG_DOUBLE, _LONG_SINGLE, _DOUBLE, _SINGLE],
    "js jsx mjs cjs ts tsx mts cts": [_SLASHES, _DOUBLE, _SINGLE, _TEMPLATE, _PATTERN],
    "c h cc hh cpp hpp cxx hxx cu mm": [_SLASHES, r'R"(\w{0,16})\(.*?(?:\)\1"|\Z)', _DOUBLE, _CHARACTER],
    "java swift": [_SLASHES, _LONG_DOUBLE, _DOUBLE, _CHARACTER],
    "kt kts scala cs": [_SLASHES, r'""".*?(?:"{3,}|\Z)', r'@\$?"(?:[^"]++|"")*+"?', _DOUBLE, _CHARACTER],
    "go": [_SLASHES, r"`[^`]*+`?", _DOUBLE, _CHARACTER],
    "rs": [_SLASHES, r'r(#{0,8})".*?(?:"\1|\Z)', r'"(?:[^"\\]++|\\.)*+"?', _CHARACTER],
}
_QUICK = {ending: "|".join(tokens) for endings, tokens in _QUICK_SYNTAX.items() for ending in endings.split()}
# Endings that several languages claim, or none.
_MEANT = {"pl": "perl", "t": "perl", "m": "objective-c", "sql": "sql", "html": "html", "xml": "xml", "r": "r"}
_MEANT |= {"svelte": "html", "vue": "html", "inc": "php", "s": "gas", "v": "verilog", "jsonc": "json"}
_NOT_COMMENTS = (Comment.Preproc, Comment.PreprocFile, Comment.Hashbang)


def comments_in(path: str, text: str, until: int) -> Iterator[tuple[int, str]]:
    """Each comment's offset and text, up to the offset `until`. An unknown language has none."""
    name = posixpath.basename(path)
    if syntax := _QUICK.get(name.rpartition(".")[2].lower()):
        for token in re.finditer(syntax, text, re.DOTALL):
            if token.start() > until:
                return
            if token[0].startswith(("#", "//", "/*")):
                yield token.start(), token[0]
    elif lexer := _lexer_for(name, text):
        yield from _lexed(lexer, text, until)


def _lexed(lexer: Lexer, text: str, until: int) -> Iterator[tuple[int, str]]:
    lines = text[:_LONGEST_LEXED].split("\n")
    text = "".join(f"{line if len(line) <= _LONGEST_LINE else ' ' * len(line)}\n" for line in lines)
    # A lexer may give one comment in pieces, and the offsets of an embedded language start again at 0.
    start = at = 0
    for _, kind, piece in lexer.get_tokens_unprocessed(text):
        is_comment = is_token_subtype(kind, Comment) and kind not in _NOT_COMMENTS
        if not (is_comment or (kind is String.Doc and piece.startswith("/*"))):
            if start < at:
                yield start, text[start:at]
            if at > until:
                return
            start = at + len(piece)
        at += len(piece)
    if start < at:
        yield start, text[start:at]


def _lexer_for(name: str, text: str) -> Lexer | None:
    ending = name.rpartition(".")[2].lower()
    names = [_MEANT.get(ending), _languages().get(name.lower()), _languages().get(f"*.{ending}")]
    if script := re.match(r"#! ?\S*/(?:env +(?:-S +)?)?([a-z]+)", text[:200]):
        names.append(_languages().get({"node": "*.js"}.get(script[1], f"!{script[1]}")))
    language = next(filter(None, names), None)
    return _lexer(language) if language else None


@lru_cache(1)
def _languages() -> dict[str, str]:
    """Lexers by file name, `*.ending` and `!interpreter`. Pygments' own look-up takes milliseconds a file."""
    return {
        sign.lower(): aliases[0]
        for _, aliases, patterns, _ in sorted(get_all_lexers(plugins=False), reverse=True)
        if aliases and "+" not in aliases[0]
        for sign in (*patterns, *(f"!{alias}" for alias in aliases))
    }


@lru_cache(64)
def _lexer(language: str) -> Lexer:
    return find_lexer_class_by_name(language)()
