import os
from pathlib import Path

import pytest

from safety import Guard
from tests.support.projects import make_working_project, write_files


@pytest.fixture(scope="session")
def shared_user(tmp_path_factory):
    """A home with a project and some keys, for tests that only ever hand text to the guard."""
    user = tmp_path_factory.mktemp("user")
    make_working_project(user / "work" / "shop")
    write_files(
        user, dict.fromkeys([".ssh/id_ed25519", ".ssh/id_ed25519.pub", ".aws/credentials", "big.iso"], "x")
    )
    write_files(user, {".claude/settings.json": "{}", "work/other/.git/HEAD": ""})
    return user


@pytest.fixture
def project(shared_user, monkeypatch):
    monkeypatch.setenv("HOME", str(shared_user))
    return shared_user / "work" / "shop"


@pytest.fixture
def own_project():
    """A project that the test may change."""
    return make_working_project(Path(os.environ["HOME"], "shop"))


@pytest.fixture
def guard(home):
    return Guard(home.root)
