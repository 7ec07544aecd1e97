"""The files that unpacking an archive would replace."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice

from safety.effects import Write
from safety.effects.shell.state import State
from safety.parse.marks import without_marks

# A tar file has no index, so listing it means unpacking it in memory.
_MOST_BYTES = 20_000_000
_MOST_MEMBERS = 2_000
_MOST_NAMED = 200
_MEMBERS_PER_STEP = 2


def unpack(shell: State, archive: str, folder: str, wanted: list[str], strip: int = 0) -> None:
    """`strip` is the number of leading folders to drop, or -1 for all. What cannot be listed names only the folder."""
    root, path = shell.path(folder or "."), shell.path(archive)
    shell.emit(Write(shell.origin, root, "append"))
    if shell.machine != "local" or not archive or not os.path.isdir(root):
        return
    names = _members(path) if os.path.isfile(path) else []
    shell.trace.spend(len(names) // _MEMBERS_PER_STEP)
    chosen = [
        name
        for name in names
        if not wanted
        or any(fnmatchcase(name, word) or name.startswith(f"{word.rstrip('/')}/") for word in wanted[:20])
    ]
    kept = ("/".join(name.lstrip("/").split("/")[strip:]) for name in chosen or wanted)
    replaced = [os.path.normpath(name) for name in kept if name and os.path.lexists(os.path.join(root, name))]
    if len(replaced) > _MOST_NAMED:
        replaced = [name.partition("/")[0] for name in replaced]
    for name in islice(dict.fromkeys(replaced), 5 * _MOST_NAMED):
        shell.write(os.path.join(root, name))


def _members(path: str) -> list[str]:
    names: list[str] = []
    try:
        names.extend(map(without_marks, islice(_listing(path), _MOST_MEMBERS)))
    except (
        Exception
    ):  # Each kind of compression fails in its own way, and a damaged archive unpacks this far too.
        return names
    return names


def _listing(path: str) -> Iterator[str]:
    import tarfile
    import zipfile

    if zipfile.is_zipfile(path) and ".t" not in os.path.basename(path)[-8:]:
        with zipfile.ZipFile(path) as zipped:
            yield from (name for name in zipped.namelist() if not name.endswith("/"))
        return
    with tarfile.open(path) as packed:
        for member in packed:
            if not member.isdir():
                yield member.name
            if member.offset_data + member.size > _MOST_BYTES:
                return
