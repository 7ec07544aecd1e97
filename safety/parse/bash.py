"""Parsing, with tree-sitter-bash.

Its grammar misreads much of what may follow `<<EOF` on a line, so each heredoc is first lifted out of the text
and replaced by a redirect from a made-up file.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node, Parser

from safety.parse.errors import LimitError
from safety.parse.grammars import grammar

MAX_STEPS = 20_000
MAX_VALUE_CHARACTERS = 32_000_000
MAX_SHELL_BYTES = 256_000
MAX_HEREDOCS = 100
MAX_HEREDOC_LOOK_ALIKES = 1_000
# The parser's recovery from an error takes the square of the length of the pipeline before it.
MAX_PIPES = 2_000
# Recovering from an error costs many times what sound text does.
MAX_SYNTAX_ERRORS = 500
HEREDOC_FOLDER = "/dev/heredoc/"

_ALWAYS_QUICK_BYTES = 4_000
_LONGEST_STAGE_BYTES = 64_000
_CHUNK_BYTES = 512
_MAX_CHUNKS = 40_000
_NODES_PER_STEP = 20
_LINE_BYTES_PER_STEP = 50
_ON_ONE_LINE = ("command", "file_redirect", "redirected_statement", "declaration_command", "unset_command")
_ASCII_ONLY = bytes(range(128)) + b"." * 128
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}
_OPENER = rb"""(?<!<)<<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"\\])+)"""


class Heredoc(NamedTuple):
    body: str
    expands: bool
    # The row of its opener once it is lifted out, and how many lines went with it.
    row: int = 0
    lines: int = 0

    @property
    def path(self) -> str:
        return f"{HEREDOC_FOLDER}{hash(self[:2]) % 10**12:012}"


class ParserWork:
    """The heredocs that parsing has lifted out, and what it has cost."""

    def __init__(self) -> None:
        self.heredocs: list[Heredoc] = []
        # Those of the scripts on disk too, by the made-up file that stands for each.
        self.heredoc_files: dict[str, Heredoc] = {}
        self._steps = 0
        self._characters = 0
        self._most = MAX_STEPS, MAX_VALUE_CHARACTERS

    def spend(self, steps: int = 1, characters: int = 0) -> None:
        """Work is counted, not timed, so that a busy machine gives the same verdict."""
        self._steps += steps
        self._characters += characters
        if self._steps > self._most[0] or self._characters > self._most[1]:
            raise LimitError(
                f"more than {MAX_STEPS:,} steps or {MAX_VALUE_CHARACTERS:,} characters once expanded"
            )


class Script(NamedTuple):
    root: Node
    heredocs: tuple[Heredoc, ...]


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def unescape(text: str) -> str:
    """Backslash escapes, as in $'...', printf and most languages' strings."""

    def character(match: re.Match[str]) -> str:
        code = match[1]
        if code[0] in "01234567" or len(code) > 1:
            number = int(code[1:], 16) if code[0] in "xu" else int(code, 8)
            return chr(number) if 0 < number < 0xD800 else "\n"
        return _ESCAPES.get(code, match[0])

    return re.sub(r"(?s)\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|[0-7]{1,3}|.)", character, text)


@lru_cache(512)
def parse_file(text: str) -> Script | None:
    """For text that comes back call after call. None if it is past a limit."""
    work = ParserWork()
    try:
        return Script(parse(text, work), tuple(work.heredocs))
    except LimitError:
        return None


def line_of(node: Node, heredocs: tuple[Heredoc, ...]) -> int:
    row = node.start_point.row
    return row + 1 + sum(heredoc.lines for heredoc in heredocs if heredoc.row < row)


