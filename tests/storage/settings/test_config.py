import os
import stat
from datetime import time
from itertools import combinations
from pathlib import Path
from typing import get_args

import pytest

from mind.life import Life
from storage.errors import BadFileError, IntrusiveError
from storage.files import parse_toml
from storage.settings.agent import PresetName
from storage.settings.catalog import load_archetype, load_catalog
from storage.settings.config import Config
from storage.settings.config_file import get_value, render, set_value
from storage.setup import create_home


@pytest.fixture(autouse=True)
def created(home):
    create_home(home, timezone="UTC")


def test_the_home_is_private(home):
    assert stat.S_IMODE(Path(home.root).stat().st_mode) == 0o700


def test_the_written_config_reads_back_as_it_was():
    assert Config.model_validate(parse_toml(render(Config()), "config")) == Config()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('[agent]\nhost = "clod"', "agent.host: expected 'claude', 'codex'"),
        ('[agent]\nhots = "claude"', "agent.hots: unknown key; did you mean host?"),
        ("[agent]\ntimeout_seconds = -5", "agent.timeout_seconds: expected greater than or equal to 1"),
        ("[agent]\ntimeout_seconds = true", "agent.timeout_seconds: expected a number"),
        ('[schedule]\nmorning = "25:00"', "schedule.morning: expected a 24-hour time"),
        ('[schedule]\ntimezone = "Mars/Base"', "schedule.timezone: expected an IANA time zone"),
        ('[schedule]\nquiet_hours = "late"', "schedule.quiet_hours: expected hours such as"),
        ('[news]\nfeeds = ["file:///etc/passwd"]', "news.feeds.0: expected an http"),
        ("agent = 3", "agent: expected a table"),
        ("[agent\n", "not valid TOML"),
    ],
)
def test_a_bad_config_names_the_file_key_and_expected_value(home, text, expected):
    Path(home.config).write_text(text)
    with pytest.raises(BadFileError) as raised:
        Life(home)
    assert f"{home.config}: {expected}" in str(raised.value)


def test_a_config_as_windows_saves_it_reads_like_a_clean_one(home):
    text = '\ufeff[Agent]\r\n\r\nHost = "Claude"\r\n[SCHEDULE]\r\nmorning = 06:30:00\r\ntimezone = "asia/tokyo"\r\n'
    Path(home.config).write_bytes(text.encode())
    set_value(home, "agent.host", "command")
    config = Life(home).config
    assert (config.agent.host, config.schedule.morning) == ("command", time(6, 30))
    assert config.schedule.timezone == "Asia/Tokyo"


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("agent.name", "R2", "R2"),
        ("agent.name", "2001", "2001"),
        ("agent.name", 'a "b" \\ c', 'a "b" \\ c'),
        ("agent.command", '["sh", "-c", "echo hi"]', ["sh", "-c", "echo hi"]),
        ("schedule.morning", "06:15", "06:15"),
        ("schedule.quiet_hours", "OFF", "off"),
        ("Weather.Enabled", "true", True),
    ],
)
def test_set_takes_toml_or_a_plain_string_and_keeps_comments(home, key, typed, value):
    comments = Path(home.config).read_text().count("#")
    set_value(home, key, typed)
    assert get_value(Life(home).config, key) == value
    assert Path(home.config).read_text().count("#") == comments


@pytest.mark.parametrize(
    "written", ['[work]\nchecks = {types = "mypy"} # ours\n', '[work.checks]\ntypes = "mypy" # ours\n']
)
def test_one_named_check_is_set_and_removed_alone(home, written):
    Path(home.config).write_text(written)
    for name, typed in [("lint", "ruff check ."), ("Docs: v1.2", "true"), ("old", "a"), ("old", "")]:
        assert set_value(home, f"work.checks.{name}", typed) == typed
    config = Life(home).config
    assert config.work.checks == {"types": "mypy", "lint": "ruff check .", "docs: v1.2": "true"}
    assert get_value(config, "work.checks.lint") == "ruff check ."
    assert "# ours" in Path(home.config).read_text()
    with pytest.raises(IntrusiveError, match="was not changed"):
        set_value(home, "work.checks.a/b", "true")
    with pytest.raises(IntrusiveError, match=r"work\.check\.lint is not a setting"):
        set_value(home, "work.check.lint", "true")


