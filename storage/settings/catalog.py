"""Moods, thoughts and archetypes: the built-in ones, with the user's changes laid over them."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, field_validator

import presets
from storage.errors import BadFileError
from storage.files import merge_tables, read_toml
from storage.home import Home
from storage.settings.agent import Permission, PresetName, Slot
from storage.settings.validation import AnyCase, DailyHours, Model, Strict, did_you_mean, validate
from storage.sightings import LeadKind

Kind = Literal["build", "fix", "tidy", "explore", "reflect", "social", "play"]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
Sky = Literal["clear", "cloudy", "rain", "snow", "storm", "fog", "cold", "warm", "wind"]
Topic = Literal["breakthrough", "politics", "crisis", "crypto", "ai", "feel-good", "quiet"]
Strain = Literal["busy", "low-battery", "low-disk", "hot"]
Night = Literal["productive", "slow"]
Weight = Annotated[float, Field(ge=0, le=1000)]
Count = Annotated[int, Field(ge=0, le=24)]


class PopIns(Strict):
    count: tuple[Count, Count] = (3, 5)
    hours: DailyHours = Field(default="10:00-22:00", validate_default=True)
    pattern: Annotated[Literal["spread", "morning", "afternoon", "evening", "random"], AnyCase] = "spread"
    gap_minutes: int = Field(45, ge=1, le=720)

    @field_validator("count")
    @classmethod
    def _in_order(cls, count: tuple[int, int]) -> tuple[int, int]:
        if count[0] > count[1]:
            raise ValueError("expected [fewest, most]")
        return count


class Mood(Strict):
    name: str = Field(min_length=1)
    emoji: str = "🙂"
    colour: str = Field("#9aa4b8", pattern="^#[0-9a-fA-F]{6}$")
    description: str = ""
    weight: Weight = 2
    enabled: bool = True
    risk: float = Field(0, ge=0, le=1)
    flavour: list[str] = []
    pop_ins: PopIns = Field(default_factory=PopIns)
    leanings: dict[str, Weight] = {}
    weekdays: dict[Weekday, Weight] = {}
    weather: dict[Sky, Weight] = {}
    news: dict[Topic, Weight] = {}
    last_night: dict[Night, Weight] = {}
    machine: dict[Strain, Weight] = {}

    @property
    def label(self) -> str:
        return f"{self.emoji} {self.name}"


class Thought(Strict):
    slot: Annotated[Literal["day", "night", "both"], AnyCase]
    prompt: str = Field(min_length=1, max_length=8000)
    kind: Annotated[Kind, AnyCase] = "explore"
    produces: Annotated[Literal["change", "message"], AnyCase] = "message"
    weight: Weight = 2
    enabled: bool = True
    # How hard the host's model is asked to think. A model that has no such control ignores it.
    effort: Annotated[Literal["light", "standard", "heavy"], AnyCase] = "standard"
    needs: list[Annotated[Permission, AnyCase]] = []
    needs_project: bool = False
    # The kinds of lead that it takes. With none to take it is not drawn, unless needs_lead is false.
    leads: list[Annotated[LeadKind, AnyCase]] = []
    needs_lead: bool = True
    # With no lead, it is pointed at a file of this sort that has not been visited lately.
    target: Annotated[Literal["code", "docs", "none"], AnyCase] = "none"

    @property
    def wants_empty_folder(self) -> bool:
        """One that does not say works in a project if there is one."""
        return "needs_project" in self.model_fields_set and not (self.needs_project or self.is_aimed)

    @property
    def is_aimed(self) -> bool:
        return bool(self.leads) or self.target != "none"

    @property
    def slots(self) -> tuple[Slot, ...]:
        return ("day", "night") if self.slot == "both" else (self.slot,)


class Archetype(Strict):
    name: str
    description: str = ""
    moods: dict[str, Weight] = {}
    leanings: dict[str, Weight] = {}
    config: dict[str, Any] = {}


@dataclass(frozen=True)
class Catalog:
    moods: dict[str, Mood]
    thoughts: dict[str, Thought]
    archetype: Archetype
    # The thoughts whose weight is the user's own.
    weighed_by_user: frozenset[str] = frozenset()

    def is_enabled(self, thought_id: str) -> bool:
        return thought_id in self.thoughts and self.thoughts[thought_id].enabled

    def mood(self, mood_id: str) -> Mood:
        """A plain stand-in for a mood that the user has since removed."""
        return self.moods.get(mood_id) or Mood(name=mood_id.title())


def load_archetype(name: PresetName) -> Archetype:
    path = presets.FOLDER / "archetypes" / f"{name}.toml"
    return validate(Archetype, read_toml(path), path)


def load_catalog(home: Home, preset: PresetName) -> Catalog:
    archetype = load_archetype(preset)
    weights = {mood_id: {"weight": weight} for mood_id, weight in archetype.moods.items()}
    moods = load_entries(Mood, merge_tables(read_toml(presets.FOLDER / "moods.toml"), weights), home.moods)
    thoughts = load_entries(Thought, read_toml(presets.FOLDER / "thoughts.toml"), home.thoughts)
    if not any(mood.enabled and mood.weight for mood in moods.values()):
        raise BadFileError(f"{home.moods}: expected at least one enabled mood with a weight above 0")
    targets = [*get_args(Kind), *thoughts]
    for mood_id, mood in moods.items():
        for target in mood.leanings.keys() - set(targets):
            advice = did_you_mean(target, targets)
            raise BadFileError(
                f"{home.moods}: {mood_id}.leanings.{target}: not a kind or a thought; {advice}"
            )
    weighed = frozenset(name for name, table in read_toml(home.thoughts).items() if "weight" in table)
    return Catalog(moods, thoughts, archetype, weighed)


def load_entries(model: type[Model], built_in: dict[str, Any], path: str) -> dict[str, Model]:
    entries = {}
    for entry_id, table in merge_tables(built_in, read_toml(path)).items():
        if not re.fullmatch(r"[^\W_][\w-]{0,59}", entry_id):
            raise BadFileError(f"{path}: {entry_id!r}: expected an id of up to 60 letters, digits, - and _")
        entries[entry_id] = validate(model, table, path, under=entry_id)
    return entries
