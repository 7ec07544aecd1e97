"""What every host module is given, and what it gives back."""

import json
import math
from dataclasses import dataclass, field
from typing import Any, Protocol

from storage.config import AgentSettings
from storage.errors import IntrusiveError


class HostError(IntrusiveError):
    """The host cannot be started as configured."""


@dataclass(frozen=True)
class Assignment:
    prompt: str
    folder: str
    agent: AgentSettings
    permissions: tuple[str, ...]


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    stdin: str = ""
    env: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Report:
    """What the host says of its run. None is unknown, which is not the same as zero."""

    message: str = ""
    error: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


class Host(Protocol):
    def launch(self, assignment: Assignment) -> Launch: ...

    def read_report(self, stdout: str) -> Report: ...


def json_objects(stdout: str) -> list[dict[str, Any]]:
    """Every JSON object that begins a line. Hosts mix their results with notices."""
    decoder, found, position = json.JSONDecoder(), [], 0
    text = f"\n{stdout}"
    while (start := text.find("\n{", position)) >= 0:
        try:
            value, position = decoder.raw_decode(text, start + 1)
            found.append(value)
        except (ValueError, RecursionError):
            position = start + 1
    return found


def amount(value: object) -> float | None:
    """A figure that a host reported, if it is a believable one."""
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e15:
        return float(value)
    return None


def token_count(*values: object) -> int | None:
    known = [figure for value in values if (figure := amount(value)) is not None]
    return math.ceil(sum(known)) if known else None
