import os
import sys
from pathlib import Path

import pytest

from tests.support.homes import only_thought
from tests.support.projects import commit_files, make_repository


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


CALCULATOR = {
    "calc.py": "def add(a, b):\n    return a + b\n\n\ndef half(a):\n    return a // 2\n",
    "tests/__init__.py": "",
    "tests/test_calc.py": (
        "import unittest\n\nimport calc\n\n\nclass TestCalc(unittest.TestCase):\n"
        "    def test_add(self):\n        self.assertEqual(calc.add(1, 2), 3)\n\n"
        "    def test_half(self):\n        self.assertEqual(calc.half(4), 2)\n"
    ),
    ".gitignore": "*.log\nnode_modules/\n",
}


@pytest.fixture
def calculator(project, working):
    """As `working`, on a project with code and tests. Its `half` is wrong for odd numbers."""
    commit_files(project, CALCULATOR)
    return lambda line, **changes: working(
        line, **{"work__check": f"{sys.executable} -S -m unittest -q"} | changes
    )
