"""One finding of `status` or `doctor`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Light = Literal["green", "yellow", "red"]
_BY_SEVERITY: tuple[Light, ...] = ("green", "yellow", "red")


@dataclass(frozen=True)
class Check:
    """Red means that something has stopped working and needs the human. Yellow is worth knowing."""

    part: str
    light: Light
    detail: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.part}: {self.detail.rstrip('.')}." + (f" To fix it: {self.fix}." if self.fix else "")


def worst_light(checks: Iterable[Check]) -> Light:
    return max((check.light for check in checks), key=_BY_SEVERITY.index)
