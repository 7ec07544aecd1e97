"""A judgement, as data."""

from typing import Literal, NamedTuple

from safety.effects import Origin
from safety.parse.marks import readable

Level = Literal["pass", "ask", "block"]
# More than is ever shown, so that a secret is masked before the cut.
_MAX_DETAIL_CHARACTERS = 1000


class Rule(NamedTuple):
    id: str
    level: Level
    reason: str
    safer: str

    def found(self, detail: str = "", path: str = "") -> "Finding":
        return Finding(self, readable((detail or path)[:_MAX_DETAIL_CHARACTERS]), path)


class Finding(NamedTuple):
    rule: Rule
    detail: str
    path: str
    # The command that the rule objects to, if the objection is to one.
    origin: Origin | None = None


class Verdict(NamedTuple):
    """`verdict` is the judgement whatever the mode, and `enforced` says whether it stops the call."""

    verdict: Level = "pass"
    enforced: bool = False
    signal: str | None = None
    rule: str | None = None
    reason: str = ""
    safer: str = ""
    novel: bool | None = None
    incongruous: bool | None = None
    warnings: tuple[str, ...] = ()


def combined(floor: Verdict, learned: Verdict) -> Verdict:
    """AEGIS has the first word."""
    chosen = floor if floor.verdict != "pass" else learned
    return chosen._replace(novel=learned.novel, warnings=floor.warnings + learned.warnings)
