"""An export's table of contents, and the places in a home that an export may fill."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, field_validator

from safety.senses.familiar import JOURNAL
from storage.db import database
from storage.errors import BadFileError
from storage.files import read_lines
from storage.home import SIMULATED_FILE
from storage.settings.validation import validate

FORMAT = 1
MANIFEST, TABLES, WORK = "manifest.json", "tables", "work"
SETTINGS = ("config.toml", "moods.toml", "thoughts.toml", "achievements.toml", "guard.toml")
FAMILIAR_SNAPSHOT, FAMILIAR_JOURNAL = "guard/familiar.npz", f"guard/spool/{JOURNAL}.jsonl"
STATE = ("pause.json", SIMULATED_FILE, FAMILIAR_SNAPSHOT, FAMILIAR_JOURNAL)
Count = Annotated[int, Field(ge=0, lt=2**31 - 1)]


class Manifest(BaseModel):
    """`format` is that of the folder, and `database_format` the number of migrations behind its tables."""

    format: int = Field(ge=1)
    database_format: int = Field(ge=1)
    release: str
    exported_at: str
    rows: dict[str, Count]
    sequences: dict[str, Count]
    # Each file's SHA-256.
    files: dict[str, str]
    left_out: list[str]

    @field_validator("files")
    @classmethod
    def _in_known_places(cls, files: dict[str, str]) -> dict[str, str]:
        for name in files:
            top, *rest = parts = name.split("/")
            is_inside = (
                top in (TABLES, WORK) and rest and not {"", ".", ".."} & set(parts) and "\0" not in name
            )
            if not is_inside and name not in (*SETTINGS, *STATE):
                raise ValueError(f"{name!r} is not a file that an export holds")
        if "config.toml" not in files:
            raise ValueError("expected config.toml among them")
        return files

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(self.files, sort_keys=True).encode()).hexdigest()


def table_file(table: str) -> str:
    return f"{TABLES}/{table}.jsonl"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise BadFileError(f"{path} is missing. It is written last, so the export did not finish.")
    try:
        given: dict[str, Any] = {
            key.lower(): value for key, value in json.loads("".join(read_lines(path))).items()
        }
    except (ValueError, AttributeError, RecursionError) as error:
        raise BadFileError(f"{path}: damaged or cut off; expected a JSON object ({error})") from None
    # Before the rest, which a newer release may have changed.
    _refuse_newer(folder, given)
    manifest = validate(Manifest, given, path)
    _refuse_newer(folder, vars(manifest))
    return manifest


def _refuse_newer(folder: Path, given: dict[str, Any]) -> None:
    for key, ours in (("format", FORMAT), ("database_format", len(database.MIGRATIONS))):
        if isinstance(theirs := given.get(key), int) and theirs > ours:
            raise BadFileError(
                f"{folder} is from a newer release ({key} {theirs}; this one reads up to {ours}). "
                "Upgrade Intrusive Thoughts."
            )
