"""Expands wildcards against the disk."""

import os
from itertools import islice

from safety.disk.git import NoAnswerError
from safety.parse.marks import has_wildcard

MAX_FILES = 20_000


def expand(path: str) -> list[str]:
    """The existing paths that a word stands for."""
    if os.path.lexists(path):
        return [path]
    if not has_wildcard(path):
        return []
    import glob

    parts = path.split("/")
    if sum(map(has_wildcard, parts)) > 4:
        raise NoAnswerError("the pattern is too wide to check")
    # Brackets in a folder that exists, such as app/[id], are part of its name.
    fixed = next(n for n in range(len(parts), 0, -1) if n == 1 or os.path.isdir("/".join(parts[:n])))
    matches = list(
        islice(glob.iglob("/".join([glob.escape("/".join(parts[:fixed])), *parts[fixed:]])), MAX_FILES)
    )
    if len(matches) == MAX_FILES:
        raise NoAnswerError("there are too many files to check")
    return matches
