"""What a test in Python code settles: whether its branch runs, and which files are left in it."""

import ast
import re
from typing import TYPE_CHECKING

from safety.effects.shell.conditions import both, either, negated
from safety.parse.marks import FIELD_BREAK, FOUND, UNKNOWN, has_wildcard

if TYPE_CHECKING:
    from safety.effects.code.python import Reader

FALSE = ("", "False", "None", "0")


def narrow(reader: "Reader", test: ast.expr) -> dict[str, str]:
    """A test of a listed name makes its pattern narrower. Returns the variable as it was."""
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
        return {name: old for part in test.values[::-1] for name, old in narrow(reader, part).items()}
    match test:
        case ast.Call(func=ast.Attribute(attr="endswith" | "startswith" as how, value=subject), args=[text]):
            form = "*{}" if how == "endswith" else "{}*"
        case ast.Compare(left=subject, ops=[ast.Eq() | ast.In()], comparators=[text]):
            form = "*{}" if isinstance(subject, ast.Attribute) and subject.attr == "suffix" else "{}"
        case _:
            return {}
    subject = subject.value if isinstance(subject, ast.Attribute) else subject
    if not isinstance(subject, ast.Name) or not (old := reader.variables.get(subject.id, "")).endswith("*"):
        return {}
    reader.variables[subject.id] = old[:-1] + form.format(reader.value(text).split(FIELD_BREAK)[0])
    return {subject.id: old}


def holds(reader: "Reader", test: ast.expr) -> bool | None:
    """None if it could go either way, as every test in typed code is taken to."""
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=inner):
            return negated(holds(reader, inner))
        case ast.BoolOp(op=operator, values=parts):
            return (both if isinstance(operator, ast.And) else either)(
                [holds(reader, part) for part in parts]
            )
        case ast.Compare(left=left, ops=[operator], comparators=[right]):
            values = [reader.value(left), reader.value(right)]
            return _compared(values[0], operator, values[1]) if _are_certain(reader, values) else None
    value = reader.value(test)
    return value not in FALSE if _are_certain(reader, [value]) else None


def _are_certain(reader: "Reader", values: list[str]) -> bool:
    text = "".join(values)
    return bool(reader.path) and not (UNKNOWN in text or FOUND in text or has_wildcard(text) or "{" in text)


def _compared(left: str, operator: ast.cmpop, right: str) -> bool | None:
    match operator:
        case ast.Eq() | ast.Is():
            return left == right
        case ast.NotEq() | ast.IsNot():
            return left != right
        case ast.In() | ast.NotIn():
            is_in = left in right.split(FIELD_BREAK) or (
                None if left in right and FIELD_BREAK not in right else False
            )
            return is_in if isinstance(operator, ast.In) else negated(is_in)
    if not re.fullmatch(r"[0-9]{1,9} [0-9]{1,9}", f"{left} {right}"):
        return None
    if int(left) == int(right):
        return isinstance(operator, ast.LtE | ast.GtE)
    return (int(left) < int(right)) == isinstance(operator, ast.Lt | ast.LtE)
