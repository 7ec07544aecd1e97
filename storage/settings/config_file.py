"""Writes config.toml with its comments, and changes keys in a TOML file without disturbing the rest."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, get_args, get_origin

import tomlkit
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from tomlkit.items import Table

from storage.errors import BadFileError, IntrusiveError
from storage.files import MAX_FILE_BYTES, parse_toml, read_text, write_atomically
from storage.home import Home
from storage.locks import lock
from storage.settings.config import Config
from storage.settings.lines import value_at
from storage.settings.validation import did_you_mean, validate

Tables = dict[str, dict[str, Any]]


def sections(config: Config) -> Iterator[tuple[str, BaseModel]]:
    return ((name, getattr(config, name)) for name in Config.model_fields)


def describe(field: FieldInfo) -> str:
    choices = _choices(field.annotation)
    lead = "Any of" if get_origin(field.annotation) is list else "One of"
    return f"{field.description} {lead}: {', '.join(choices)}." if choices else str(field.description)


def _choices(annotation: object) -> tuple[str, ...]:
    arguments = get_args(annotation)
    if get_origin(annotation) is Literal:
        return tuple(filter(None, arguments))
    return _choices(arguments[0]) if arguments else ()


def render(config: Config) -> str:
    lines = ["# Edit this file, or use the command `config set`. A key left out takes its default."]
    for name, section in sections(config):
        lines += ["", "", f"# {section.__doc__}", f"[{name}]"]
        for key, value in section.model_dump(mode="json").items():
            comment = textwrap.wrap(describe(type(section).model_fields[key]), 100)
            lines += ["", *(f"# {line}" for line in comment)]
            lines.append(f"{key} = {inline(value)}")
    return "\n".join(lines) + "\n"


def inline(value: object) -> str:
    """A value as it is written on one line of TOML."""
    if isinstance(value, list):
        return f"[{', '.join(map(inline, value))}]"
    if isinstance(value, dict):
        pairs = (f"{tomlkit.key(k).as_string()} = {inline(v)}" for k, v in value.items() if v is not None)
        return f"{{{', '.join(pairs)}}}"
    return str(tomlkit.item(value).as_string())


def get_value(config: Config, key: str) -> Any:
    tables = config.model_dump(mode="json")
    if key.lower() in tables:
        return tables[key.lower()]
    section, name, entry = _split_key(key)
    return tables[section][name].get(entry, "") if entry else tables[section][name]


def _split_key(key: str) -> tuple[str, str, str]:
    """The section, the setting, and for a key such as work.checks.lint the name of one entry."""
    if entry := re.fullmatch(r"work\.checks\.(.+)", key.lower()):
        return "work", "checks", entry[1]
    known = [
        f"{name}.{field}" for name, section in sections(Config()) for field in type(section).model_fields
    ]
    if key.lower() not in known:
        raise IntrusiveError(f"{key} is not a setting; {did_you_mean(key.lower(), known)}")
    section, name = key.lower().split(".")
    return section, name, ""


def set_value(home: Home, key: str, typed: str) -> Any:
    """`typed` is TOML, or else a plain string. A good file stays good, and a bad one can be mended key by key."""
    section, name, entry = _split_key(key)
    with lock(home, "config"):
        before = read_text(home.config)
        if entry:
            old = value_at(parse_toml(before, home.config), [section, name])
            value = _with_entry(old if isinstance(old, dict) else {}, entry, typed)
        else:
            value = _checked_value(section, name, typed, home.config)
        after = edited(before, {section: {name: value}}, home.config)
        if (fault := _fault_in(after, home.config)) and not _fault_in(before, home.config):
            raise BadFileError(f"{key} was not changed, because the file would no longer be valid: {fault}")
        write_atomically(home.config, after)
    return value.get(entry, "") if entry else value


def _with_entry(table: dict[str, Any], entry: str, typed: str) -> dict[str, Any]:
    """An empty value removes it."""
    with suppress(BadFileError):
        if isinstance(quoted := parse_toml(f"value = {typed}", entry)["value"], str):
            typed = quoted
    return {name: line for name, line in (table | {entry: typed}).items() if name != entry or typed.strip()}


def _fault_in(text: str, source: str) -> str:
    if len(text.encode(errors="replace")) > MAX_FILE_BYTES:
        return f"it is limited to {MAX_FILE_BYTES:,} bytes"
    try:
        validate(Config, parse_toml(text.encode().decode(), source), source)
    except (BadFileError, UnicodeError) as error:
        return str(error)
    return ""


def edited(text: str, changes: Tables, source: str) -> str:
    """A TOML file with these keys changed, and its comments and spelling kept."""
    before = parse_toml(text, source)
    document = tomlkit.parse(text)
    for heading, values in changes.items():
        if not isinstance(before.get(heading, {}), dict):
            raise BadFileError(f"{source}: {heading}: expected a table, written [{heading}]")
        table = document.setdefault(_as_spelt(document, heading), tomlkit.table())
        for name, value in values.items():
            _put(table, _as_spelt(table, name), value)
    return tomlkit.dumps(document)


def _put(table: dict[str, Any], key: str, value: object) -> None:
    """A list or table is changed in place where it can be, because its items may have comments of their own."""
    items = table.get(key)
    if isinstance(items, Table) and isinstance(value, dict):
        for name in items.keys() - value.keys():
            del items[name]
        items.update({name: item for name, item in value.items() if items.get(name) != item})
        return
    if isinstance(items, list) and isinstance(value, list):
        kept = [item for item in items if item in value]
        if kept and value[: len(kept)] == kept:
            for index in reversed(range(len(items))):
                if items[index] not in value:
                    del items[index]
            items.extend(value[len(kept) :])
            return
    table[key] = tomlkit.value(inline(value))


def _as_spelt(table: dict[str, Any], key: str) -> str:
    return next((spelling for spelling in table if spelling.lower() == key), key)


def _checked_value(section: str, name: str, typed: str, source: str) -> Any:
    try:
        readings = [parse_toml(f"value = {typed}", source)["value"], typed]
    except BadFileError:
        readings = [typed]
    errors = []
    for reading in readings:
        try:
            checked = validate(Config, {section: {name: reading}}, source)
        except BadFileError as error:
            errors.append(error)
        else:
            return checked.model_dump(mode="json", exclude_unset=True)[section][name]
    raise errors[0]
