"""A change that is offered to the human, with the evidence for it. Its row in `reviews` holds the decision."""

from dataclasses import dataclass, field
from typing import Literal, TypedDict

from storage.db.table import Table
from storage.secrets.masking import mask_secrets

CheckResult = Literal["passed", "failed", "already-failing", "none"]
WarningKind = Literal["secret", "weakened-tests", "left-out", "duplicate", "large", "second-opinion"]


class WorkWarning(TypedDict):
    kind: WarningKind
    text: str


@dataclass
class Work:
    id: int
    title: str
    folder: str
    # These three are None for work in a plain folder.
    project: str | None = None
    branch: str | None = None
    base: str | None = None
    # What is shown, and what `accept` takes.
    tip: str = ""
    changes: str = ""
    check: CheckResult = "none"
    proof: Literal["shown", "not-shown"] | None = None
    warnings: list[WorkWarning] = field(default_factory=list)
    # The rest of the evidence, a sentence each.
    findings: list[str] = field(default_factory=list)

    def warn(self, kind: WarningKind, text: str) -> None:
        self.warnings.append({"kind": kind, "text": mask_secrets(text)})


WORK = Table("work", Work)
