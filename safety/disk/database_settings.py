"""Whether a database that is meant for tests is really a separate one, by the project's own settings."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice

from safety.disk.scripts import text_on_disk

_LARAVEL_CACHE = "bootstrap/cache/config.php"
_LARAVEL_RESETS = (
    r"(?m)^(?![ \t]*(?://|use Illuminate))"
    r".*\b(?:Lazily)?(?:RefreshDatabase|Database(?:Migrations|Truncation))\b"
)
_MOST_TEST_FILES = 200


def settings_in(path: str) -> dict[str, str]:
    pairs = re.findall(r"(?m)^[ \t]*(?:export )?(\w+)[ \t]*=(.*)", text_on_disk(path))
    return {name: value.partition(" #")[0].strip().strip("'\"") for name, value in pairs}


def fallback_of(tool: str, folder: str, variables: Mapping[str, str]) -> str:
    """Why the tool's test stage would reach the real database, or nothing if it would not."""
    if tool in ("artisan", "sail"):
        return _laravel(folder, variables)
    return {"rails": _rails, "rake": _rails, "console": _symfony, "mix": _phoenix}.get(tool, _sequelize)(
        folder
    )


def _laravel(folder: str, variables: Mapping[str, str]) -> str:
    if os.path.exists(f"{folder}/{_LARAVEL_CACHE}"):
        return f"{_LARAVEL_CACHE} overrides the settings for tests"
    has_own = os.path.isfile(f"{folder}/.env.testing")
    real = settings_in(f"{folder}/.env")
    testing = {**(settings_in(f"{folder}/.env.testing") if has_own else real), **variables}
    if _laravel_database(testing) != _laravel_database(real):
        return ""
    return (
        ".env.testing names the same database as .env"
        if has_own
        else "there is no .env.testing, so .env applies"
    )


def _laravel_database(settings: Mapping[str, str]) -> tuple[str, ...]:
    host = settings.get("DB_HOST", "127.0.0.1").replace("localhost", "127.0.0.1")
    url = settings.get("DB_URL") or settings.get("DATABASE_URL")
    return (url,) if url else (settings.get("DB_CONNECTION", "sqlite"), host, settings.get("DB_DATABASE", ""))


def laravel_suite_fallback(folder: str, variables: Mapping[str, str]) -> str:
    """For a run of the tests, which empties the database if any of them asks for a fresh one."""
    if not os.path.isfile(f"{folder}/artisan") or not os.path.isfile(f"{folder}/.env"):
        return ""
    config = text_on_disk(f"{folder}/phpunit.xml") or text_on_disk(f"{folder}/phpunit.xml.dist")
    live = "".join(part.rpartition("-->")[2] for part in config.split("<!--"))
    given = dict(re.findall(r'<(?:env|server)\s+name="(\w+)"\s+value="([^"]*)"', live))
    if not (why := _laravel(folder, {**given, **variables})):
        return ""
    tests = (f"{top}/{name}" for top, _, names in os.walk(f"{folder}/tests") for name in names)
    texts = map(text_on_disk, islice(tests, _MOST_TEST_FILES))
    return why if any(re.search(_LARAVEL_RESETS, text) for text in texts) else ""


def _rails(folder: str) -> str:
    text = re.sub(r"(?m)^[ \t]*#.*", "", text_on_disk(f"{folder}/config/database.yml"))
    stages = dict(re.findall(r"(?m)^(\w+):(.*(?:\n(?:[ \t].*|$))*)", text))
    places = {stage: _rails_place(stage, stages) for stage in ("test", "development", "production")}
    test = places.pop("test")
    if (
        test
        and not re.search(r"(?i)test|Rails\.env", test)
        and (test in places.values() or "DATABASE_URL" in test)
    ):
        return "config/database.yml gives tests the same database as another stage"
    has_url = "url:" in stages.get("test", "")
    return "" if has_url else _shared_url(folder)


def _rails_place(stage: str, stages: Mapping[str, str]) -> str:
    """The stage's own address or name, or else the one that it inherits."""
    text = stages.get(stage, "")
    for anchor in re.findall(r"\*(\w+)", text)[:5]:
        text += "".join(f"\n{block}" for block in stages.values() if block.lstrip().startswith(f"&{anchor}"))
    match = re.search(r"\burl:(.+)", text) or re.search(r"\bdatabase:(.+)", text)
    return match[1].strip() if match else ""


def _shared_url(folder: str) -> str:
    real = settings_in(f"{folder}/.env").get("DATABASE_URL")
    own = settings_in(f"{folder}/.env.test") | settings_in(f"{folder}/.env.test.local")
    if real and own.get("DATABASE_URL", real) == real and not re.search(r"kernel\.environment|APP_ENV", real):
        return "no .env.test replaces the DATABASE_URL in .env"
    return ""


def _symfony(folder: str) -> str:
    config = text_on_disk(f"{folder}/config/packages/doctrine.yaml") + text_on_disk(
        f"{folder}/config/packages/test/doctrine.yaml"
    )
    return "" if re.search(r"(?m)^[ \t]*dbname(?:_suffix)?:.*test", config) else _shared_url(folder)


def _phoenix(folder: str) -> str:
    test, dev = (
        re.findall(r"\b(?:database|url): *(\".*\"|System.*\))", text_on_disk(f"{folder}/config/{stage}.exs"))[
            :1
        ]
        for stage in ("test", "dev")
    )
    is_shared = test and (test == dev or '"DATABASE_URL"' in test[0])
    return "config/test.exs gives tests the same database as another stage" if is_shared else ""


def _sequelize(folder: str) -> str:
    with suppress(ValueError, AttributeError, RecursionError):
        stages = json.loads(text_on_disk(f"{folder}/config/config.json"))
        keys = ("use_env_variable", "url", "host", "database", "storage")
        places = {stage: [settings.get(key) for key in keys] for stage, settings in stages.items()}
        # With no stage of that name, the file is taken as one database for all.
        test = places.pop("test", None)
        if test in places.values() or (test and test[0] == "DATABASE_URL"):
            return "config/config.json gives tests the same database as another stage"
    return ""
