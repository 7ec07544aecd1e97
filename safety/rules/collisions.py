"""Which files a move takes, and where each lands."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import pairwise

from safety.disk.places import is_cache
from safety.effects import Move
from safety.parse.marks import FOUND, UNKNOWN, has_wildcard
from safety.rules.context import Context

_MOST_FILES = 5_000


def collision(move: Move, context: Context) -> tuple[str, str, str] | None:
    """Two files that land on one path, in this move or with an earlier one, and that path."""
    for source, target in _landings(move, context):
        # What an earlier step put here now travels on.
        original = context.landed.pop(source, source)
        if not os.path.isfile(original) or source == target:
            continue
        first = context.landed.get(target, original)
        context.landed[target] = original
        if first != original and not context.places.is_disposable(first) and not _are_alike(first, original):
            return first, original, target
    return None


def _are_alike(first: str, second: str) -> bool:
    import filecmp

    try:
        size = os.path.getsize(first)
        return size == 0 or (size < 1_000_000 and filecmp.cmp(first, second, shallow=False))
    except OSError:
        return False


def _landings(move: Move, context: Context) -> Iterator[tuple[str, str]]:
    folder, name = os.path.split(move.destination)
    pattern = os.path.basename(move.path).replace(FOUND, "") or "*"
    is_many = FOUND in move.path or (has_wildcard(move.path) and not os.path.lexists(move.path))
    if not is_many:
        yield move.path, move.destination
        return
    is_one_name = not has_wildcard(name) and UNKNOWN not in name and name != pattern
    varies = FOUND in move.destination or has_wildcard(folder) or UNKNOWN in folder.lstrip(UNKNOWN)
    # With -execdir a relative destination lies beside each file.
    varies |= FOUND in move.path and "-execdir" in context.search and not move.origin.argv[-1].startswith("/")
    if varies or folder == UNKNOWN or not (is_one_name or name == pattern):
        return
    if is_one_name and not move.origin.argv[0].endswith("mv") and any(map(str.isdigit, name)):
        return  # In other languages, a counter is not followed past its first value.
    for path in (
        _found(move.path, context) if FOUND in move.path else sorted(context.expand(move.path))[:_MOST_FILES]
    ):
        yield path, os.path.join(folder, name if is_one_name else os.path.basename(path))


def _found(word: str, context: Context) -> Iterator[str]:
    """The files that the last search would find, by its tests of name and depth."""
    root, _, pattern = word.partition(FOUND)
    given = dict(pairwise(context.search))
    if given.get("-type") == "d" or UNKNOWN in root:
        return
    least, most = (
        int(n) if (n := given.get(key, "")[:3]).isdecimal() else 0 for key in ("-mindepth", "-maxdepth")
    )
    unwanted = [
        f"*{text.lstrip('.')}"
        for before, test, text, after in zip(
            ["", *context.search], context.search, context.search[1:], [*context.search[2:], ""], strict=False
        )
        if test in ("-path", "-name") and (before in ("!", "-not") or after == "-prune")
    ]
    fold, seen = str.lower if "-iname" in given else str, 0
    for start in context.expand(root.rstrip("/") or "/"):
        for top, folders, names in os.walk(start):
            depth = top.removeprefix(start).count("/") + 1
            folders[:] = [
                name
                for name in sorted(folders)
                if depth != most
                and name != ".git"
                and not is_cache(name)
                and not _matches(f"{top}/{name}", unwanted)
            ]
            seen += 1 + len(names)
            context.spend(1 + len(names))
            for path in (f"{top}/{name}" for name in sorted(names) if depth >= least):
                subject = path if "/" in pattern else os.path.basename(path)
                if fnmatchcase(
                    fold(subject), fold(f"*{pattern.lstrip('.')}" if "/" in pattern else pattern or "*")
                ):
                    if not _matches(path, unwanted):
                        yield path
            if seen > _MOST_FILES:
                return


def _matches(path: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(path, pattern) for pattern in patterns[:20])
