import os
from pathlib import Path

import pytest

from tests.support.homes import only_thought
from tests.support.projects import make_repository


@pytest.fixture
def project():
    files = {"app.txt": "broken\n", "notes.txt": "mine\n", "tests/test_app.py": "def test_one():\n    pass\n"}
    return make_repository(Path(os.environ["HOME"], "my shop"), files)


@pytest.fixture
def working(live, home, project):
    """Opens a home whose agent is a shell line, with one thought, at work on the project."""
    only_thought(home)

    def open_with(line, **changes):
        agent = {"agent__host": "command", "agent__command": ["sh", "-c", line]}
        return live(**{"work__projects": [str(project)], **agent, **changes})

    return open_with
