"""What was established about a change. It is stored as one JSON value, so a new field needs only a default."""

from dataclasses import dataclass, field, replace
from typing import Literal, TypedDict

from storage.secrets.masking import mask_secrets

CheckResult = Literal["passed", "failed", "already-failing", "inconclusive", "none"]
WarningKind = Literal["secret", "weakened-tests", "left-out", "duplicate", "large", "second-opinion"]


class WorkWarning(TypedDict):
    kind: WarningKind
    text: str


class NamedResult(TypedDict):
    name: str
    result: CheckResult


class Survivor(TypedDict):
    path: str
    line: int
    was: str
    became: str


class Mutants(TypedDict):
    tried: int
    killed: int
    survivors: list[Survivor]
    # Those that there was no time for.
    left: int


class Comparison(TypedDict):
    kind: Literal["output", "time"]
    command: str
    result: Literal["same", "differs", "faster", "slower", "failed"]
    # The difference, the ratio with its interval, or why it failed.
    detail: str
    # Why a result that holds shows little.
    doubt: str


class Challenge(TypedDict):
    command: str
    result: Literal["regression", "unmet", "not-shown"]
    # The end of what it printed on the new code.
    output: str


@dataclass(frozen=True)
class Evidence:
    check: CheckResult = "none"
    proof: Literal["shown", "not-shown"] | None = None
    warnings: list[WorkWarning] = field(default_factory=list)
    # The rest, a sentence each.
    findings: list[str] = field(default_factory=list)
    # `check` sums these up.
    checks: list[NamedResult] = field(default_factory=list)
    mutants: Mutants | None = None
    comparisons: list[Comparison] = field(default_factory=list)
    challenges: list[Challenge] = field(default_factory=list)

    def with_warning(self, kind: WarningKind, text: str) -> "Evidence":
        return replace(self, warnings=[*self.warnings, {"kind": kind, "text": mask_secrets(text)}])

    def with_findings(self, *sentences: str) -> "Evidence":
        return replace(self, findings=[*self.findings, *filter(None, sentences)])
