"""Brings an export back into a new or unused home."""

from pathlib import Path

from mind.moving.report import Report
from storage.errors import IntrusiveError
from storage.home import Home


def is_export(folder: Path) -> bool:
    return (folder / "manifest.json").is_file()


def restore(home: Home, folder: Path, *, dry_run: bool) -> Report:
    raise IntrusiveError(f"{folder} is an export, which this build cannot restore yet.")
