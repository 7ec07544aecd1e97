"""The demo's project: a real repository, and a scripted agent whose work in it is really checked."""

import os
import shlex
import shutil
import sys
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any

import presets
from mind.life import Life
from mind.session.programs import RealPrograms
from mind.simulation.agent import HOST
from safety.effects.calls import ToolCall
from safety.guard import agent_environment, judge
from safety.log import record_decision
from safety.policy import Policy
from safety.undo.keeper import Keeper
from safety.undo.saving import Saver
from storage.home import Home
from storage.tables.sessions import Session
from world.git import git
from world.hosts.contract import Assignment, Launch, Report
from world.processes import Finished

_OWNER = {"NAME": "The simulated human", "EMAIL": "human@intrusive-thoughts.invalid"}
_TURN_SECONDS, _TURN_USD = 150, 0.21


@cache
def demo_script() -> dict[str, Any]:
    """The demo's script. `read_toml` would put its file names in lower case."""
    return tomllib.loads((presets.FOLDER / "demo.toml").read_text(encoding="utf-8"))


@contextmanager
def our_python_first() -> Iterator[None]:
    """For the scenes' commands. The machine's `python3` may be missing, or a wrapper that doubles their time."""
    path = os.environ.get("PATH", os.defpath)
    os.environ["PATH"] = f"{os.path.dirname(sys.executable)}{os.pathsep}{path}"
    try:
        yield
    finally:
        os.environ["PATH"] = path


class Shop:
    def __init__(self, life: Life) -> None:
        self._life = life
        # The rest of a home is closed to agents, and undo saves nothing there.
        self.path = os.path.realpath(life.home.folder("work", "shop"))
        python = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
        self.settings = {"check": f"{python} -m unittest", "backlog": "BACKLOG.md", "repairs": 1}

    def create(self) -> None:
        """Creates the repository, with a commit on each of the last few days."""
        git(self.path, "init", "--quiet", "--initial-branch=main", "--template=")
        commits = demo_script()["commits"]
        for number, commit in enumerate(commits):
            owner = _OWNER | {"DATE": f"{self._life.now() - timedelta(len(commits) - number):%FT%T%z}"}
            env = {f"GIT_{role}_{key}": owner[key] for role in ("AUTHOR", "COMMITTER") for key in owner}
            self._write(commit["files"])
            git(self.path, "add", "--force", "--", *commit["files"])
            git(self.path, "commit", "--quiet", "--message", commit["message"], env=env)

    def delete_notes(self) -> None:
        """Deletes untracked files after showing the guard an `rm`, so that undo has something to restore."""
        home, mishap = self._life.home, demo_script()["mishap"]
        self._write(mishap["files"])
        call = _call(self.path, "Bash", command=mishap["command"])
        _show_guard(home, call, "", self._life.now(), Saver(home))
        for folder in {Path(self.path, name).parent for name in mishap["files"]}:
            shutil.rmtree(folder)
        Keeper(home).note_that_it_ran(call)

    def _write(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (path := Path(self.path, name)).parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")


class ShopPrograms(RealPrograms):
    """Only the agent is scripted. Each of its runs takes the scene's next turn."""

    def __init__(self, life: Life, scene: Mapping[str, Any], spend: Callable[[timedelta], None]) -> None:
        super().__init__(life.home)
        self._life, self._turns, self._spend = life, iter(scene["turns"]), spend

    def launch(self, assignment: Assignment) -> Launch:
        return Launch([])

    def run_agent(
        self, session: Session, assignment: Assignment, launch: Launch, should_end: Callable[[Report], bool]
    ) -> tuple[Finished, Report]:
        turn: dict[str, Any] = next(self._turns, {"says": "I see nothing more to try."})
        folder = assignment.folder
        calls = [_call(folder, "Bash", command="git log --oneline -5")]
        for edit in turn.get("edits", ()):
            path = Path(folder, edit["path"])
            calls += [_call(folder, tool, file_path=str(path)) for tool in ("Read", "Edit")]
            path.write_text(path.read_text("utf-8").replace(edit["old"], edit["new"]), "utf-8")
        seconds = min(_TURN_SECONDS, assignment.agent.timeout_seconds / 3)
        for call in calls:
            _show_guard(self._life.home, call, str(session.id), self._life.now())
            self._spend(timedelta(seconds=seconds / len(calls)))
        return Finished("exited", 0, turn["says"], "", seconds), Report(turn["says"], cost_usd=_TURN_USD)


def _call(folder: str, tool: str, **arguments: str) -> ToolCall:
    return ToolCall(tool, arguments, folder, agent_environment(os.environ))


def _show_guard(home: Home, call: ToolCall, session: str, at: datetime, saver: Saver | None = None) -> None:
    decision = os.urandom(12).hex()
    save = partial(saver.save, decision=decision) if saver else None
    judgement = judge(call, home, Policy(home), session, save=save)
    record_decision(home, decision, HOST, session, call, judgement, at.timestamp())