def test_a_refused_value_leaves_the_file_alone(home):
    before = Path(home.config).read_bytes()
    with pytest.raises(IntrusiveError, match="timeout_seconds"):
        set_value(home, "agent.timeout_seconds", "soon")
    with pytest.raises(IntrusiveError, match=r"did you mean agent\.host"):
        set_value(home, "agent.hots", "claude")
    assert Path(home.config).read_bytes() == before


def test_set_mends_a_file_with_two_faults(home):
    Path(home.config).write_text('[agent]\nhost = "x"\ntimeout_seconds = 0\n')
    set_value(home, "agent.host", "manual")
    set_value(home, "agent.timeout_seconds", "60")
    assert Life(home).config.agent.timeout_seconds == 60


def test_the_built_in_catalog_is_complete(home):
    catalog = load_catalog(home, "none")
    slots = [thought.slot for thought in catalog.thoughts.values()]
    assert "".join(mood.emoji for mood in catalog.moods.values()) == "🔥🔍💬☕⚡🌌🦞🎯"
    assert slots.count("night") >= 15 and slots.count("day") >= 12


def test_every_pair_of_archetypes_differs_in_moods_thoughts_schedule_and_autonomy():
    archetypes = [load_archetype(name) for name in get_args(PresetName) if name != "none"]
    assert len(archetypes) == 5
    for one, other in combinations(archetypes, 2):
        assert one.moods != other.moods and one.leanings != other.leanings
        assert one.config["schedule"] != other.config["schedule"]
        assert one.config["autonomy"] != other.config["autonomy"]


def test_the_examples_in_a_new_home_work_once_uncommented(home):
    for path in map(Path, (home.moods, home.thoughts)):
        path.write_text("\n".join(line[2:] for line in path.read_text().splitlines()[2:]))
    catalog = load_catalog(home, "guardian")
    assert not catalog.moods["chaotic"].enabled and not catalog.thoughts["code-haiku"].enabled
    assert (catalog.moods["curious"].weight, catalog.moods["curious"].emoji) == (5, "🔍")
    assert catalog.moods["meticulous"].leanings["fix"] == 2
    assert catalog.thoughts["check-translations"].slots == ("night",)


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("thoughts.toml", '[mine]\nslot = "day"', "mine.prompt: this key is required"),
        ("thoughts.toml", '["../up"]\nslot = "day"\nprompt = "x"', "expected an id"),
        ("moods.toml", "[cozy]\nweight = nan", "cozy.weight"),
        ("moods.toml", "[cozy]\nleanings = { biuld = 2 }", "did you mean build?"),
        ("moods.toml", "[cozy]\npop_ins = { count = [5, 2] }", "expected [fewest, most]"),
    ],
)
def test_a_bad_mood_or_thought_is_named(home, file, text, expected):
    Path(home.path(file)).write_text(text)
    with pytest.raises(BadFileError) as raised:
        load_catalog(home, "none")
    assert file in str(raised.value) and expected in str(raised.value)


def test_a_project_takes_the_letter_case_of_a_disk_that_ignores_it(tmp_path, monkeypatch):
    for name in ("Code/Shop", "twins/a", "twins/A"):
        (tmp_path / name).mkdir(parents=True, exist_ok=True)

    def listed(*names):
        work = Config(work={"projects": [f"{tmp_path}/{name}" for name in names]}).work
        return [os.path.relpath(path, tmp_path) for path in work.projects]

    assert listed("Code/Shop", "new/Shop") == ["Code/Shop", "new/Shop"]
    on_disk = {str(path).lower() for path in (*tmp_path.parents, tmp_path, *tmp_path.rglob("*"))}
    monkeypatch.setattr(os.path, "lexists", lambda path: path.lower() in on_disk)
    assert listed("code/SHOP", "twins/a", "CODE/New") == ["Code/Shop", "twins/a", "Code/New"]
