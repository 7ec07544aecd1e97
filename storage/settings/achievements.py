"""The definitions of achievements: the built-in ones, with the user's changes laid over them."""

from typing import Annotated, Literal

from pydantic import Field

import presets
from storage.files import read_toml
from storage.home import Home
from storage.settings.agent import Slot
from storage.settings.catalog import Kind, load_entries
from storage.settings.validation import AnyCase, Strict


class Qualifying(Strict):
    """Which sessions count towards an achievement."""

    slot: Annotated[Slot | None, AnyCase] = None
    thought: Annotated[str | None, AnyCase] = None
    kind: Annotated[Kind | None, AnyCase] = None
    mood: Annotated[str | None, AnyCase] = None
    verdict: Annotated[Literal["accepted"] | None, AnyCase] = None
    check: Annotated[Literal["passed"] | None, AnyCase] = None
    agenda: bool | None = None


class Achievement(Strict):
    name: str = Field(min_length=1)
    emoji: str = "🏅"
    description: str = ""
    tier: Annotated[Literal["bronze", "silver", "gold", "platinum"], AnyCase] = "bronze"
    enabled: bool = True
    where: Qualifying = Field(default_factory=Qualifying)
    count: Annotated[
        Literal[
            "sessions", "in-one-day", "in-a-row", "days-in-a-row", "different-moods", "different-thoughts"
        ],
        AnyCase,
    ] = "sessions"
    goal: int = Field(1, ge=1)


def load_achievements(home: Home) -> dict[str, Achievement]:
    return load_entries(Achievement, read_toml(presets.FOLDER / "achievements.toml"), home.achievements)
