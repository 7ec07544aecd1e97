"""config.json: where the other files are, how to read their times, and the settings that carry over."""

import json
import os
import re
from collections.abc import Iterator
from datetime import time
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field

from mind.transfer.original.fields import Printable, Row, Text
from mind.transfer.original.intake import Intake
from mind.transfer.original.source import Source
from storage.errors import BadFileError
from storage.secrets.masking import MASK
from storage.secrets.names import sense_of
from storage.settings.config import Config
from storage.settings.config_file import get_value, inline
from storage.settings.draft import Draft
from storage.settings.validation import AnyCase, ClockTime, ZoneName
from storage.setup import local_zone

MINUTES_A_DAY = 24 * 60
# A "night" session this soon after the ritual is the tail of the night before.
MORNING_MINUTES = 6 * 60
_SETTING = re.compile(r'"([^"]{1,60})"\s*:\s*("(?:[^"\\\n]|\\.){6,500}")')


class _Human(Row):
    timezone: ZoneName | None = None
    telegram_target: Printable = ""


class _Agent(Row):
    name: Printable = ""


class _Integration(Row):
    enabled: bool = False
    location: Printable = ""


class _Integrations(Row):
    moltbook: _Integration = Field(default_factory=_Integration)
    telegram: _Integration = Field(default_factory=_Integration)
    weather: _Integration = Field(default_factory=_Integration)


class _System(Row):
    data_dir: str = ""
    dashboard_port: int | None = None


class _Scheduling(Row):
    timezone: ZoneName | None = None
    morning_mood_time: Annotated[
        ClockTime | None, BeforeValidator(lambda v: None if v == "off" else v), AnyCase
    ] = None
    night_sessions: list[ClockTime] = Field([], max_length=24)
    day_sessions: list[Text] = Field(default=[])


class _Customization(Row):
    achievement_notifications: bool | None = None


class OldConfig(Row):
    human: _Human = Field(default_factory=_Human)
    agent: _Agent = Field(default_factory=_Agent)
    integrations: _Integrations = Field(default_factory=_Integrations)
    system: _System = Field(default_factory=_System)
    scheduling: _Scheduling = Field(default_factory=_Scheduling)
    customization: _Customization = Field(default_factory=_Customization)

    @property
    def timezone(self) -> str | None:
        return self.scheduling.timezone or self.human.timezone


def read_config(source: Source, usual_zone: str) -> OldConfig:
    """Reads the original's config, and gives the source its second folder, its time zone and its secrets."""
    config = OldConfig()
    for path in source.find("config.json"):
        if (text := source.text(path)) is not None:
            source.secrets += _secrets_in(text)
            config = source.parse(path, OldConfig, text) or config
    if config.system.data_dir:
        _follow_data_dir(source, config.system.data_dir)
    source.zone = ZoneInfo(config.timezone or usual_zone)
    if not config.timezone:
        source.report.notes.append(f"The folder names no time zone, so local times are read as {usual_zone}.")
    return config


def _secrets_in(text: str) -> Iterator[str]:
    """Finds the secrets in the config's raw text, so that they are hidden even if its JSON is broken."""
    for quoted in (value for name, value in _SETTING.findall(text) if sense_of(name)):
        try:
            yield json.loads(quoted)
        except ValueError:
            yield quoted.strip('"')


def _follow_data_dir(source: Source, named: str) -> None:
    install = source.folders[0]
    try:
        folder = Path(os.path.realpath(install / os.path.expanduser(named), strict=True))
    except (OSError, ValueError):
        source.report.notes.append(
            "system.data_dir is not on this machine, so only the given folder is read."
        )
        return
    if folder != install:
        source.folders.append(folder)
        source.report.notes.append(f"system.data_dir is read too: {folder}")


def take_settings(source: Source, intake: Intake, draft: Draft, config: OldConfig) -> None:
    path, scheduling = source.folders[0] / "config.json", config.scheduling
    is_morning_off = "morning_mood_time" in scheduling.model_fields_set and not scheduling.morning_mood_time
    wanted = {
        "agent.name": config.agent.name,
        "schedule.timezone": config.timezone,
        "schedule.morning": scheduling.morning_mood_time and f"{scheduling.morning_mood_time:%H:%M}",
        "notify.morning_brief": False if is_morning_off else None,
        "notify.achievements": config.customization.achievement_notifications,
        "notify.telegram_chat_id": config.human.telegram_target,
        "weather.location": config.integrations.weather.location,
        "dashboard.port": config.system.dashboard_port,
    }
    for key, value in wanted.items():
        take_setting(source, intake, draft, path, {key: value})
    if night := _night(source, path, scheduling.night_sessions, draft.config.schedule.morning):
        take_setting(source, intake, draft, path, night)
    if scheduling.day_sessions:
        source.skipped(path, "the mood plans each day's pop-ins", "day_sessions")
    if source.secrets:
        source.skipped(path, "tokens and keys are never copied")
    if config.integrations.telegram.enabled and not draft.config.notify.telegram:
        source.report.notes.append("Telegram was on there and is off here. `intrusive wizard` connects it.")
    if config.integrations.weather.location and not draft.config.weather.enabled:
        source.report.notes.append("The weather is off until `intrusive config set weather.enabled true`.")


def _night(source: Source, path: Path, times: list[time], morning: time) -> dict[str, Any]:
    def since_morning(clock: time) -> int:
        return (60 * (clock.hour - morning.hour) + clock.minute - morning.minute) % MINUTES_A_DAY

    night = sorted({clock for clock in times if since_morning(clock) >= MORNING_MINUTES}, key=since_morning)
    for late in sorted(set(times) - set(night)):
        source.skipped(path, f"{late:%H:%M} is after the ritual, which ends the night", "night_sessions")
    if not night:
        return {}
    return {
        "schedule.night_start": f"{night[0]:%H:%M}",
        "schedule.night_end": f"{night[-1]:%H:%M}",
        "schedule.night_sessions": len(night),
    }


def take_setting(source: Source, intake: Intake, draft: Draft, path: Path, values: dict[str, Any]) -> None:
    """Imports these keys together and once, unless the user has already set one of them here."""
    if any(value in (None, "") or MASK in str(value) for value in values.values()):
        return
    if not (digest := intake.claim("settings", *values)):
        return
    is_planned = intake.holdings.has_plan and any(key.startswith("schedule.") for key in values)
    if all(draft.get(key) == value for key, value in values.items()):
        intake.leave("settings", digest)
    elif is_planned or any(_is_chosen(draft, key) for key in values):
        theirs = ", ".join(f"{key} = {inline(value):.80}" for key, value in values.items())
        source.skipped(path, f"this home keeps its own setting in place of {theirs}")
        intake.leave("settings", digest)
    else:
        try:
            draft.set(values)
        except BadFileError as error:
            source.damaged(path, str(error).removeprefix(f"{draft.home.config}: ").split(", but found")[0])
        else:
            intake.take("settings", digest)


def _is_chosen(draft: Draft, key: str) -> bool:
    usual = local_zone() if key == "schedule.timezone" else get_value(Config(), key)
    return bool(draft.get(key) != usual)
