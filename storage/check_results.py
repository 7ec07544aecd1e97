"""What a project's check gave on a commit. These files are a cache: without one, the check is run again."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from storage.files import write_atomically
from storage.home import Home
from storage.sightings import Sighting

FOLDER = "checks"


@dataclass(frozen=True)
class Checked:
    result: Literal["passed", "failed", "timed-out"]
    exit_code: int
    output: str
    at: float
    # By name, from the JUnit reports that it wrote, if any.
    tests: dict[str, str] = field(default_factory=dict)
    # Tracked files that the check itself changed.
    rewritten: list[str] = field(default_factory=list)
    # Why it cannot judge any work, and the fix.
    doubt: str = ""
    # The hosts, ports and sockets that the sandbox kept it from.
    refused: list[str] = field(default_factory=list)
    # How many tests passed and failed, where its output says so.
    tally: dict[str, int] = field(default_factory=dict)
    # What a failed run names: its failing tests, or else a linter's findings, each with how often it stands there.
    complaints: dict[str, int] = field(default_factory=dict)
    seconds: float = 0
    # What its output and its reports showed. None if nobody looked.
    sightings: list[Sighting] | None = None
    # By entry of work.reports that it wrote, why that could not be read, or else nothing.
    reports: dict[str, str] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return self.result == "passed"

    @property
    def ran_no_test(self) -> bool:
        """A check that counts no tests at all, such as a linter, is not meant."""
        return bool(self.tests or self.tally) and not (
            self.count("passed") or self.count("failed") or any(self.tally.values())
        )

    def with_result(self, result: str) -> set[str]:
        return {name for name, own in self.tests.items() if own == result}

    def count(self, result: str) -> int:
        return len(self.with_result(result)) if self.tests else self.tally.get(result, 0)

    @property
    def failures(self) -> Counter[str]:
        return Counter(self.with_result("failed") if self.tests else self.complaints)

    def newly_failing(self, before: "Checked") -> list[str]:
        """None are known unless both runs name their failures in the same way."""
        is_alike = bool(before.tests) == bool(self.tests) and (before.tests or before.complaints)
        return sorted(self.failures - before.failures) if before.passed or is_alike else []

    def is_worse_than(self, before: "Checked") -> bool:
        if self.passed or before.passed:
            return before.passed and not self.passed
        # A run that no longer gets as far as its report has broken more than the tests that failed before.
        has_lost_report = before.tests and not self.tests
        return bool(
            self.newly_failing(before) or has_lost_report or self.count("failed") > before.count("failed") > 0
        )


def _path(home: Home, key: object) -> Path:
    return Path(home.path(FOLDER, f"{hashlib.sha256(ascii(key).encode()).hexdigest()}.json"))


def read(home: Home, key: object) -> Checked | None:
    try:
        checked = Checked(**(stored := json.loads(_path(home, key).read_bytes())))
        seen = stored.get("sightings")
        return replace(checked, sightings=seen and [Sighting(**sighting) for sighting in seen])
    except (FileNotFoundError, ValueError, TypeError):
        return None


def write(home: Home, key: object, checked: Checked) -> None:
    home.folder(FOLDER)
    write_atomically(_path(home, key), json.dumps(vars(checked), default=vars), durable=False)


def read_fates(home: Home, key: object) -> dict[str, list[str]]:
    """By mutant, the commit on which it was last tried, and its fate there."""
    try:
        return dict(json.loads(_path(home, ("fates", key)).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def write_fates(home: Home, key: object, fates: dict[str, list[str]]) -> None:
    home.folder(FOLDER)
    write_atomically(_path(home, ("fates", key)), json.dumps(fates), durable=False)
