"""Deleting, moving, copying and editing a file, for any program or library that does so."""

import os
from contextlib import suppress

from safety.disk.git import NoAnswerError
from safety.disk.globs import expand
from safety.disk.secret_files import is_secret
from safety.effects import Delete, Move, Write
from safety.effects.shell.interpreter import Shell
from safety.parse.marks import FOUND, UNKNOWN, has_wildcard

_MOST_ENTRIES_COMPARED = 2_000
_MOST_REPLACED = 200
_STEPS_PER_PATTERN = 50
_EVERYTHING_HERE = (".", "./", "*", "./*", ".*", f"./{FOUND}")


def delete(shell: Shell, word: str, *, recursive: bool) -> None:
    if not word:
        return
    shell.emit(Delete(shell.origin, shell.path(word), recursive, shell.bulk))
    if shell.cwd_if_cd_failed and word in _EVERYTHING_HERE:
        unmoved = shell.fork()
        unmoved.cwd = shell.cwd_if_cd_failed
        shell.emit(Delete(unmoved.origin, unmoved.path(word), recursive, shell.bulk))


def move(shell: Shell, source: str, target: str, *, keep_existing: bool = False) -> None:
    if shell.path(target).startswith("/dev/null"):
        delete(shell, source, recursive=True)
    else:
        _land(shell, source, target, shell.contents(source), keep_existing)
        shell.emit(Move(shell.origin, shell.path(source).rstrip("/") or "/", shell.path(target).rstrip("/")))


def copy(shell: Shell, source: str, target: str, *, keep_existing: bool = False) -> None:
    # A copy that is itself guarded as a secret, such as .env.bak, shows nothing to anyone.
    text = shell.contents(source) if is_secret(shell.path(target)) else shell.read(source)
    _land(shell, source, target, text, keep_existing)


def _land(shell: Shell, source: str, target: str, text: str, keep_existing: bool) -> None:
    """Names just the files that would be replaced, where a folder or a wildcard would stand for many more."""
    start, end = shell.path(source), shell.path(target)
    replaced = None
    if shell.machine == "local" and not keep_existing:
        replaced = (
            _matches_in_both(shell, start, end) if has_wildcard(end) else _files_in_both(shell, start, end)
        )
    shell.write(target, text, keep_existing=keep_existing or replaced is not None)
    for path in replaced or ():
        shell.write(path)


def _matches_in_both(shell: Shell, source: str, target: str) -> list[str] | None:
    """For `a/*.txt` landing in a folder. None if the files cannot be listed, as an earlier step may make them."""
    folder, name = os.path.split(target)
    if (
        name != os.path.basename(source)
        or FOUND in source
        or has_wildcard(folder)
        or UNKNOWN in source + folder
    ):
        return None
    matches = paths_matching(shell, source)
    shared = []
    for path in matches or ():
        if os.path.lexists(there := os.path.join(folder, os.path.basename(path))):
            inside = _files_in_both(shell, path, there)
            shared += [there] if inside is None else inside
    return shared if matches and len(shared) <= _MOST_REPLACED else None


def paths_matching(shell: Shell, pattern: str) -> list[str] | None:
    shell.trace.spend(_STEPS_PER_PATTERN)
    with suppress(NoAnswerError):
        return expand(pattern)
    return None


def _files_in_both(shell: Shell, source: str, target: str) -> list[str] | None:
    """What copying one folder over another replaces. None if they are not two folders, or are too large to tell."""
    if not os.path.isdir(target) or not os.path.isdir(source):
        return None
    shared, seen = [], 0
    for top, folders, names in os.walk(source):
        below = os.path.relpath(top, source)
        shell.trace.spend(1 + len(names) // 10)
        seen += len(folders) + len(names)
        folders[:] = [name for name in folders if os.path.isdir(os.path.join(target, below, name))]
        shared += [
            os.path.join(target, below, name)
            for name in names
            if os.path.lexists(os.path.join(target, below, name))
        ]
        if seen > _MOST_ENTRIES_COMPARED or len(shared) > _MOST_REPLACED:
            return None
    return shared


def edit(shell: Shell, word: str, new_text: str) -> None:
    shell.emit(Write(shell.origin, shell.path(word), "edit", new_text))


def make_folder(shell: Shell, word: str) -> None:
    path = shell.path(word).rstrip("/")
    shell.trace.made_folders.add(path)
    shell.emit(Write(shell.origin, path, "mkdir"))
