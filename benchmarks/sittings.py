"""A scratch home whose agent is a shell script, for the benchmarks that hold real sessions."""

import os
import re
import subprocess
from pathlib import Path

from mind.life import Life
from mind.work import agenda
from storage.home import Home
from storage.settings.config_file import inline, set_value
from storage.tables.goals import Goal


def shell(script: str, folder: Path) -> None:
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def become_a_new_user(folder: Path, *programs: Path) -> None:
    """So that no setting or key of the real user reaches git, the agent or the check."""
    path = os.pathsep.join([*map(str, programs), os.environ["PATH"]])
    certificates = {name: value for name, value in os.environ.items() if re.search("_CERT|_CA_BUNDLE", name)}
    os.environ.clear()
    os.environ.update(certificates, PATH=path, HOME=str(folder), LANG="C.UTF-8")
    folder.mkdir(exist_ok=True)
    (folder / ".gitconfig").write_text("[user]\nname = Benchmark\nemail = benchmark@example.invalid\n")


def commit_all(folder: Path) -> None:
    shell("git init -q -b main; git add -A; git -c gc.auto=0 commit -q -m Start", folder)


def life_with(folder: Path, project: Path, agent: str, check: str, goal: Goal | None = None) -> Life:
    settings = {
        "agent.command": ["sh", "-ec", agent],
        "agent.host": "command",
        "work.projects": [str(project)],
        "work.check": check,
        "work.sandbox": True,
        "work.repairs": 0,
    }
    home = Home(str(folder))
    folder.mkdir()
    Path(home.config).touch()
    for key, value in settings.items():
        set_value(home, key, inline(value))
    life = Life(home)
    agenda.add(life, "Mend the code.", str(project), "medium", None, goal=goal)
    return life
