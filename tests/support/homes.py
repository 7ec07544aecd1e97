"""Scratch homes, a clock that tests move by hand, and scripted agents."""

import os
import sys
import textwrap
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import presets
from mind.life import Life
from safety import autostart
from storage.db import damage
from storage.files import read_text, read_toml, write_atomically
from storage.home import Home
from storage.settings.config_file import edited
from storage.setup import create_home


class Clock:
    def __init__(self, now):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


def scrub_environment(monkeypatch, tmp_path, tmp_path_factory):
    for name in os.environ.keys() - {"PATH", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("INTRUSIVE_HOME", str(tmp_path / "home"))
    # The secret scan and the hosts would take seconds to compile their rules and code again in each scratch home.
    monkeypatch.setenv("KF_RULE_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "scan-rules"))
    monkeypatch.setenv("NODE_COMPILE_CACHE", str(tmp_path_factory.getbasetemp() / "node-cache"))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv(autostart.SWITCH_VARIABLE, "0")


@cache
def _empty_database():
    with TemporaryDirectory() as folder:
        create_home(home := Home(folder))
        return Path(home.database).read_bytes()


def _create(home):
    """With a copy of an empty database, since running every migration for each test takes minutes in all."""
    if not any(map(os.path.exists, (home.config, home.database))) and not damage.had_database(home):
        home.folder()
        Path(home.database).touch(0o600)
        Path(home.database).write_bytes(_empty_database())
        damage.note_database(home)
    create_home(home, timezone="UTC")


def configure(home, **changes):
    _create(home)
    # A script reports no cost, so it counts at its cap, and the default cap would end the day after three sessions.
    if changes.get("agent__host") == "command" and "usd_per_session = 3.0" in read_text(home.config):
        changes.setdefault("budget__usd_per_session", 0.75)
    if changes:
        tables = defaultdict(dict)
        for key, value in changes.items():
            section, name = key.split("__")
            tables[section][name] = value
        # At once, since the file takes a while to parse.
        write_atomically(home.config, edited(read_text(home.config), tables, home.config))


def make_life(home, clock, **changes):
    configure(home, **changes)
    return Life(home, clock, Random(7))


def python_agent(source):
    """Settings for a command host that runs this Python code."""
    return {"agent__host": "command", "agent__command": [sys.executable, "-c", textwrap.dedent(source)]}


def only_thought(home, produces="change", extra=""):
    """Leaves one thought, `chore`, in both pools."""
    _create(home)
    disabled = "".join(f"[{name}]\nenabled = false\n" for name in read_toml(presets.FOLDER / "thoughts.toml"))
    chore = f'[chore]\nslot = "both"\nproduces = "{produces}"\nprompt = "Do the chore."\n{extra}\n'
    Path(home.thoughts).write_text(disabled + chore)


def zone_where_it_is_noon():
    return ZoneInfo(f"Etc/GMT{datetime.now(UTC).hour - 12:+d}")
