"""One thing that the scout saw in a project."""

from dataclasses import dataclass
from typing import Literal

LeadKind = Literal[
    "failing-check", "flaky-test", "warning", "todo", "broken-link", "uncovered", "finding", "backlog", "issue"
]  # fmt: skip


@dataclass(frozen=True)
class Sighting:
    kind: LeadKind
    # Unique within its kind and project, and the same after the lines around it have moved.
    key: str
    # From the project's folder. Empty if it has no file.
    path: str
    line: int | None
    # One line that says what it is.
    text: str
    # What a person would need to believe it.
    evidence: str
    # From 0 to 1: how likely work on it is to be wanted.
    strength: float
    # Its words are those of someone with no say in the project.
    is_strangers: bool = False
