"""The `undo.*` settings as the guard reads them, without pydantic."""

import re
from typing import NamedTuple

from storage.errors import BadFileError
from storage.files import read_toml
from storage.home import Home

MEGABYTE = 1_000_000
_NUMBERS = ("keep_days", "max_mb", "max_file_mb")
# The spellings that pydantic accepts, so that a file which passes `doctor` means the same here.
_TRUE, _FALSE = ("1", "1.0", "true", "t", "yes", "y", "on"), ("0", "0.0", "false", "f", "no", "n", "off")
_WHOLE_NUMBER = r"\s*\+?([0-9]+(?:_[0-9]+)*)(?:\.0+)?\s*"


class Limits(NamedTuple):
    enabled: bool = True
    keep_days: int = 14
    max_mb: int = 2000
    max_file_mb: int = 500
    # Why the settings could not be read. The defaults then stand in, and nothing is pruned.
    problem: str = ""


def limits_of(home: Home) -> Limits:
    """A broken settings file must neither switch undo off nor empty its store."""
    try:
        return read_limits(home)
    except BadFileError as error:
        return Limits(problem=str(error))


def read_limits(home: Home) -> Limits:
    tables = read_toml(home.config)
    table = tables.pop("undo", {})
    if not isinstance(table, dict):
        raise BadFileError(f"{home.config}: undo: expected a table, written [undo]")
    # Under a misspelt or missing heading, a limit would fall back to its default unnoticed.
    for other in (tables, *tables.values()):
        if isinstance(other, dict) and (stray := other.keys() & set(_NUMBERS)):
            raise BadFileError(f"{home.config}: {min(stray)} belongs under [undo]")
    limits = Limits()
    for key, value in table.items():
        if key == "enabled":
            if (word := str(value).lower()) not in _TRUE + _FALSE:
                raise BadFileError(f"{home.config}: undo.enabled: expected true or false")
            limits = limits._replace(enabled=word in _TRUE)
        elif key in _NUMBERS:
            number = re.fullmatch(_WHOLE_NUMBER, str(value))
            if not number or int(number[1]) < 1:
                raise BadFileError(f"{home.config}: undo.{key}: expected a whole number from 1")
            limits = limits._replace(**{key: int(number[1])})  # type: ignore[arg-type]
        else:
            raise BadFileError(f"{home.config}: undo.{key}: unknown key")
    return limits
