from pathlib import Path

import pytest

import presets
from storage.files import read_toml
from tests.support.projects import commit_files


@pytest.fixture
def scouting(working, home, project):
    """As `working`, with these built-in thoughts beside `chore`, and these files in the project."""

    def open_with(line, files, *thoughts, chore="enabled = false", **changes):
        if files:
            commit_files(project, files)
        others = [name for name in read_toml(presets.FOLDER / "thoughts.toml") if name not in thoughts]
        own = f'[chore]\nslot = "both"\nproduces = "change"\nprompt = "Do the chore."\n{chore}\n'
        Path(home.thoughts).write_text("".join(f"[{name}]\nenabled = false\n" for name in others) + own)
        return working(line, **changes)

    return open_with
