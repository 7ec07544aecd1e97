"""Creates a home."""

import os
from contextlib import suppress

from tzlocal import get_localzone_name

import presets
from storage.db.database import Database
from storage.errors import DatabaseLostError
from storage.files import merge_tables, write_atomically
from storage.home import Home
from storage.locks import lock
from storage.settings.catalog import load_archetype
from storage.settings.config import Config
from storage.settings.config_file import render
from storage.settings.upgrading import upgrade_defaults
from storage.settings.validation import validate


def chosen_settings(preset: str | None, timezone: str | None) -> dict[str, dict[str, object]]:
    """What `init`'s options stand for, by section."""
    settings: dict[str, dict[str, object]] = {}
    if preset is not None:
        spelt = preset.replace(" ", "-").replace("_", "-")
        name = validate(Config, {"agent": {"preset": spelt}}, "--preset").agent.preset
        settings = merge_tables(load_archetype(name).config, {"agent": {"preset": name}})
    if timezone is not None:
        zone = validate(Config, {"schedule": {"timezone": timezone}}, "--timezone").schedule.timezone
        settings = merge_tables(settings, {"schedule": {"timezone": zone}})
    return settings


def create_home(home: Home, preset: str | None = None, timezone: str | None = None) -> bool:
    """Whether the home is new. An existing one keeps its settings."""
    if os.path.exists(home.config):
        upgrade_defaults(home)
        return False
    settings = chosen_settings(preset, timezone or local_zone())
    config = validate(Config, settings, home.config)
    with lock(home, "config"):
        if os.path.exists(home.config):
            return False
        os.chmod(home.root, 0o700)
        for example in (presets.FOLDER / "examples").glob("*.toml"):
            if not os.path.exists(home.path(example.name)):
                write_atomically(home.path(example.name), example.read_text(encoding="utf-8"))
        # A home that has lost its settings as well needs new ones, for `recover` to run.
        with suppress(DatabaseLostError), Database(home).lease():
            pass
        # Last, because this file is what marks the home as complete.
        write_atomically(home.config, render(config))
    return True


def local_zone() -> str:
    try:
        return get_localzone_name() or "UTC"
    except (KeyError, ValueError):
        return "UTC"