def parse(script: str, work: ParserWork) -> Node:
    """Adds the script's heredocs to the work. Each is read from its `path`."""
    source = script.replace("\r\n", "\n").encode()
    (root, parsed_bytes), position, look_alikes = _parse(source, work), 0, 0
    while b"<<" in source and (opener := re.compile(_OPENER).search(source, position, parsed_bytes)):
        position = opener.start() + 2
        if _opens_heredoc(root, opener.start()):
            if len(work.heredocs) >= MAX_HEREDOCS:
                raise LimitError(f"more than {MAX_HEREDOCS} heredocs")
            source = _lift(source, opener, work)
            work.spend(root.descendant_count // _NODES_PER_STEP)
            root, parsed_bytes = _parse(source, work)
        elif (look_alikes := look_alikes + 1) > MAX_HEREDOC_LOOK_ALIKES:
            raise LimitError(f"more than {MAX_HEREDOC_LOOK_ALIKES:,} of << that open no heredoc")
    while 1 < source.count(b"|") <= MAX_PIPES and (
        end := _end_of_run_on_command(root, source[:parsed_bytes])
    ):
        source = source[:end] + b";" + source[end:]
        work.spend(1 + root.descendant_count // _NODES_PER_STEP + len(source) // _LINE_BYTES_PER_STEP)
        root, parsed_bytes = _parse(source, work)
    if len(source) > MAX_SHELL_BYTES:
        raise LimitError(f"more than {MAX_SHELL_BYTES:,} bytes of shell, heredocs aside")
    if source.count(b"|") > MAX_PIPES:
        raise LimitError(f"more than {MAX_PIPES:,} pipe characters, heredocs aside")
    if parsed_bytes < len(source):
        raise LimitError(f"more than {MAX_SYNTAX_ERRORS} syntax errors")
    return root


def _parse(source: bytes, work: ParserWork) -> tuple[Node, int]:
    """The tree, and how much it covers. The errors that cut it short may yet prove to be in a heredoc."""
    text = source[:MAX_SHELL_BYTES] + b"\n"
    # The grammar's scanner hands characters to isdigit(), which crashes on some outside ASCII. So it parses a
    # stand-in of the same length, and the nodes' text is put back afterwards.
    buffer = bytearray(text.translate(_ASCII_ONLY))
    if buffer.count(b"|") > MAX_PIPES:
        # They may yet prove to be in a heredoc, so this tree serves only to find those.
        buffer = buffer.replace(b"|", b"&")
    if len(buffer) > _ALWAYS_QUICK_BYTES:
        del buffer[_rehearse(bytes(buffer), work) :]
    root = Parser(grammar("bash")).parse(buffer).root_node
    buffer[:] = text[: len(buffer)]
    return root, len(buffer)


def _rehearse(text: bytes, work: ParserWork) -> int:
    """Parses ever longer beginnings of the text, and returns how far it got before there were too many errors."""
    end = _ALWAYS_QUICK_BYTES
    while True:
        end = min(2 * end, end + _LONGEST_STAGE_BYTES, len(text))
        root, bytes_read = _parse_counting(text[:end])
        errors = _count_errors(root)
        if end == len(text) or errors > MAX_SYNTAX_ERRORS:
            work.spend(min(errors, MAX_SYNTAX_ERRORS), bytes_read // 2)
            return end


def _parse_counting(text: bytes) -> tuple[Node, int]:
    """On some broken input the scanner reads to the end again for every token, so its reading is counted."""
    chunks = 0

    def read(offset: int, _point: object) -> bytes:
        nonlocal chunks
        chunks += 1
        return text[offset : offset + _CHUNK_BYTES] if chunks <= _MAX_CHUNKS else b""

    root = Parser(grammar("bash")).parse(read).root_node
    if chunks > _MAX_CHUNKS:
        raise LimitError("the shell is too broken to parse")
    return root, chunks * _CHUNK_BYTES


def _count_errors(root: Node) -> int:
    """One error node may hold a long run of stray signs, so each of those counts."""
    count, pending = 0, [root]
    while pending and count <= MAX_SYNTAX_ERRORS:
        node = pending.pop()
        children = node.children
        if node.is_error:
            count += sum(not child.is_named and child.type not in (";", "&") for child in children)
        count += node.is_error or node.is_missing
        pending += [child for child in children if child.has_error]
    return count


def _end_of_run_on_command(root: Node, source: bytes) -> int:
    """After a pipeline of three, the grammar may take the next line for more arguments. 0 if it has not."""
    newline = -1
    while (newline := source.find(b"\n", newline + 1)) >= 0:
        node = root.descendant_for_byte_range(newline, newline + 1)
        if (
            node
            and node.type in _ON_ONE_LINE
            and not node.has_error
            and source[newline - 1 : newline] != b"\\"
        ):
            ends = [child.end_byte for child in node.children if child.type != "comment"]
            return max((end for end in ends if end <= newline), default=0)
    return 0


def _opens_heredoc(root: Node, offset: int) -> bool:
    """Not so in quotes, comments and arithmetic."""
    token = root.descendant_for_byte_range(offset, offset + 1)
    if token is None or token.type not in ("<<", "<<-", "<", "ERROR"):
        return False
    return token.parent is None or token.parent.type != "binary_expression"


def _lift(source: bytes, opener: re.Match[bytes], work: ParserWork) -> bytes:
    delimiter = re.sub(rb"""['"\\]""", b"", opener[2])
    line = re.compile(rb"""(?:'[^']*'|"(?:\\.|[^"\\])*+"|\\.|[^\n#]|#[^\n]*)*+""", re.S).match(
        source, opener.end()
    )
    line_end = line.end() if line else len(source)
    work.spend((line_end - opener.end()) // _LINE_BYTES_PER_STEP)
    indent = rb"\t*" if opener[1] else b""
    closer = re.compile(rb"\n" + indent + re.escape(delimiter) + rb"(?=\n|\)|\Z)").search(source, line_end)
    body_end, rest = closer.span() if closer else (len(source), len(source))
    body = source[line_end + 1 : body_end + 1].decode(errors="replace")
    row, lines = source.count(b"\n", 0, line_end), source.count(b"\n", line_end, rest)
    heredoc = Heredoc(body, delimiter == opener[2], row, lines)
    work.heredocs.append(heredoc)
    work.heredoc_files[heredoc.path] = heredoc
    redirect = f"<{heredoc.path} ".encode()
    return source[: opener.start()] + redirect + source[opener.end() : line_end] + source[rest:]
