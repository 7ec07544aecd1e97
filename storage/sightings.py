"""One thing that the scout saw in a project."""

import hashlib
import re
from dataclasses import dataclass, replace
from typing import Literal

from storage.secrets.masking import mask_secrets, masked_start

TEXT_CHARACTERS, EVIDENCE_CHARACTERS = 300, 6000
LeadKind = Literal[
    "failing-check", "flaky-test", "warning", "todo", "broken-link", "uncovered", "untested", "dead-code", "duplicate",
    "outdated", "finding", "backlog", "issue",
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

    def fit_to_keep(self) -> "Sighting":
        """Masked, and of a size for a prompt. Doing this twice changes nothing."""
        return replace(
            self,
            key=self.key if re.fullmatch("[0-9a-f]{32}", self.key) else key_for(self.key),
            path=mask_secrets(self.path),
            text=_cut(" ".join(self.text.split()), TEXT_CHARACTERS, "…"),
            evidence=_cut(self.evidence, EVIDENCE_CHARACTERS, "\n[The rest is left out.]"),
        )


def key_for(identity: str) -> str:
    """A digest, as what tells one sighting from another may be long, or hold a secret."""
    return hashlib.sha256(identity.encode(errors="backslashreplace")).hexdigest()[:32]


def _cut(text: str, limit: int, mark: str) -> str:
    start = masked_start(text, limit + 1)
    return start if len(start) <= limit and len(text) <= 2 * limit else start[: limit - len(mark)] + mark
