"""The files that differ between two commits, each with its diff as git gives it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from world.git import git

# A diff past these is named, with the command that prints it, so that memory stays small.
MAX_FILE_BYTES, MAX_TOTAL_BYTES, MAX_FILES_LEFT_OUT = 2_000_000, 8_000_000, 500
Status = Literal["added", "changed", "deleted", "renamed"]
_STATUSES: dict[str, Status] = {"A": "added", "D": "deleted", "R": "renamed"}
# Plumbing, which the user's diff settings do not reach.
_COMPARE = ("diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none")


@dataclass(frozen=True)
class FileChange:
    path: str
    old_path: str
    status: Status
    added: int = 0
    removed: int = 0
    diff: str = ""
    # Why there is no diff, if there is none.
    not_shown: Literal["binary", "large"] | None = None
    size: int = 0


class _Entry(NamedTuple):
    old_blob: str
    blob: str
    letter: str
    old_path: str
    path: str


def change_from(path: str, old_path: str, status: Status, diff: bytes, size: int) -> FileChange:
    text = diff.decode(errors="replace")
    if "\0" in text and "\ufffd" in text:  # A stray NUL alone must not hide a source file.
        return FileChange(path, old_path, status, not_shown="binary", size=size)
    hunks = "".join(part.partition("\n@@")[2] for part in text.split("\ndiff --git "))
    return FileChange(path, old_path, status, hunks.count("\n+"), hunks.count("\n-"), text, size=size)


def changes_between(repository: str, base: str, tip: str) -> list[FileChange]:
    if base == tip:
        return []
    entries, _ = _read(git(repository, *_COMPARE, "--no-renames", base, tip))
    sizes = _sizes(repository, entries)
    large = _too_large(entries, sizes)
    changes = [
        FileChange(e.path, e.path, _STATUSES.get(e.letter, "changed"), not_shown="large", size=sizes[e.blob])
        for e in large
    ]
    if len(large) < len(entries):
        # With --text, no attribute can pass a source file off as binary.
        options = ["--patch", "--text", "--find-renames", base, tip, "--", ":(top)"]
        options += [f":(top,exclude,literal){entry.path}" for entry in large]
        entries, patch = _read(git(repository, *_COMPARE, *options))
        diffs = iter(re.split(rb"(?m)^(?=diff --git )", os.fsencode(f"{patch}\n"))[1:])
        for entry in entries:
            # A file that becomes a link, or the reverse, is shown as a deletion and an addition.
            diff = next(diffs) + (next(diffs) if entry.letter == "T" else b"")
            status = _STATUSES.get(entry.letter, "changed")
            changes.append(change_from(entry.path, entry.old_path, status, diff, sizes[entry.blob]))
    return sorted(changes, key=lambda change: change.path)


def _read(output: str) -> tuple[list[_Entry], str]:
    """The entries, and the patch that follows them."""
    listing, _, patch = output.partition("\0\0")
    words: Iterator[str] = iter(listing.rstrip("\0").split("\0") if listing else ())
    entries = []
    for facts in words:
        *_, old_blob, blob, status = facts.split()
        old_path = next(words)
        entries.append(
            _Entry(old_blob, blob, status[0], old_path, next(words) if status[0] == "R" else old_path)
        )
    return entries, patch


def _sizes(repository: str, entries: list[_Entry]) -> dict[str, int]:
    blobs = "".join(f"{entry.old_blob}\n{entry.blob}\n" for entry in entries)
    rows = git(repository, "cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=blobs).splitlines()
    return {blob: int(size) if size.isdecimal() else 0 for blob, size in map(str.split, rows)}


def _too_large(entries: list[_Entry], sizes: dict[str, int]) -> list[_Entry]:
    """The smallest are shown first."""
    large, total = [], 0
    for size, entry in sorted((max(sizes[entry.old_blob], sizes[entry.blob]), entry) for entry in entries):
        total += size
        if size > MAX_FILE_BYTES or total > MAX_TOTAL_BYTES:
            large.append(entry)
    return large if len(large) <= MAX_FILES_LEFT_OUT else entries
