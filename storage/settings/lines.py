"""Finds the line on which a TOML file gives a key. No TOML parser that we use keeps positions."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from storage.errors import BadFileError
from storage.files import parse_toml, read_text

Keys = Sequence[str | int]
_MARK, _MOST_TRIES = "the-key-in-question", 40


def line_of(path: str | os.PathLike[str], keys: Keys, value: object) -> int | None:
    """None unless the file has that value there. Each likely word is renamed in turn, until the key moves."""
    named = [index for index, key in enumerate(keys) if isinstance(key, str)]
    if not (named and os.fspath(path).endswith(".toml") and os.path.isfile(path)):
        return None
    *above, name = keys[: named[-1] + 1]
    word = re.compile(rf"(?i)(?<![\w-]){re.escape(str(name))}(?=[\"']?\s*[=.\]])")
    with suppress(BadFileError):
        text = read_text(path)
        if value is None or value_at(parse_toml(text, path), keys) != value:
            return None
        for found in islice(word.finditer(text), _MOST_TRIES):
            with suppress(BadFileError):
                renamed = parse_toml(text[: found.start()] + _MARK + text[found.end() :], path)
                if value_at(renamed, [*above, _MARK]) is not None:
                    return text.count("\n", 0, found.start()) + 1
    return None


def value_at(table: Any, keys: Keys) -> object:
    try:
        for key in keys:
            table = table[key]
    except (LookupError, TypeError):
        return None
    return table
