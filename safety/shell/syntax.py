"""Parsing, with tree-sitter-bash.

Its grammar misreads much of what may follow `<<EOF` on a line, so each heredoc is first lifted out of the text
and replaced by a redirect from a made-up file.
"""

import re
from importlib.machinery import ExtensionFileLoader, PathFinder
from typing import NamedTuple

from tree_sitter import Language, Node, Parser

from safety.effects import LimitError

MAX_SHELL_BYTES = 256_000
MAX_HEREDOCS = 100
HEREDOC_FOLDER = "/dev/heredoc/"

_ASCII_ONLY = bytes(range(128)) + b"." * 128
_OPENER = rb"""(?<!<)<<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"\\])+)"""


def _load_grammar() -> Language:
    """Loads the compiled module alone. Its package's own imports would be a fifth of a call with no resident."""
    package = PathFinder.find_spec("tree_sitter_bash")
    spec = package and PathFinder.find_spec("tree_sitter_bash._binding", package.submodule_search_locations)
    if not spec or not isinstance(spec.loader, ExtensionFileLoader):
        raise ImportError("tree-sitter-bash is not installed")
    binding = spec.loader.create_module(spec)
    spec.loader.exec_module(binding)
    return Language(binding.language())


_BASH = _load_grammar()


class Heredoc(NamedTuple):
    body: str
    expands: bool


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def parse(script: str, heredocs: list[Heredoc]) -> Node:
    """Adds the script's heredocs to `heredocs`. The nth is read from HEREDOC_FOLDER + n."""
    source = script.replace("\r\n", "\n").encode()
    root, position = _parse(source), 0
    while b"<<" in source and (opener := re.compile(_OPENER).search(source, position, MAX_SHELL_BYTES)):
        position = opener.start() + 2
        if _opens_heredoc(root, opener.start()):
            if len(heredocs) >= MAX_HEREDOCS:
                raise LimitError(f"more than {MAX_HEREDOCS} heredocs")
            source = _lift(source, opener, heredocs)
            root = _parse(source)
    if len(source) > MAX_SHELL_BYTES:
        raise LimitError(f"more than {MAX_SHELL_BYTES:,} bytes of shell, heredocs aside")
    return root


def _parse(source: bytes) -> Node:
    text = source[:MAX_SHELL_BYTES] + b"\n"
    # The grammar's scanner hands characters to isdigit(), which crashes on some outside ASCII. So it parses a
    # stand-in of the same length, and the nodes' text is put back afterwards.
    buffer = bytearray(text.translate(_ASCII_ONLY))
    root = Parser(_BASH).parse(buffer).root_node
    buffer[:] = text
    return root


def _opens_heredoc(root: Node, offset: int) -> bool:
    """Not so in quotes, comments and arithmetic."""
    token = root.descendant_for_byte_range(offset, offset + 1)
    if token is None or token.type not in ("<<", "<<-", "<", "ERROR"):
        return False
    return token.parent is None or token.parent.type != "binary_expression"


def _lift(source: bytes, opener: re.Match[bytes], heredocs: list[Heredoc]) -> bytes:
    delimiter = re.sub(rb"""['"\\]""", b"", opener[2])
    line = re.compile(rb"""(?:'[^']*'|"(?:\\.|[^"\\])*+"|\\.|[^\n#]|#[^\n]*)*+""", re.S).match(
        source, opener.end()
    )
    line_end = line.end() if line else len(source)
    indent = rb"\t*" if opener[1] else b""
    closer = re.compile(rb"\n" + indent + re.escape(delimiter) + rb"(?=\n|\)|\Z)").search(source, line_end)
    body_end, rest = closer.span() if closer else (len(source), len(source))
    body = source[line_end + 1 : body_end + 1].decode(errors="replace")
    heredocs.append(Heredoc(body, expands=delimiter == opener[2]))
    redirect = f"<{HEREDOC_FOLDER}{len(heredocs) - 1} ".encode()
    return source[: opener.start()] + redirect + source[opener.end() : line_end] + source[rest:]
