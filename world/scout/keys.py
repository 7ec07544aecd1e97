"""Keys that outlive edits: made of what a thing says and which file it is in, never of its line."""

import hashlib
from collections import Counter


def key_of(*parts: str) -> str:
    words = "\0".join(" ".join(part.split()) for part in parts)
    return hashlib.sha256(words.encode(errors="backslashreplace")).hexdigest()[:20]


class Keys:
    """Makes keys for sightings, and tells identical ones apart by their order."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def next(self, *parts: str) -> str:
        key = key_of(*parts)
        self._seen[key] += 1
        return key if self._seen[key] == 1 else f"{key}-{self._seen[key]}"
