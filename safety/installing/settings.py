"""Reads and edits a host's settings file."""

import json
import os
from typing import Any

from storage.errors import BadFileError
from storage.files import read_text, write_atomically

GUARD_ID = "intrusive-thoughts"


def read_settings(path: str | os.PathLike[str], *, to_rewrite: bool = False) -> dict[str, Any]:
    """Some hosts allow comments, which can be read but would not survive a rewrite."""
    text = (read_text(path) if os.path.exists(path) else "").strip() or "{}"
    try:
        settings = json.loads(text) if to_rewrite else _with_comments(text)
    except (ValueError, RecursionError) as error:
        problem = f"{path}: not plain JSON ({error})."
        if to_rewrite:
            problem += " It was left as it is. With --print, the same command shows what to add by hand."
        raise BadFileError(problem) from None
    if not isinstance(settings, dict):
        raise BadFileError(f"{path}: expected a JSON object")
    return settings


def _with_comments(text: str) -> object:
    """json5 is far slower, and the health checks read these files often."""
    try:
        return json.loads(text)
    except ValueError:
        import json5

        return json5.loads(text)


def write_settings(path: str | os.PathLike[str], settings: dict[str, Any]) -> None:
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    write_atomically(path, json.dumps(settings, indent=2, ensure_ascii=False) + "\n")


def put(settings: dict[str, Any], keys: list[str], value: object) -> None:
    """An empty value removes the key, and any table that this leaves empty."""
    if keys[1:]:
        inner = settings.get(keys[0], {})
        put(inner, keys[1:], value)
        value = inner
    if value:
        settings[keys[0]] = value
    else:
        settings.pop(keys[0], None)
