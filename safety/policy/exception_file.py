"""Adds exceptions to the home's guard.toml and takes them out again. Every other byte stays as it is."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import tomlkit

from safety.policy import Policy
from safety.policy.suggestions import Table
from storage.errors import BadFileError
from storage.files import MAX_FILE_BYTES, parse_toml, write_atomically
from storage.home import Home
from storage.locks import lock

# A heading and its keys. Comments that follow belong to whatever comes next.
_BLOCK = r"""(?im)(?:^\r?\n)?^[ \t]*\[\[ *["']?exception["']? *\]\].*\n(?:(?:[ \t]*#.*\n)*[ \t]*[\w"']+ *=.*\n?)+"""
_BOM = "\ufeff"


def as_toml(tables: Sequence[Table], heading: str = "exception") -> str:
    return "\n".join(f"[[{heading}]]\n{tomlkit.dumps(table)}" for table in tables)


def written(home: Home) -> list[Table]:
    """Without their reasons. A broken file has none in force."""
    with suppress(BadFileError):
        return _tables_in(_read(home), home)
    return []


def add(home: Home, tables: Sequence[Table], reason: str) -> list[Table]:
    """Returns those that were not there yet."""
    with lock(home, "guard-rules"):
        text = _read(home)
        present = _tables_in(text, home)
        if new := [table for table in tables if table not in present]:
            _write(home, _with(text, [table | {"reason": reason} for table in new]), [*present, *new])
        return new


def remove(home: Home, tables: Sequence[Table]) -> list[Table]:
    """Returns those that were there."""
    with lock(home, "guard-rules"):
        text = _read(home)
        present = _tables_in(text, home)
        if found := [table for table in tables if table in present]:
            _write(home, _without(text, found, home), [table for table in present if table not in found])
        return found


def _read(home: Home) -> str:
    if warnings := Policy(home).user_rules().warnings:
        raise BadFileError(f"{warnings[0]} Mend it first.")
    return Path(home.guard_rules).read_bytes().decode() if os.path.exists(home.guard_rules) else ""


def _tables_in(text: str, home: Home) -> list[Table]:
    return [*map(_bare, parse_toml(text.removeprefix(_BOM), home.guard_rules).get("exception", []))]


def _bare(table: Table) -> Table:
    return {key.lower(): value for key, value in table.items() if key.lower() != "reason"}


def _parsed(text: str) -> tuple[tomlkit.TOMLDocument, str, tomlkit.items.Array | None]:
    """With the heading as the user spells it, and the list if it is written `exception = [...]`."""
    document = tomlkit.parse(text.removeprefix(_BOM))
    heading = next((key for key in document if key.lower() == "exception"), "exception")
    listed = document.get(heading)
    return document, heading, listed if isinstance(listed, tomlkit.items.Array) else None


def _dumped(document: tomlkit.TOMLDocument, old: str) -> str:
    return (_BOM if old.startswith(_BOM) else "") + tomlkit.dumps(document)


def _with(text: str, tables: Sequence[Table]) -> str:
    document, heading, listed = _parsed(text)
    if listed is not None:
        for table in tables:
            (inline := tomlkit.inline_table()).update(table)
            listed.append(inline)
        return _dumped(document, text)
    # tomlkit would move the user's tables of one kind together.
    gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
    return text + (gap + as_toml(tables, heading)).replace("\n", "\r\n" if "\r\n" in text else "\n")


def _without(text: str, tables: Sequence[Table], home: Home) -> str:
    def kept(block: re.Match[str]) -> str:
        with suppress(BadFileError):
            if _tables_in(block[0], home)[0] in tables:
                return ""
        return block[0]

    document, _, listed = _parsed(text)
    if listed is None:
        return re.sub(_BLOCK, kept, text)
    for place in reversed(range(len(listed))):
        if _bare(listed[place].unwrap()) in tables:
            del listed[place]
    return _dumped(document, text)


def _write(home: Home, text: str, expected: list[Table]) -> None:
    if len(text.encode()) > MAX_FILE_BYTES:
        raise BadFileError(f"{home.guard_rules}: it would pass the limit of {MAX_FILE_BYTES:,} bytes")
    if _tables_in(text, home) != expected:
        raise BadFileError(f"{home.guard_rules}: its layout cannot be kept, so edit it by hand")
    write_atomically(home.guard_rules, text)
