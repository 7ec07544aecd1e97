"""Reads the tasks in a Taskfile.yml."""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import yaml

from safety.parse.json_fields import as_object
from safety.parse.tasks import COMPUTED, Task, line_of


class Taskfile:
    default = "default"

    def __init__(self, path: str, text: str, overrides: dict[str, str], extra: Sequence[str]) -> None:
        self._path, self._text = path, text
        self._given = {**overrides, "CLI_ARGS": shlex.join(extra), "ROOT_DIR": os.path.dirname(path)}
        self._settings: dict[str, Any] = {}
        with suppress(yaml.YAMLError, RecursionError):
            # This loader makes only text, lists and mappings, and leaves merge keys unexpanded.
            self._settings = as_object(yaml.load(text, yaml.BaseLoader))

    def task(self, name: str, args: Sequence[str]) -> Task | None:
        if not (found := as_object(self._settings.get("tasks")).get(name)):
            return None
        task = found if isinstance(found, dict) else {"cmds": found}
        known = as_object(self._settings.get("vars")) | self._given | as_object(task.get("vars"))

        def value(slot: re.Match[str]) -> str:
            text = known.get(slot[1].strip().removeprefix("."))
            return text if isinstance(text, str) and "{{" not in text and len(text) < 1_000 else COMPUTED

        def filled(text: str) -> str:
            return re.sub(r"\{\{([^{}]{1,200})\}\}", value, text.replace("\0", ""))

        steps = task.get("cmds") or task.get("cmd")
        commands = [(line_of(text, self._text), filled(text)) for text in _texts(steps, "cmd", "defer")]
        called = [step for step in steps if isinstance(step, dict)] if isinstance(steps, list) else []
        needs = [[other] for other in _texts(task.get("deps"), "task") + _texts(called, "task")]
        variables = as_object(self._settings.get("env")) | as_object(task.get("env"))
        environment = {key: filled(text) for key, text in variables.items() if isinstance(text, str)}
        folder = os.path.join(os.path.dirname(self._path), filled("".join(_texts(task.get("dir")))))
        return Task(self._path, commands, needs, 0, folder, environment)


def _texts(steps: object, *keys: str) -> list[str]:
    """A step is its text, or a mapping that holds the text under one of these keys."""
    return [
        text
        for step in (steps if isinstance(steps, list) else [steps])
        for text in (map(step.get, keys) if isinstance(step, dict) else [step])
        if isinstance(text, str)
    ]
