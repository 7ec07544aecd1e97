"""Reads memories and queries from JSON Lines files."""

import json
import os
from collections.abc import Iterator
from datetime import UTC, datetime

from pydantic import BaseModel, ConfigDict, Field, field_validator

from mind.life import Life
from mind.memory.forgotten import Forgotten
from mind.memory.remembering import MAX_TEXT_CHARACTERS
from storage.errors import BadFileError
from storage.files import read_lines
from storage.secrets.masking import mask_secrets
from storage.settings.validation import Model, validate
from storage.tables import memories
from storage.tables.memories import Memory

_BATCH = 2000
# Room for the longest memory, with every character escaped.
MAX_LINE_CHARACTERS = 1_000_000


class _Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    text: str = Field(min_length=1, max_length=MAX_TEXT_CHARACTERS)
    at: datetime | None = None
    ref: str | None = None
    thread: str | None = None
    author: str | None = None

    @field_validator("at")
    @classmethod
    def _believable(cls, at: datetime | None) -> datetime | None:
        if at and not 1900 <= at.year <= 2200:
            raise ValueError("expected a year from 1900 to 2200")
        return at


class QueryRow(BaseModel):
    query: str


def read_rows(path: str, model: type[Model]) -> Iterator[Model]:
    """Reads a JSON Lines file. The first bad line is an error."""
    for number, line in enumerate(read_lines(path, limit=MAX_LINE_CHARACTERS), start=1):
        if line.strip():
            where = f"{path}, line {number}"
            yield validate(model, _fields(line, where), where)


def _fields(line: str, where: str) -> dict[str, object]:
    try:
        return {
            key.lower(): value
            for key, value in json.loads(line).items()
            if value != "" or key.lower() == "query"
        }
    except (ValueError, AttributeError, RecursionError):
        raise BadFileError(f"{where}: expected one JSON object on each line") from None


def import_file(life: Life, path: str, project: str = "") -> tuple[int, int]:
    """Imports a file. Returns how many rows were added, and how many were known or forgotten."""
    rows, now, zone = list(read_rows(os.fspath(path), _Row)), life.now(), life.config.schedule.zone
    with life.database.lease() as db:
        known, forgotten = memories.imported_keys(db, project), Forgotten.load(db)
    dated, undated = set(known), {key[:-1] for key in known}
    fresh = []
    for row in rows:
        at = (row.at if row.at.tzinfo else row.at.replace(tzinfo=zone)).astimezone(UTC) if row.at else now
        text, thread, author = (mask_secrets(value or "") for value in (row.text, row.thread, row.author))
        ref = row.ref and mask_secrets(row.ref)
        key = (text, ref, thread, author)
        if (*key, at) not in dated and (row.at or key not in undated) and not forgotten.equals_passage(text):
            fresh.append(Memory(0, "episodic", text, "import", at, 0.5, project, thread, author, ref))
    for start in range(0, len(fresh), _BATCH):
        with life.database.lease() as db:
            memories.announce_change(life.home)
            memories.insert(db, fresh[start : start + _BATCH])
    return len(fresh), len(rows) - len(fresh)
