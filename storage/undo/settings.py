"""The `undo.*` settings as the guard reads them, without pydantic."""

from typing import NamedTuple

from storage.errors import BadFileError
from storage.files import read_toml
from storage.home import Home

MEGABYTE = 1_000_000


class Limits(NamedTuple):
    enabled: bool = True
    keep_days: int = 14
    max_mb: int = 2000
    max_file_mb: int = 100


def read_limits(home: Home) -> Limits:
    table, defaults = read_toml(home.config).get("undo", {}), Limits()._asdict()
    if not isinstance(table, dict):
        raise BadFileError(f"{home.config}: undo: expected a table, written [undo]")
    for key, value in table.items():
        if key not in defaults:
            raise BadFileError(f"{home.config}: undo.{key}: unknown key")
        if type(value) is not type(defaults[key]) or (key != "enabled" and value < 1):
            wanted = "true or false" if key == "enabled" else "a whole number from 1"
            raise BadFileError(f"{home.config}: undo.{key}: expected {wanted}")
    return Limits(**table)
