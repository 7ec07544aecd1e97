"""What operators and indexing give, as far as paths, commands and tests of the command line need."""

import os
import re

from safety.effects.code.values import Value, as_value, is_certain, items_of, text_of, truth_of
from safety.effects.shell.conditions import negated
from safety.parse.marks import UNKNOWN, passed_on, unknown_from
from storage.secrets.names import is_secret_name

_OPPOSITES = {"!=": "==", "!==": "==", "is not": "==", "not in": "in", "<=": ">", ">=": "<"}


def operated(sign: str, operands: list[Value], unset_means_default: bool = False) -> Value:
    match sign, operands:
        case "not" | "!", [value]:
            return as_value(negated(truth_of(value)))
        case _, [_, _] if sign in _OPPOSITES:
            return operated("not", [operated(_OPPOSITES[sign], operands)])
        case "or" | "||" | "??", [left, right]:
            is_unset = unset_means_default and left == UNKNOWN and right != "true"
            return right if truth_of(left) is False or (is_unset and right) else left
        case "and" | "&&", [left, right]:
            return right if truth_of(left) else as_value(False if "" in (left, right) else None)
        case "==" | "===" | "is", [left, right] if is_certain(left) and is_certain(right):
            return as_value(left == right)
        case "in", [str() as left, list() as right] if is_certain(left) and is_certain(right) and right:
            return as_value(left in right)
        case "<" | ">", [str() as left, str() as right] if re.fullmatch(
            r"\d{1,9} \d{1,9}", f"{left} {right}"
        ):
            return as_value(int(left) < int(right) if sign == "<" else int(left) > int(right))
        case "+", [list() as left, right]:
            return left + items_of(right)
        case "+" | ".", [left, right]:
            text = text_of(left) + text_of(right)
            return UNKNOWN if text.isdigit() else text
        case "/", [left, right]:
            return os.path.join(text_of(left), text_of(right))
        case "%", [str() as template, values]:
            return filled(template, r"%[sd]", items_of(values))
    return UNKNOWN


def filled(template: str, slot: str, values: list[Value]) -> str:
    rest = map(text_of, values)
    return re.sub(slot, lambda _: next(rest, UNKNOWN), template)


def item_of(whole: Value, key: str) -> Value:
    """`key` may also be a slice, as it is written."""
    if isinstance(whole, dict):
        return whole.get(key, UNKNOWN)
    if not isinstance(whole, list):
        return passed_on(text_of(whole)) if is_secret_name(key) else unknown_from(text_of(whole))
    if key == "length":
        return str(len(whole)) if whole and is_certain(whole) else UNKNOWN
    if re.fullmatch(r"[0-9]{1,4}:", key):
        return whole[int(key[:-1]) :]
    if re.fullmatch(r"[0-9]{1,4}", key) and int(key) < len(whole):
        return whole[int(key)]
    return "" if key.isdigit() and is_certain(whole) else UNKNOWN
