"""Expands the body of a heredoc whose delimiter was not quoted."""

import re
from typing import TYPE_CHECKING

from safety.parse.marks import UNKNOWN

if TYPE_CHECKING:
    from safety.effects.shell.interpreter import Shell

_SPECIAL = r"\\([$`\\\n])|\$\{?(\w+)\}?|`([^`]*)`|\$\("
_WITHIN_SUBSTITUTION = r"""'[^']*'|"(?:\\.|[^"\\])*+"|\\.|[()]"""


def expand_body(shell: "Shell", body: str) -> str:
    parts, position, special = [], 0, re.compile(_SPECIAL)
    while match := special.search(body, position):
        parts.append(body[position : match.start()])
        position = match.end()
        if match[1]:
            parts.append(match[1].strip("\n"))
        elif match[2]:
            parts.append(shell.variable(match[2]))
        elif match[3] is not None:
            parts.append(shell.fork().run_script(match[3]).rstrip("\n"))
        else:
            end = _closing_parenthesis(body, position)
            is_arithmetic = body[position : position + 1] == "("
            parts.append(
                UNKNOWN if is_arithmetic else shell.fork().run_script(body[position:end]).rstrip("\n")
            )
            position = end + 1
        shell.trace.spend(0, len(parts[-1]))
    return "".join(parts) + body[position:]


def _closing_parenthesis(body: str, start: int) -> int:
    depth = 1
    for token in re.compile(_WITHIN_SUBSTITUTION).finditer(body, start):
        depth += (token[0] == "(") - (token[0] == ")")
        if depth == 0:
            return token.start()
    return len(body)
