"""Reads the original's files. Whatever cannot be read is named in the report, and reading goes on."""

import json
import os
import re
import stat
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from mind.transfer.original.fields import Reading, Row, complaint, hide
from mind.transfer.report import Report

MAX_FILE_BYTES = 32_000_000
MAX_COMPLAINTS_PER_FILE = 20
_MAX_BREAKS = 200
_ROW_START = re.compile(r"(?:^|[\[,}])\s*(?=\{)")
Shape = TypeVar("Shape", bound=Row)


class Source:
    def __init__(self, folder: Path, report: Report) -> None:
        # The install folder, and then `system.data_dir`: the original's scripts disagree on where files go.
        self.folders = [folder]
        self.zone: tzinfo = UTC
        self.secrets: list[str] = []
        self.report = report
        self.complaints: Counter[Path] = Counter()

    def find(self, *names: str) -> list[Path]:
        paths = (folder / name for name in names for folder in self.folders)
        return [path for path in paths if self._is_reachable(path)]

    def _is_reachable(self, path: Path) -> bool:
        try:
            path.lstat()
        except OSError as error:
            if not isinstance(error, FileNotFoundError):
                self.damaged(path, str(error.strerror))
            return False
        return True

    def find_in(self, name: str, pattern: str) -> list[Path]:
        found = []
        for folder in self.find(name):
            try:
                found += sorted(path for path in folder.iterdir() if path.match(pattern))
            except OSError as error:
                self.damaged(folder, str(error.strerror))
        return found

    def name(self, path: Path) -> str:
        return str(path.relative_to(self.folders[0]) if path.is_relative_to(self.folders[0]) else path)

    def damaged(self, path: Path, problem: str, place: str = "") -> None:
        self.complaints[path] += 1
        if self.complaints[path] <= MAX_COMPLAINTS_PER_FILE:
            self.report.damaged.append(self._line(path, problem, place))
        elif self.complaints[path] == MAX_COMPLAINTS_PER_FILE + 1:
            self.report.damaged.append(self._line(path, "has more damage than is listed here", ""))

    def skipped(self, path: Path, reason: str, place: str = "") -> None:
        self.report.skipped.append(self._line(path, reason, place))

    def _line(self, path: Path, text: str, place: str) -> str:
        return f"{hide(self.name(path), [])}{f', {place}' if place else ''}: {text}"

    def moment(self, stamp: datetime, after: datetime | None = None) -> datetime:
        """Converts a recorded time. For the hour that repeats when the clocks go back, the row before decides."""
        if stamp.tzinfo:
            return stamp.astimezone(UTC)
        first, second = (stamp.replace(tzinfo=self.zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        return second if after and first < after <= second else first

    def text(self, path: Path) -> str | None:
        try:
            # Checked before opening, which would wait for ever on a FIFO.
            if not stat.S_ISREG(os.stat(path).st_mode):
                raise OSError(0, "not a regular file")
            with open(path, "rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
            if len(data) > MAX_FILE_BYTES:
                raise OSError(0, f"larger than the limit of {MAX_FILE_BYTES:,} bytes")
        except OSError as error:
            self.damaged(path, str(error.strerror))
            return None
        text = data.decode(json.detect_encoding(data), "replace")
        if "\ufffd" in text and "\ufffd".encode() not in data:
            line = text.count("\n", 0, text.index("\ufffd")) + 1
            self.damaged(path, "not UTF-8; the unreadable characters were replaced", f"line {line}")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def check(self, path: Path, place: str, shape: type[Shape], value: object) -> Shape | None:
        reading = Reading(self.secrets)
        try:
            row = shape.model_validate(value, context=reading)
        except ValidationError as error:
            self.damaged(path, complaint(error), place)
            return None
        for remark in reading.remarks:
            self.damaged(path, remark, place)
        return row

    def check_each(self, path: Path, shape: type[Shape], values: list[Any], under: str = "") -> list[Shape]:
        places = (f"{under} row {number}".strip() for number in range(1, len(values) + 1))
        rows = (self.check(path, place, shape, value) for place, value in zip(places, values, strict=True))
        return [row for row in rows if row]

    def document(self, path: Path, shape: type[Shape]) -> Shape | None:
        text = self.text(path)
        return None if text is None else self.parse(path, shape, text)

    def parse(self, path: Path, shape: type[Shape], text: str) -> Shape | None:
        try:
            return self.check(path, "", shape, json.loads(text))
        except (ValueError, RecursionError) as error:
            self.damaged(path, *_json_problem(error))
            return None

    def rows(self, path: Path, shape: type[Shape], *names: str) -> list[Shape]:
        return [row for rows in self.lists(path, shape, *names).values() for row in rows]

    def lists(self, path: Path, shape: type[Shape], *names: str) -> dict[str, list[Shape]]:
        """The named lists of an object. The rows of a bare list, or of a broken file, come under no name."""
        if (text := self.text(path)) is None:
            return {}
        try:
            content = json.loads(text)
        except (ValueError, RecursionError) as error:
            whole = list(self._salvage(text, shape))
            problem, place = _json_problem(error)
            self.damaged(
                path, f"{problem}; whole rows found in it: {len(whole):,}" if whole else problem, place
            )
            return {"": whole}
        if isinstance(content, list):
            return {"": self.check_each(path, shape, content)}
        parts = (
            {key.strip().lower(): part for key, part in content.items()} if isinstance(content, dict) else {}
        )
        usable = {name: parts[name] for name in names if isinstance(parts.get(name), list)}
        if content != {} and (not usable or usable.keys() != parts.keys() & names):
            self.damaged(path, "expected a list of rows" + (f" under {', '.join(names)}" if names else ""))
        return {name: self.check_each(path, shape, part, name) for name, part in usable.items()}

    def _salvage(self, text: str, shape: type[Shape]) -> Iterator[Shape]:
        """Yields the whole rows of a broken file, as a crash or two writers at once could leave it."""
        decoder, position, breaks = json.JSONDecoder(), 0, 0
        while breaks < _MAX_BREAKS and (start := _ROW_START.search(text, position)):
            try:
                value, end = decoder.raw_decode(text, start.end())
                yield shape.model_validate(value, context=Reading(self.secrets))
                position = end - 1
            except (ValueError, RecursionError) as error:
                position, breaks = start.end() + 1, breaks + (not isinstance(error, ValidationError))

    def lines(self, path: Path, shape: type[Shape]) -> Iterator[Shape]:
        for number, line in enumerate((self.text(path) or "").split("\n"), start=1):
            if not line.strip():
                continue
            try:
                value = json.loads(line)
            except (ValueError, RecursionError) as error:
                self.damaged(path, _json_problem(error)[0], f"line {number}")
                continue
            if row := self.check(path, f"line {number}", shape, value):
                yield row


def _json_problem(error: Exception) -> tuple[str, str]:
    if isinstance(error, json.JSONDecodeError):
        return ("not valid JSON", f"line {error.lineno}") if error.doc.strip() else ("is empty", "")
    return "nested too deeply" if isinstance(error, RecursionError) else "holds an absurdly long number", ""
