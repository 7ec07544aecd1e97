"""Reads scripts from the disk. Nothing is run, and only regular files are opened."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from safety.disk.git import NoAnswerError
from safety.disk.globs import expand
from safety.disk.places import LONGEST_PATH
from safety.parse.marks import UNKNOWN, has_wildcard, without_marks
from storage.text import decoded, is_utf16

MAX_FILE_BYTES = 2_000_000
_FIRST_BYTES, _MOST_MATCHES = 1024, 50
# Installed tools are known by their names, and the kernel's files may change when they are read.
_NOT_THE_USERS = (
    r"^/(?:(?:usr/(?:local/)?)?(?:s?bin|lib\w*|share)|etc|nix|opt/homebrew|proc|sys|dev(?!/shm))/"
    r"|/(?:node_modules|(?:site|dist)-packages|\.?venv|\.[nt]ox|\w*conda\d?|\.(?:nvm|pyenv|rbenv|rvm|asdf|sdkman))/"
)
_DESTRUCTIVE = (
    r"(?i)\b(?:rm\w*|unlink\w*|remove|drop\w*|delete|destroy|truncate|reset|clean|prune|down|flush\w*|push"
    r"|shred|dd|mkfs)\b"
)
_SETS_CONTEXT = r"""cd |import |from \S+ import |(?:export |const )?\w+ ?= ?["'\w./~$-]*;?$"""
_ONLY_TALKS = r"""echo |printf |print\(|console\.|["'#/]"""
_LONGEST_KEPT_LINE, _MOST_KEPT_LINES = 300, 100


def text_on_disk(path: str) -> str:
    """Empty unless it is a text file of the user's. Of a very large one, the beginning."""
    if UNKNOWN in path or len(path) > LONGEST_PATH:
        return ""
    try:
        found = os.stat(path)
        if not (stat.S_ISREG(found.st_mode) and found.st_size) or re.search(_NOT_THE_USERS, path):
            return ""
        # It may have become a FIFO since the look above.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            data = os.read(descriptor, _FIRST_BYTES)
            if b"\0" in data and not is_utf16(data):
                return ""
            if found.st_size > _FIRST_BYTES:
                data += os.read(descriptor, min(found.st_size, MAX_FILE_BYTES) - _FIRST_BYTES)
        finally:
            os.close(descriptor)
    except (OSError, ValueError):
        return ""
    return _decoded(data)


@lru_cache(64)
def _decoded(data: bytes) -> str:
    """The same bytes give the very same string, which the parsers' caches then find at once."""
    return without_marks(decoded(data).replace("\r\n", "\n"))


def files_matching(patterns: list[str]) -> list[str]:
    """A loop over `*.sql` is followed once, with the pattern for its variable."""
    paths = []
    for pattern in patterns:
        with suppress(NoAnswerError):
            is_pattern = has_wildcard(pattern) and UNKNOWN not in pattern
            paths += sorted(expand(pattern))[:_MOST_MATCHES] if is_pattern else [pattern]
    return paths


def folders_upwards(folder: str) -> Iterator[str]:
    """As far as the top of the repository."""
    while folder.startswith("/") and folder != "/" and UNKNOWN not in folder:
        yield folder
        if os.path.exists(f"{folder}/.git"):
            return
        folder = os.path.dirname(folder)


@lru_cache(16)
def skimmed(text: str) -> str:
    """For a script too large to follow: its unindented lines that may destroy, and those that set their context."""
    lines, terminator = text.split("\n"), ""
    destructive, settings = [], []
    for number, line in enumerate(lines):
        if terminator:
            terminator = "" if line.strip() == terminator else terminator
        elif "<<" in line and (heredoc := re.search(r"""<<-? ?["'\\]?([A-Za-z_]\w*)""", line)):
            terminator = heredoc[1]
        elif len(line) <= _LONGEST_KEPT_LINE and line[:1].strip() and not line.endswith(("{", "\\", ":")):
            if re.match(_SETS_CONTEXT, line):
                settings.append(number)
            elif re.search(_DESTRUCTIVE, line) and not re.match(_ONLY_TALKS, line):
                destructive.append(number)
    # Of lines that repeat, one is enough.
    distinct = list({lines[number]: number for number in reversed(destructive)}.values())[::-1]
    half = _MOST_KEPT_LINES // 2
    kept = {*distinct[:half], *distinct[-half:], *settings[:half], *settings[-half:]} if distinct else set()
    return "\n".join(line if number in kept else "" for number, line in enumerate(lines)).rstrip("\n")
