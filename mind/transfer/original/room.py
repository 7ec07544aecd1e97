"""Keeps an import from making moods.toml or thoughts.toml too large to be read again."""

import os
from typing import Any

from storage.files import MAX_FILE_BYTES
from storage.settings.config_file import inline

MAX_NEW_ENTRIES = 300
FULL = (
    f"the rest does not fit: up to {MAX_NEW_ENTRIES} entries at a time, and {MAX_FILE_BYTES:,} bytes in all"
)
# For each table's heading, and for the comments that a new file starts with.
_HEADING_BYTES, _SPARE_BYTES = 250, 10_000


class Room:
    def __init__(self, path: str) -> None:
        self._bytes = MAX_FILE_BYTES - _SPARE_BYTES - (os.path.getsize(path) if os.path.exists(path) else 0)
        self._entries = MAX_NEW_ENTRIES

    def admits(self, table: dict[str, Any]) -> bool:
        self._bytes -= len(inline(table).encode()) + _HEADING_BYTES
        self._entries -= 1
        return min(self._bytes, self._entries) >= 0
