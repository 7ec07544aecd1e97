"""One finding of `status` or `doctor`."""

from dataclasses import dataclass
from typing import Literal

Light = Literal["green", "yellow", "red"]
_BY_SEVERITY: tuple[Light, ...] = ("green", "yellow", "red")


@dataclass(frozen=True)
class Check:
    part: str
    light: Light
    detail: str


def worst_light(checks: list[Check]) -> Light:
    return max((check.light for check in checks), key=_BY_SEVERITY.index)
