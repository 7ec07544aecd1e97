"""moods.json. Only what differs from the built-in moods is written to moods.toml."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

import presets
from mind.transfer.original.fields import CatalogId, Printable, Row, Word
from mind.transfer.original.intake import Intake
from mind.transfer.original.room import FULL, Room
from mind.transfer.original.source import Source
from storage.files import read_toml
from storage.settings.catalog import Mood, Sky, Topic, Weight, load_catalog
from storage.settings.draft import Draft

_SKIES: dict[str, Sky] = {
    "clear/sunny": "clear",
    "clear": "clear",
    "cloudy": "cloudy",
    "rain": "rain",
    "snow": "snow",
    "storm": "storm",
    "fog": "fog",
    "cold": "cold",
    "warm": "warm",
    "wind": "wind",
}
_TOPICS: dict[str, Topic] = {
    "tech_breakthrough": "breakthrough",
    "political_drama": "politics",
    "crisis/conflict": "crisis",
    "crisis_conflict": "crisis",
    "crypto_market_move": "crypto",
    "ai_news": "ai",
    "feel_good": "feel-good",
    "boring_day": "quiet",
}
# The original's fixed multipliers for a boost and a dampening.
_WEATHER_TILT, _NEWS_TILT = (1.3, 0.7), (1.2, 0.8)


def _without_vibe(table: object) -> object:
    """Drops the one text among a weekday's numbers."""
    return (
        {k: v for k, v in table.items() if k.strip().lower() != "vibe"} if isinstance(table, dict) else table
    )


class _Mood(Row):
    id: CatalogId
    name: Printable = ""
    emoji: Printable = ""
    description: Printable = ""
    weight: Weight | None = None
    flavor_text: list[Printable] = Field(default=[])


class _Influence(Row):
    boost: list[CatalogId] = Field(default=[])
    dampen: list[CatalogId] = Field(default=[])


_Weekday = Annotated[dict[CatalogId, Weight], BeforeValidator(_without_vibe)] | None


class _Weekdays(Row):
    monday: _Weekday = None
    tuesday: _Weekday = None
    wednesday: _Weekday = None
    thursday: _Weekday = None
    friday: _Weekday = None
    saturday: _Weekday = None
    sunday: _Weekday = None


class _Week(Row):
    multipliers: _Weekdays = Field(default_factory=_Weekdays)


class _Moods(Row):
    base_moods: list[Any]
    weather_influence: dict[Word, _Influence] = Field(default={})
    news_influence: dict[Word, _Influence] = Field(default={})
    day_of_week: _Week = Field(default_factory=_Week)


def take_moods(source: Source, intake: Intake, draft: Draft) -> None:
    for path in source.find("moods.json"):
        if document := source.document(path, _Moods):
            return _take_palette(source, intake, draft, path, document)
    return None


def _take_palette(source: Source, intake: Intake, draft: Draft, path: Path, document: _Moods) -> None:
    rows = source.check_each(path, _Mood, document.base_moods, "base_moods")
    own, saved = read_toml(draft.home.moods), load_catalog(draft.home, "none").moods
    if not any(row.weight != 0 for row in rows):
        source.skipped(path, "no mood in it has a weight above 0")
        return
    for key in [*document.weather_influence.keys() - _SKIES, *document.news_influence.keys() - _TOPICS]:
        source.skipped(path, "there is no such kind of weather or news here", f"{key:.40}")
    room = Room(draft.home.moods)
    for row in rows:
        if not (digest := intake.claim("moods", row.id)):
            continue
        table = _table(row, document, saved.get(row.id))
        if row.id in own or not table:
            if table:
                source.skipped(path, "moods.toml already has your own version", row.id)
            intake.leave("moods", digest)
        elif room.admits(table):
            draft.change_mood(row.id, table)
            intake.take("moods", digest)
        else:
            source.skipped(path, FULL, row.id)
            return
    # A row that could not be read may be the very mood that seems to have been dropped.
    if len(rows) == len(document.base_moods):
        dropped = read_toml(presets.FOLDER / "moods.toml").keys() - {row.id for row in rows}
        _turn_off(intake, draft, dropped, own)


def _turn_off(intake: Intake, draft: Draft, dropped: set[str], own: dict[str, Any]) -> None:
    if not any(
        mood.enabled and mood.weight for name, mood in draft.catalog.moods.items() if name not in dropped
    ):
        return
    for mood_id in sorted(dropped):
        if not (digest := intake.claim("moods turned off", mood_id)):
            continue
        if mood_id in own:
            intake.leave("moods turned off", digest)
        else:
            draft.change_mood(mood_id, {"enabled": False})
            intake.take("moods turned off", digest)


def _table(row: _Mood, document: _Moods, built_in: Mood | None) -> dict[str, Any]:
    usual = (built_in or Mood(name=row.id.title())).model_dump(mode="json")
    # Ours may end in a variation selector, which makes terminals draw it at full width.
    emoji = "" if row.emoji == usual["emoji"].rstrip("\ufe0f") else row.emoji
    given = {"name": row.name, "emoji": emoji, "description": row.description, "flavour": row.flavor_text}
    table = {key: value for key, value in given.items() if value and value != usual[key]}
    weight = {} if row.weight in (None, usual["weight"]) else {"weight": row.weight}
    week = document.day_of_week.multipliers
    multipliers = {
        "weekdays": {day[:3]: numbers.get(row.id, 1) for day, numbers in week if numbers is not None},
        "weather": _tilts(row.id, document.weather_influence, _SKIES, _WEATHER_TILT),
        "news": _tilts(row.id, document.news_influence, _TOPICS, _NEWS_TILT),
    }
    differing = {
        name: {key: value for key, value in values.items() if value != usual[name].get(key, 1)}
        for name, values in multipliers.items()
    }
    required = {} if built_in else {"name": usual["name"]}
    return required | table | weight | {name: values for name, values in differing.items() if values}


def _tilts(
    mood_id: str, influences: dict[str, _Influence], ours: dict[str, Any], tilt: tuple[float, float]
) -> dict[str, float]:
    boost, dampen = tilt
    return {
        ours[key]: round(boost ** (mood_id in influence.boost) * dampen ** (mood_id in influence.dampen), 2)
        for key, influence in influences.items()
        if key in ours
    }
