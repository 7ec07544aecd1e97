"""Changes to a home's settings, moods, thoughts and secrets, which stay in memory until they are saved."""

import os
import re
from collections.abc import Iterator
from typing import Any

from storage.errors import BadFileError
from storage.files import merge_tables, parse_toml, read_text, read_toml, write_atomically
from storage.home import Home
from storage.locks import lock
from storage.secrets.given import GivenSecret
from storage.settings.catalog import Catalog, Mood, Thought, load_archetype, load_catalog
from storage.settings.config import Config
from storage.settings.config_file import Tables, edited, get_value
from storage.settings.validation import Model, validate
from storage.setup import chosen_settings, create_home, local_zone

_ID_CHARACTERS = 50


class Draft:
    """Holds only what differs from the files, so that saving an untouched draft rewrites none of them."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.is_new = not os.path.exists(home.config)
        self._written: dict[str, Any] = (
            {"schedule": {"timezone": local_zone()}} if self.is_new else read_toml(home.config)
        )
        self.config = self._original = validate(Config, self._written, home.config)
        self._original_catalog = load_catalog(home, self.config.agent.preset)
        self.moods: Tables = {}
        self.thoughts: Tables = {}
        self.secrets: dict[GivenSecret, str] = {}

    @property
    def has_changes(self) -> bool:
        return bool(self.config != self._original or self.moods or self.thoughts or self.secrets)

    def get(self, key: str) -> Any:
        return get_value(self.config, key)

    def set(self, values: dict[str, Any]) -> None:
        """By dotted key. If one is refused, none is taken."""
        tables = self.config.model_dump(mode="json", exclude_unset=True)
        for key, value in values.items():
            section, name = key.split(".")
            tables.setdefault(section, {})[name] = value
        self.config = validate(Config, tables, self.home.config)

    def changed_settings(self) -> Iterator[tuple[str, Any, Any]]:
        """Each key, with its old value and its new one."""
        before = self._original.model_dump(mode="json")
        for section, values in self.config.model_dump(mode="json").items():
            for name, value in values.items():
                if value != before[section][name]:
                    yield f"{section}.{name}", before[section][name], value

    def choose_archetype(self, preset: str) -> None:
        """Only an archetype that is new to the home brings its schedule and autonomy."""
        chosen, saved = self.config.agent.preset, self._original.agent.preset
        if preset == chosen:
            return
        if chosen != saved:
            self.set({key: get_value(self._original, key) for key in _dotted(load_archetype(chosen).config)})
        self.set({"agent.preset": preset} if preset == saved else _dotted(chosen_settings(preset, None)))

    def set_projects(self, projects: list[str]) -> None:
        dropped = set(self.config.work.projects) - set(projects)
        overrides = [override for override in self.get("work.overrides") if override["path"] not in dropped]
        self.set({"work.projects": projects, "work.overrides": overrides})

    def set_for_project(self, path: str, values: dict[str, Any]) -> None:
        """A lone project's base, set-up and checks are the plain `work` keys. All else goes into its own override."""
        overrides, current = self.get("work.overrides"), self.config.project(path)
        own = next((override for override in overrides if override["path"] == path), {"path": path})
        is_alone = self.config.work.projects == [path]
        changed = {name for name, value in values.items() if value != getattr(current, name)}
        if current.check_name != "check" and changed & {"check", "checks"}:
            # Its main check is written among `checks`, so neither can change alone.
            changed |= {"check", "checks"}
        changes = {}
        for name, value in values.items():
            if name not in changed:
                continue
            if is_alone and name in ("base", "setup", "check", "checks") and own.get(name) is None:
                changes[f"work.{name}"] = value
            else:
                own[name] = value
                changes["work.overrides"] = overrides if own in overrides else [*overrides, own]
        self.set(changes)

    @property
    def catalog(self) -> Catalog:
        saved = load_catalog(self.home, self.config.agent.preset)
        return Catalog(
            _laid_over(saved.moods, self.moods, Mood, self.home.moods),
            _laid_over(saved.thoughts, self.thoughts, Thought, self.home.thoughts),
            saved.archetype,
        )

    def enable_moods(self, wanted: dict[str, bool]) -> None:
        if not any(
            wanted.get(name, mood.enabled) and mood.weight for name, mood in self.catalog.moods.items()
        ):
            raise BadFileError("Keep at least one mood that has a weight above 0.")
        _enable(self.moods, self._original_catalog.moods, wanted)

    def enable_thoughts(self, wanted: dict[str, bool]) -> None:
        _enable(self.thoughts, self._original_catalog.thoughts, wanted)

    def add_mood(self, mood_id: str, table: dict[str, Any]) -> None:
        validate(Mood, table, self.home.moods, under=mood_id)
        self.moods[mood_id] = table

    def change_mood(self, mood_id: str, changes: dict[str, Any]) -> None:
        _laid_over(self._original_catalog.moods, {mood_id: changes}, Mood, self.home.moods)
        self.moods[mood_id] = changes

    def add_thought(self, thought_id: str, table: dict[str, Any]) -> None:
        validate(Thought, table, self.home.thoughts, under=thought_id)
        self.thoughts[thought_id] = table

    def save(self) -> None:
        """The files are read again, so that an edit made in the meantime is kept."""
        create_home(self.home, timezone=self._original.schedule.timezone)
        with lock(self.home, "config"):
            texts = self.checked_texts()
            for secret, value in self.secrets.items():
                self.home.folder("secrets")
                if os.path.exists(secret.path(self.home)):
                    os.chmod(secret.path(self.home), 0o600)
                write_atomically(secret.path(self.home), f"{value}\n")
            # The settings go last, since they are what sets a running `up` to work.
            for path, text in texts.items():
                write_atomically(path, text)

    def checked_texts(self) -> dict[str, str]:
        """What saving would write, by path."""
        home, settings = self.home, self._settings_to_write()
        validate(Config, merge_tables(read_toml(home.config), settings), home.config)
        self.catalog  # noqa: B018 - checks the moods and thoughts
        files = {home.moods: self.moods, home.thoughts: self.thoughts, home.config: settings}
        return {path: _edited_file(path, changes) for path, changes in files.items() if changes}

    def _settings_to_write(self) -> Tables:
        tables: Tables = {}
        for key, old, new in self.changed_settings():
            section, name = key.split(".")
            if isinstance(new, list):
                written = self._written.get(section, {}).get(name, old)
                new = [_as_written(item, old, written) for item in new]
            tables.setdefault(section, {})[name] = new
        return tables


