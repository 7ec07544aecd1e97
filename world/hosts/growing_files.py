"""Follows a transcript of JSON lines while its host is still writing it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from safety.parse.json_fields import json_objects


class GrowingFiles:
    def __init__(self) -> None:
        self._read: dict[Path, int] = {}

    def new_records(self, folder: Path, pattern: str) -> Iterator[dict[str, Any]]:
        """From the whole lines that the matching files have gained since the last time."""
        for path in list(self._read) or sorted(folder.glob(pattern)):
            with suppress(OSError), path.open("rb") as file:
                file.seek(self._read.setdefault(path, 0))
                for line in file:
                    if line.endswith(b"\n"):
                        self._read[path] += len(line)
                        yield from json_objects(line.decode(errors="replace"))
