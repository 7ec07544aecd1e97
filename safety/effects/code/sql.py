"""SQL on its way to a database, with the files that it names or that were piped in."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from safety.disk.scripts import files_matching, text_on_disk
from safety.effects import Query
from safety.effects.shell.script_frames import reading
from safety.parse.marks import UNKNOWN

if TYPE_CHECKING:
    from safety.effects.shell.interpreter import Shell

_INCLUDE = r"""(?im)^[ \t]*(\.read|\\ir?|\\include(?:_relative)?|source|\\\.|:r)[ \t]+["']?([^\s"';]+)"""
_PIECES = (
    r"(?P<skipped>\s+|--[^\n]*|\#[^\n]*|/\*.*?(?:\*/|\Z))|(?P<end>;|^GO$)"
    r"|(?P<own>(?:\\|\.(?=[a-z])|:r |source |delimiter )[^\n]*)"
)
_STATEMENT = (
    r"(?:[^;'\"`$/\n-]++|(?<=[Ee])'(?:\\.|[^'\\])*+'?|{string}|\"[^\"]*+\"?|`[^`]*+`?|--[^\n]*+|/\*.*?(?:\*/|\Z)"
    r"|(\$\w{{0,30}}\$).*?(?:\1|\Z)|\n(?!GO$|\\)|[$/-])*"
)
_VERBS = "drop|truncate|delete|update"
_MAY_HARM = rf"(?is){_VERBS}|do\b|(?:alter|with|exec|if|explain).*?\b(?:{_VERBS})\b"
_TEMPORARY = r"(?i)create\s+temp(?:orary)?\s+table\s+(?:if\s+not\s+exists\s+)?(\w+)"
_TARGET = r"(?i)(?:delete\s+from|update|truncate(?:\s+table)?|drop\s+table(?:\s+if\s+exists)?)\s+(\w+)(?:$|\s+set\s)"
_STORED_CODE = r"(?is)create\s(?:[^(]{0,100}\s)?(?:trigger|procedure|function|event)\s[^$']*?\bbegin\b"
_LONGEST_STATEMENT, _MOST_FILTERED = 5_000, 40
_CHARACTERS_PER_STEP = 10


def query(shell: "Shell", text: str, dialect: str = "", database: str = "") -> None:
    text, paths = shell.trace.split_files(text)
    if text.strip(f"{UNKNOWN}\n"):
        shell.emit(Query(shell.origin, text, dialect, database))
        _include(shell, text, shell.cwd, dialect, database)
    for path in files_matching(paths):
        _query_file(shell, path, dialect, database)


def _include(shell: "Shell", text: str, own_folder: str, dialect: str, database: str) -> None:
    for command, word in re.findall(_INCLUDE, text):
        folder = own_folder if command.lower() in (r"\ir", r"\include_relative") else ""
        with shell.trace:
            query(shell, shell.contents(os.path.join(folder, word)), dialect, database)


def _query_file(shell: "Shell", path: str, dialect: str, database: str) -> None:
    if path in shell.trace.open_scripts:
        return
    with reading(shell, path):
        shell.trace.spend()
        for line, statement in _worth_judging(text_on_disk(path), dialect == "mysql"):
            shell.trace.spend(len(statement) // _CHARACTERS_PER_STEP)
            shell.place = shell.place._replace(line=line)
            if re.match(_INCLUDE, statement):
                _include(shell, statement, os.path.dirname(path), dialect, database)
            else:
                shell.emit(Query(shell.origin, statement, dialect, database))


@lru_cache(16)
def _worth_judging(text: str, has_escapes: bool) -> list[tuple[int, str]]:
    """Each statement that may destroy data or that reads another file, with its line."""
    found, temporary, filtered, in_stored_code = [], set(), 0, False
    for line, statement in _statements(text, has_escapes):
        start = statement[:_LONGEST_STATEMENT]
        if in_stored_code or re.match(_STORED_CODE, start):
            in_stored_code = not re.search(r"(?i)\bend\W*$", statement[-50:])
        elif created := re.match(_TEMPORARY, start):
            temporary.add(created[1].lower())
        elif (target := re.match(_TARGET, start)) and target[1].lower() in temporary:
            continue
        elif re.match(_MAY_HARM, start) or re.match(_INCLUDE, start):
            # Thousands of changes to single rows must not use up the work that a DROP after them needs.
            has_filter = bool(re.search(r"(?i)\bwhere\b", statement))
            filtered += has_filter
            if not has_filter or (filtered <= _MOST_FILTERED and start == statement):
                found.append((line, start))
    return found


def _statements(text: str, has_escapes: bool) -> Iterator[tuple[int, str]]:
    string = r"'(?:\\.|[^'\\])*+'?" if has_escapes else "'[^']*+'?"
    between, whole = (re.compile(p, re.I | re.S | re.M) for p in (_PIECES, _STATEMENT.format(string=string)))
    position, line = 0, 1
    while position < len(text):
        piece = between.match(text, position) or whole.match(text, position)
        end = max(piece.end() if piece else 0, position + 1)
        statement = text[position:end].strip()
        if piece and piece.lastgroup not in ("skipped", "end"):
            yield line, statement
        if re.match(r"(?is)copy\s.{0,2000}\sfrom\s+stdin\b", statement):  # Rows follow, up to a `\.` line.
            end = (text.find("\n\\.", end) + 1 or len(text)) + 2
        position, line = end, line + text.count("\n", position, end)