def new_id(name: str, taken: dict[str, Any]) -> str:
    """The id of a mood or thought with this name."""
    entry_id = "-".join(re.findall(r"[^\W_]+", name.lower()))
    if not 0 < len(entry_id) <= _ID_CHARACTERS:
        raise BadFileError(f"Expected a name of 1 to {_ID_CHARACTERS} letters and digits.")
    if entry_id in taken:
        raise BadFileError(f"There is already one called {entry_id}.")
    return entry_id


def _as_written(item: Any, old: list[Any], written: list[Any]) -> Any:
    """What stays of a list's item is left as the user wrote it, such as a path that starts with ~."""
    if item in old:
        return written[old.index(item)]
    if not isinstance(item, dict):
        return item
    pairs = zip(old, written, strict=True)
    before, spelt = next((pair for pair in pairs if pair[0]["path"] == item["path"]), ({}, {}))
    return spelt | {key: value for key, value in item.items() if value != before.get(key)}


def _dotted(tables: Tables) -> dict[str, Any]:
    return {f"{section}.{name}": value for section, table in tables.items() for name, value in table.items()}


def _laid_over(saved: dict[str, Model], changes: Tables, model: type[Model], path: str) -> dict[str, Model]:
    entries = dict(saved)
    for entry_id, change in changes.items():
        table = saved[entry_id].model_dump(mode="json") if entry_id in saved else {}
        entries[entry_id] = validate(model, table | change, path, under=entry_id)
    return entries


def _enable(changes: Tables, saved: dict[str, Mood] | dict[str, Thought], wanted: dict[str, bool]) -> None:
    for entry_id, enabled in wanted.items():
        is_as_saved = enabled == (saved[entry_id].enabled if entry_id in saved else True)
        change = changes.setdefault(entry_id, {})
        change["enabled"] = enabled
        if is_as_saved:
            del change["enabled"]
        if not change:
            del changes[entry_id]


def _edited_file(path: str, changes: Tables) -> str:
    before = read_text(path) if os.path.exists(path) else ""
    after = edited(before, changes, path)
    if parse_toml(after, path) != merge_tables(parse_toml(before, path), changes):
        raise BadFileError(f"{path}: its layout cannot be edited safely; change it by hand")
    return after
