"""Word expansion: quotes, variables, braces, tildes and substitutions. Wildcards are left for the disk."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from tree_sitter import Node

from safety.effects.shell.ledger import captured
from safety.parse.bash import text_of, unescape
from safety.parse.marks import (
    BRACE_CLOSE,
    BRACE_COMMA,
    BRACE_OPEN,
    FIELD_BREAK,
    SECRET,
    UNKNOWN,
    carriers_in,
    without_carriers,
)

if TYPE_CHECKING:
    from safety.effects.shell.interpreter import Shell

_BRACES = str.maketrans("{,}", BRACE_OPEN + BRACE_COMMA + BRACE_CLOSE)
_LITERAL = str.maketrans(BRACE_OPEN + BRACE_COMMA + BRACE_CLOSE + FIELD_BREAK, "{,} ")
_SPLIT = str.maketrans(" \t\n", FIELD_BREAK * 3)
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution")
# Up to this many characters tell one key from another, and give nothing away.
_HARMLESS_CHARACTERS = 12
_MAX_TRIMMED = 1000


def fields(shell: "Shell", nodes: Iterable[Node]) -> list[str]:
    """The arguments that these words become."""
    words: list[str] = []
    end = -1
    for node in nodes:
        expanded = _expand(shell, node, quoted=False)
        if words and _is_one_word(node, end):
            words[-1] += expanded
        else:
            words.append(_with_home(shell, node, expanded))
        end = node.end_byte
    result = []
    for word in words:
        if word.isascii():
            result.append(word)
            continue
        for alternative in _alternatives(shell, word):
            parts = alternative.split(FIELD_BREAK)
            result += [part.translate(_LITERAL) for part in parts if part or len(parts) == 1]
    return result


def _is_one_word(node: Node, previous_end: int) -> bool:
    """The grammar splits some words, such as one that is continued on the next line."""
    gap = node.start_byte - previous_end
    if gap != 2:
        return gap == 0
    # Only a backslash lets a command's words go on to the next line.
    return (
        node.start_point.column == 0
        and node.parent is not None
        and node.parent.type not in ("array", "ERROR")
    )


def value(shell: "Shell", node: Node) -> str:
    """One word, not split, as on the right of an assignment."""
    if node.type == "array":
        return FIELD_BREAK.join(fields(shell, node.named_children))
    return _with_home(shell, node, _expand(shell, node, quoted=True)).translate(_LITERAL)


def _with_home(shell: "Shell", node: Node, word: str) -> str:
    if not word.startswith("~") or not text_of(node).startswith("~"):
        return word
    user, slash, rest = word[1:].partition("/")
    home = shell.variable({"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(user, "HOME"))
    if user not in ("", "+", "-"):
        home = "/root" if user == "root" else os.path.join(os.path.dirname(home).rstrip("/") or "/home", user)
    return home + slash + rest


def _expand(shell: "Shell", node: Node, quoted: bool) -> str:
    kind = node.type
    if kind == "word":
        text = text_of(node)
        if "\\" in text:
            return re.sub(
                r"(?s)\\(.)|[{,}]", lambda m: m[1].strip("\n") if m[1] else m[0].translate(_BRACES), text
            )
        return text.translate(_BRACES) if "{" in text or "," in text or "}" in text else text
    if kind == "raw_string":
        return text_of(node)[1:-1]
    if kind == "string":
        return _double_quoted(shell, node)
    if kind in ("concatenation", "command_name", "translated_string"):
        return "".join(_expand(shell, child, quoted) for child in node.children)
    if kind == "ansi_c_string":
        return unescape(text_of(node)[2:-1])
    if kind in _EXPANSIONS:
        result = _substituted(shell, node) if kind == "command_substitution" else _parameter(shell, node)
        shell.trace.spend(0, len(result))
        return result if quoted else (result.translate(_SPLIT) or FIELD_BREAK)
    if kind == "process_substitution":
        path = f"/dev/fd/{100 + len(shell.trace.files)}"
        shell.trace.files[path] = shell.substitute(node)
        return path
    if kind == "brace_expression":
        return _number_range(text_of(node))
    if node.named_child_count:
        shell.visit_substitutions(node)
        return UNKNOWN
    return text_of(node)


def _substituted(shell: "Shell", node: Node) -> str:
    result = shell.substitute(node)
    if SECRET not in result:
        return result
    # What these are given is loaded into the environment, which the interpreter follows by itself.
    command = node.parent.parent if node.parent and node.parent.type == "string" else node.parent
    is_loaded = command and re.match(r"(?:\w+=\S* )*(?:eval|env|export|declare)\s", text_of(command)[:200])
    return without_carriers(result) if is_loaded else captured(shell, result)


def _number_range(text: str) -> str:
    bounds = re.fullmatch(r"\{(\d{1,9})\.\.(\d{1,9})\}", text)
    if not bounds or not 0 < int(bounds[2]) - int(bounds[1]) < 10:
        return "[0-9]*"
    return BRACE_OPEN + BRACE_COMMA.join(map(str, range(int(bounds[1]), int(bounds[2]) + 1))) + BRACE_CLOSE


def _double_quoted(shell: "Shell", node: Node) -> str:
    # Literal text is taken from the source, as the tree leaves out some of the white space.
    source, parts, position = node.text or b"", [], 1
    for child in node.named_children:
        if child.type != "string_content":
            raw = child.text or b""
            start = child.start_byte - node.start_byte + len(raw) - len(raw.lstrip())
            parts += [_unquoted(source[position:start]), _expand(shell, child, quoted=True)]
            position = child.end_byte - node.start_byte
    return "".join(parts) + _unquoted(source[position:-1])


def _unquoted(source: bytes) -> str:
    text = source.decode(errors="replace")
    return re.sub(r'\\([$`"\\])|\\\n', lambda match: match[1] or "", text) if "\\" in text else text


def _alternatives(shell: "Shell", word: str) -> list[str]:
    done, pending = [], [word]
    while pending:
        current = pending.pop()
        group = BRACE_OPEN in current and re.search(
            f"{BRACE_OPEN}([^{BRACE_OPEN}{BRACE_CLOSE}]*){BRACE_CLOSE}", current
        )
        if not group:
            done.append(current)
            continue
        choices = group[1].split(BRACE_COMMA) if BRACE_COMMA in group[1] else [f"{{{group[1]}}}"]
        shell.trace.spend(len(choices), len(choices) * len(current))
        pending += [
            current[: group.start()] + choice + current[group.end() :] for choice in reversed(choices)
        ]
    return done


def _parameter(shell: "Shell", node: Node) -> str:
    parts = [child for child in node.children if child.type not in ("$", "${", "}")]
    if len(parts) > 1 and parts[0].type == "!" and parts[1].type == "variable_name":
        shows_value = not any(part.type in (":+", "+", "@", "*") for part in parts[2:])
        return (
            UNKNOWN + carriers_in(shell.variable(shell.variable(text_of(parts[1]))))
            if shows_value
            else UNKNOWN
        )
    if not parts or not parts[0].is_named:
        return UNKNOWN
    name, _, index = text_of(parts[0]).rstrip("]").partition("[")
    current = shell.variable("@" if name == "*" else name)
    if index not in ("", "@", "*"):
        items = current.split(FIELD_BREAK)
        current = items[int(index)] if index in map(str, range(len(items))) else UNKNOWN
    if len(parts) == 1:
        return current
    operator, operand = parts[1].type, "".join(value(shell, part) for part in parts[2:])
    if operator in (":-", "-", ":=", "="):
        return current or operand
    if operator in (":?", "?"):
        return current
    if operator in (":+", "+"):
        return operand if current else ""
    if (
        operator in ("%", "%%", "#", "##")
        and UNKNOWN not in current
        and len(current + operand) < _MAX_TRIMMED
    ):
        shell.trace.spend(len(current) // 10)
        return _trimmed(current, operator, operand)
    return UNKNOWN + carriers_in(current) if _keeps_most(text_of(node)) else UNKNOWN


def _keeps_most(expansion: str) -> bool:
    """Unlike `${KEY:0:4}`, `${KEY: -4}` and `${KEY//?/*}`, which are how a secret is shown safely."""
    part = re.search(r":(?:\d*:|\s*\(?-)(\d{1,9})\)?\}$", expansion)
    return int(part[1]) > _HARMLESS_CHARACTERS if part else not re.search(r"//\?/|/\*/|%%[_-]\*\}", expansion)


def _trimmed(text: str, operator: str, pattern: str) -> str:
    lengths = range(len(text), -1, -1) if len(operator) == 2 else range(len(text) + 1)
    for length in lengths:
        cut = length if operator[0] == "#" else len(text) - length
        removed, kept = (text[:cut], text[cut:]) if operator[0] == "#" else (text[cut:], text[:cut])
        if fnmatchcase(removed, pattern):
            return kept
    return text
