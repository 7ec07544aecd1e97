"""What is known of a value in a program."""

import json
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

from safety.parse.code import Code
from safety.parse.marks import UNKNOWN, has_wildcard, unknown_from

_DEEPEST, _MOST_ITEMS = 3, 30
_FALSE = ("", "0")


class Thing(NamedTuple):
    """Anything from a library, by how it was reached, as in `sqlite3.connect.cursor`, and what it was given."""

    name: str
    given: "Sequence[Value]" = ()


class Function(NamedTuple):
    code: Code
    # The variables around its definition, and its file.
    scope: "Scope"
    path: str


class Import(NamedTuple):
    """A module that is read only once its name is used."""

    name: str
    importer: str


# A path is its text. A module of the project's, a class and an object are each a dict.
Value: TypeAlias = "str | list[Value] | dict[str, Value] | Thing | Function | Import"
Scope: TypeAlias = "dict[str, Value]"


class Call(NamedTuple):
    """`name` is in full, as in `os.path.join`. `options` are the keywords, or the fields of objects among `args`."""

    name: str
    owner: Value
    args: list[Value]
    options: Scope

    @property
    def method(self) -> str:
        return self.name.rpartition(".")[2].removesuffix("Sync")

    @property
    def subjects(self) -> list[Value]:
        """`os.remove(p)` and `p.unlink()` both act on p."""
        return (
            self.args
            if isinstance(self.owner, Thing) and self.owner.name[:1] != "?"
            else [self.owner, *self.args]
        )

    def text(self, index: int) -> str:
        subjects = self.subjects
        return text_of(subjects[index]) if index < len(subjects) else UNKNOWN

    def option(self, *names: str) -> str:
        return next((text_of(self.options[name]) for name in names if name in self.options), "")


def text_of(value: Value, depth: int = _DEEPEST) -> str:
    if isinstance(value, str):
        return value
    if not depth or isinstance(value, Function | Import):
        return UNKNOWN
    if isinstance(value, Thing):
        return unknown_from(*(text_of(item, depth - 1) for item in value.given))
    if isinstance(value, list):
        return " ".join(text_of(item, depth - 1) for item in value[:_MOST_ITEMS])
    fields = {key: text_of(item, depth - 1) for key, item in islice(value.items(), _MOST_ITEMS)}
    return json.dumps(fields, ensure_ascii=False)


def items_of(value: Value) -> list[Value]:
    """What a loop over it would get. A wildcard, or what is unknown, stands for all of its items."""
    if value == Thing("os.environ"):
        return [UNKNOWN]  # Only the names.
    return [*value] if isinstance(value, list | dict) else [value]


def is_certain(value: Value) -> bool:
    if isinstance(value, list):
        return all(isinstance(item, str) and is_certain(item) for item in value)
    return isinstance(value, str) and value.isascii() and not has_wildcard(value)


def truth_of(value: Value) -> bool | None:
    """None if it could go either way. An empty list may have been filled in a way that is not followed."""
    return value not in _FALSE if is_certain(value) and value != [] else None


def as_value(truth: bool | None) -> str:
    return UNKNOWN if truth is None else "true" if truth else ""
