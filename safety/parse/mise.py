"""Reads mise's tasks: those in its TOML file, and the scripts in its task folders."""

import os
import re
import shlex
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from safety.parse.json_fields import as_object
from safety.parse.tasks import COMPUTED, Load, Task, line_of

_TASK_FOLDERS = ("mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks")


class MiseFile:
    default = "default"

    def __init__(self, path: str, text: str, folder: str, load: Load) -> None:
        self._path, self._text, self._folder, self._load = path, text, folder, load
        self._settings: dict[str, Any] = {}
        with suppress(tomllib.TOMLDecodeError):
            self._settings = tomllib.loads(text)
        tasks = as_object(self._settings.get("tasks"))
        self._tasks = {
            name: task if isinstance(task, dict) else {"run": task} for name, task in tasks.items()
        }

    def task(self, name: str, args: Sequence[str]) -> Task | None:
        name = next((own for own, task in self._tasks.items() if name in _texts(task.get("alias"))), name)
        if "*" in name:
            return Task(self._path, [], [[own] for own in self._tasks if fnmatchcase(own, name[:100])])
        task = self._tasks.get(name, {})
        variables = as_object(self._settings.get("env")) | as_object(task.get("env"))
        environment = {key: self._filled(value) for key, value in variables.items() if isinstance(value, str)}
        folder = os.path.join(self._folder, self._filled("".join(_texts(task.get("dir")))))
        needs = [step.split() for key in ("depends", "depends_post") for step in _texts(task.get(key))]
        places = (
            _texts(task.get("file")) if task else [f"{top}/{name.replace(':', '/')}" for top in _TASK_FOLDERS]
        )
        for pattern in (
            os.path.join(self._folder, place) + ending for place in places for ending in ("", ".*")
        ):
            for path, script in self._load(pattern):
                listed = re.search(r"(?m)^# ?\[?MISE\]? depends ?=(.*)", script)
                needs += [[step] for step in re.findall(r"[\w:*-]+", listed[1] if listed else "")]
                return Task(path, [(1, script)], needs, len(args), folder, environment)
        commands = [*map(self._filled, _texts(task.get("run")))]
        if commands and args and not commands[-1].startswith("#!"):
            commands[-1] = f"{commands[-1].rstrip()} {shlex.join(args)}"
        steps = [*zip((line_of(run, self._text) for run in _texts(task.get("run"))), commands, strict=True)]
        return Task(self._path, steps, needs, len(args), folder, environment) if task else None

    def _filled(self, text: str) -> str:
        known = {"config_root": self._folder, "cwd": "."}
        known |= {f"vars.{name}": str(value) for name, value in as_object(self._settings.get("vars")).items()}

        def value(slot: re.Match[str]) -> str:
            name = slot[1].strip()
            return f"${name[4:]}" if re.fullmatch(r"env\.\w+", name) else known.get(name, COMPUTED)

        return re.sub(r"\{\{([^{}]{1,200})\}\}", value, text.replace("\0", ""))


def _texts(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
