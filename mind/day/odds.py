"""A weighted draw that can explain itself. The stored explanation is the very thing that was drawn from."""

import math
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Factor:
    name: str
    multiplier: float
    note: str


@dataclass
class Candidate:
    id: str
    base: float
    factors: list[Factor] = field(default_factory=list)

    def weigh(self, name: str, multiplier: float, note: str) -> None:
        if multiplier != 1:
            self.factors.append(Factor(name, multiplier, note))

    @property
    def weight(self) -> float:
        return self.base * math.prod(factor.multiplier for factor in self.factors)


@dataclass(frozen=True)
class Odds:
    id: str
    chance: float
    base: float
    weight: float
    factors: list[Factor]


def chances(candidates: list[Candidate]) -> dict[str, float]:
    total = sum(candidate.weight for candidate in candidates)
    return {candidate.id: candidate.weight / total if total else 0.0 for candidate in candidates}


def draw(candidates: list[Candidate], roll: float) -> Candidate | None:
    """Picks a candidate by weight, for a `roll` that is uniform in [0, 1). A weight of zero is never drawn."""
    possible = [candidate for candidate in candidates if candidate.weight > 0]
    remaining = roll * sum(candidate.weight for candidate in possible)
    for candidate in possible:
        remaining -= candidate.weight
        if remaining < 0:
            return candidate
    return possible[-1] if possible else None


def explained(candidates: list[Candidate]) -> list[dict[str, Any]]:
    """The odds as they are stored, likeliest first."""
    chance = chances(candidates)
    return [
        {
            "id": c.id,
            "chance": chance[c.id],
            "base": c.base,
            "weight": c.weight,
            "factors": [*map(vars, c.factors)],
        }
        for c in sorted(candidates, key=lambda candidate: -candidate.weight)
    ]


def read_odds(stored: list[dict[str, Any]]) -> list[Odds]:
    return [
        Odds(odds["id"], odds["chance"], odds["base"], odds["weight"], [Factor(**f) for f in odds["factors"]])
        for odds in stored
    ]
