"""Reads the JSON that hosts print and store. Its shape changes between versions, so a misfit counts as absent."""

import json
from contextlib import suppress
from typing import Any

_MOST_SECOND_TRIES = 100


def json_objects(stdout: str) -> list[dict[str, Any]]:
    """Every JSON object that begins a line. Hosts mix their results with notices."""
    decoder, found, position, second_tries = json.JSONDecoder(), [], 0, 0
    text = f"\n{stdout}\n{{"
    while (start := text.find("\n{", position) + 1) and (end := text.find("\n{", start)) > 0:
        position = end
        try:
            found.append(decoder.raw_decode(text[start:end])[0])
        except (ValueError, RecursionError):
            # It may hold objects that begin lines too. A failure here costs the length of the whole text.
            if (second_tries := second_tries + 1) <= _MOST_SECOND_TRIES:
                with suppress(ValueError, RecursionError):
                    value, position = decoder.raw_decode(text, start)
                    found.append(value)
    return found


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def as_objects(value: object) -> list[dict[str, Any]]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_text(value: object) -> str:
    """JSON can hold half of a surrogate pair, which can be neither stored nor printed."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def as_error(value: object) -> str:
    """Hosts give an error as a string or as an object with a message. In any other form it is still an error."""
    return as_text(as_object(value).get("message")) or as_text(value) or (repr(value) if value else "")
