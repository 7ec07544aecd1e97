"""Decodes text, and cuts it to a length."""

from typing import Literal


def is_utf16(data: bytes) -> bool:
    """By its byte order mark, which PowerShell writes."""
    return data.startswith((b"\xff\xfe", b"\xfe\xff"))


def decoded(data: bytes) -> str:
    """The text of a file that another program wrote. What cannot be read becomes U+FFFD."""
    return data.decode("utf-16" if is_utf16(data) else "utf-8-sig", "replace")


def cut(text: str, limit: int, keep: Literal["start", "end", "both"] = "start") -> str:
    """At most `limit` characters, the note of the cut included. Mask secrets first: half of one is not recognised.

    A single line is cut with an ellipsis. In a longer text, a line says how much is left out.
    """
    if len(text) <= limit:
        return text
    note_room = len(_note(len(text))) + 2  # With a line break on each side.
    has_note = "\n" in text.strip() and limit >= 2 * note_room
    room = max(0, limit - (note_room if has_note else 1))
    head = {"start": room, "end": 0, "both": room // 2}[keep]
    start, end = text[:head], text[len(text) - (room - head) :]
    if not has_note:
        return f"{start.rstrip()}…{end.lstrip()}"
    return "\n".join(part for part in (start, _note(len(text) - room), end) if part)


def _note(left_out: int) -> str:
    return f"[{left_out:,} characters are left out.]"
