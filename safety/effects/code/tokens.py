"""Splits JavaScript, Ruby, Perl, PHP and awk into tokens: enough to tell a call from a string."""

import re
from functools import lru_cache
from typing import NamedTuple

from safety.parse.errors import LimitError

MAX_TOKENS = 200_000
_STRING = r"""(?P<string>"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|`(?:\\.|[^`\\])*+`)"""
# Outside a string. Each would otherwise start a new search for a closing quote that is not there.
_ESCAPED_QUOTE = r"""\\[\\"'`]"""
_REST = r"(?P<name>[$@]?[A-Za-z_]\w*)|(?P<sign>[^ \t])"
_REGEX = r"(?<![\w)\]] )(?<![\w)\]])/(?:\\.|[^/\\\n]){1,300}/"
_SKIPPED = {
    "javascript": rf"\A#![^\n]*|//[^\n]*|/\*.*?(?:\*/|\Z)|{_REGEX}",
    "perl": rf"(?<!\$)#[^\n]*|\b(?:s|tr)(?P<edge>[/|#!])(?:(?:\\.|(?!(?P=edge)).){{0,300}}(?P=edge)){{2}}|{_REGEX}",
    "python": r"#[^\n]*|'''.*?'''|\"\"\".*?\"\"\"",
    "php": r"(?://|#)[^\n]*",
    **dict.fromkeys(["ruby", "awk"], rf"#[^\n]*|{_REGEX}"),
}
Token = tuple[str, str]


class Source(NamedTuple):
    tokens: list[Token]
    # Where each token starts in the code.
    offsets: list[int]
    # For each opening bracket, the index of the one that closes it.
    closers: dict[int, int]

    def text(self, index: int) -> str:
        return self.tokens[index][1] if 0 <= index < len(self.tokens) else ""

    def after_breaks(self, index: int) -> int:
        while self.text(index) == "\n":
            index += 1
        return index


def tokenize(language: str, code: str) -> Source:
    if language in ("ruby", "perl"):
        code = re.sub(r"(?:%x|\bqx)[({]([^)}\n]{1,500})[)}]", r"`\1`", code)
    source, opened = Source([], [], {}), []
    for match in re.finditer(f"{_SKIPPED[language]}|{_ESCAPED_QUOTE}|{_STRING}|{_REST}", code, re.S):
        if match.lastgroup in ("string", "name", "sign"):
            if match[0] in ("(", "[", "{"):
                opened.append(len(source.tokens))
            elif match[0] in (")", "]", "}") and opened:
                source.closers[opened.pop()] = len(source.tokens)
            source.tokens.append((match.lastgroup, match[0]))
            source.offsets.append(match.start())
        if len(source.tokens) > MAX_TOKENS:
            raise LimitError(f"more than {MAX_TOKENS:,} tokens of {language}")
    return source


tokenize_file = lru_cache(16)(tokenize)


def split(tokens: list[Token], enders: tuple[str, ...] = ()) -> list[list[Token]]:
    """Up to the closing bracket or an ender, at the commas."""
    arguments: list[list[Token]] = [[]]
    depth = 0
    for kind, text in tokens:
        depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
        if depth < 0 or (depth == 0 and text in enders):
            break
        if depth == 0 and text == ",":
            arguments.append([])
        elif text != "\n":
            arguments[-1].append((kind, text))
    return arguments


def cut(tokens: list[Token], sign: str) -> tuple[list[Token], list[Token]] | None:
    """At the first of this sign, such as `||`, that stands outside brackets."""
    depth = 0
    for index, (_, text) in enumerate(tokens):
        depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
        if (
            not depth
            and text == sign[0]
            and "".join(text for _, text in tokens[index : index + len(sign)]) == sign
        ):
            return tokens[:index], tokens[index + len(sign) :]
    return None
