"""Decides a script's tests where its arguments settle them. None stands for a test that could go either way."""

import operator
import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from tree_sitter import Node

from safety.effects.shell import words
from safety.parse.bash import text_of
from safety.parse.marks import UNKNOWN, has_wildcard

if TYPE_CHECKING:
    from safety.effects.shell.interpreter import Shell

_NUMERIC = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_NUMERIC |= {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}
_ON_DISK = {"-e": os.path.exists, "-f": os.path.isfile, "-d": os.path.isdir}
_LONGEST_PATTERN = 100


def negated(outcome: bool | None) -> bool | None:
    return None if outcome is None else not outcome


def either(outcomes: Iterable[bool | None]) -> bool | None:
    found = set(outcomes)
    return True if True in found else None if None in found else False


def both(outcomes: Iterable[bool | None]) -> bool | None:
    return negated(either(map(negated, outcomes)))


def is_certain(value: str) -> bool:
    """A wildcard or a list stands for many values in turn."""
    return value.isascii() and " " not in value and "{" not in value and not has_wildcard(value)


def matches(value: str, pattern: str) -> bool | None:
    if pattern == "*":
        return True
    if not (is_certain(value) and pattern.isascii()) or re.search(r"[({]|\[:", pattern):
        return None
    return fnmatchcase(value, pattern) if len(value + pattern) <= _LONGEST_PATTERN else None


def pattern_of(shell: "Shell", node: Node) -> str:
    pattern = words.value(shell, node)
    # The grammar leaves the quotes and variables of some patterns unread.
    return UNKNOWN if re.search(r"""["'$\\]""", pattern) else pattern


def test_words(shell: "Shell", node: Node) -> list[str]:
    """The words between the brackets. The grammar's own nesting of them is often wrong."""
    if node.type.endswith("_expression") or node.type == "test_command":
        inner = node.children[1:-1] if node.type == "test_command" else node.children
        return [word for child in inner for word in test_words(shell, child)]
    return [words.value(shell, node) if node.is_named else text_of(node)]


def decide(shell: "Shell", test: list[str]) -> bool | None:
    if "(" in test or len(test) > _LONGEST_PATTERN:
        return None
    for signs, combined in ((("||", "-o"), either), (("&&", "-a"), both)):
        if len(test) > 3 and (cut := next((n for n, word in enumerate(test) if word in signs), 0)):
            return combined([decide(shell, test[:cut]), decide(shell, test[cut + 1 :])])
    match test:
        case [left, "=" | "==" | "!=" as sign, right]:
            same = None if re.search(r"""["'$\\]""", right) or right == "*" else matches(left, right)
            return negated(same) if sign == "!=" else same
        case ["!", _, *_]:
            return negated(decide(shell, test[1:]))
        case [left, sign, right] if sign in _NUMERIC and re.fullmatch(
            r"[0-9]{1,9} [0-9]{1,9}", f"{left} {right}"
        ):
            return bool(_NUMERIC[sign](int(left), int(right)))
        case ["-z", value]:
            return negated(decide(shell, [value]))
        case ["-n", value] | [value]:
            return bool(value) if is_certain(value) else None
        case [sign, word] if sign in _ON_DISK and word and shell.machine == "local":
            # Any program may have made a file that is missing now, so only presence is certain.
            path = shell.path(word)
            return (_ON_DISK[sign](path) and not shell.trace.may_have_removed(path)) or None
    return None
