import gc
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from safety import autostart
from storage.home import Home
from tests.support.homes import Clock, make_life, scrub_environment
from tests.support.web import WebServer

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the real agent hosts")
    parser.addoption("--release", action="store_true", help="also run the tests that take minutes each")
    parser.addoption("--quick", action="store_true", help="run only the quick tests")


# Below tests/. These hold few sessions, and start no browser and no Prefect server.
QUICK = (
    "safety/",
    "storage/",
    "world/",
    "mind/day/",
    "mind/evidence/test_diffs",
    "cli/test_help",
    "test_docs",
    "test_releases",
)
# Within those, the ones that take long all the same.
NOT_QUICK = (
    r"/test_(?:senses|fuzz|autostart|install|shim|modes|allowing|gaps|restoring|github|format_8|agent_s\w+)\."
)


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        items[:] = [
            item
            for item in items
            if item.nodeid.removeprefix("tests/").startswith(QUICK) and not re.search(NOT_QUICK, item.nodeid)
        ]
    # The long ones go first, so that no worker is left with one at the end.
    items.sort(key=lambda item: not item.get_closest_marker("slow"))
    for marker, option in (("slow", "--all"), ("release", "--release")):
        for item in items if not config.getoption(option) else ():
            if item.get_closest_marker(marker):
                item.add_marker(pytest.mark.skip(reason=f"run it with scripts/test {option}"))
    # Or every full collection would walk all that the tests have imported.
    gc.freeze()


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path, tmp_path_factory, monkeypatch):
    """No test sees the developer's home, keys, agent settings or git settings."""
    scrub_environment(monkeypatch, tmp_path, tmp_path_factory)
    yield
    # A hook that was run with an environment of its own has started a resident all the same.
    for lease in (*tmp_path.glob("*/run/guard.lease"), *tmp_path.glob("*/.local/share/*/run/guard.lease")):
        autostart.dismiss(Home(lease.parents[1]))


@pytest.fixture
def home():
    return Home.locate()


@pytest.fixture
def clock():
    """A Wednesday, at the default time of the ritual."""
    return Clock(datetime(2026, 6, 10, 7, 0, tzinfo=UTC))


@pytest.fixture
def live(home, clock):
    """Applies settings, written as section__key=value, and opens the home on the test's clock."""
    return lambda **changes: make_life(home, clock, **changes)


@pytest.fixture
def web():
    with WebServer() as server:
        yield server


@pytest.fixture
def encoder_folder(request):
    folder = Path(__file__).parents[1] / ".tools/home/models/all-MiniLM-L6-v2"
    if not (folder / "tokenizer.json").exists():
        (pytest.fail if request.config.getoption("--all") else pytest.skip)(
            "scripts/test could not fetch the encoder"
        )
    return str(folder)
