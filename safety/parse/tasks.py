"""What the task runners have in common: a named task, which needs others and runs some commands."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

# Stands for a value that the task's file computes. As a path it names nothing, so what it deletes is left to undo.
COMPUTED = "_computed_"
# Takes a path or a pattern, and gives each file's path and text.
Load = Callable[[str], list[tuple[str, str]]]


class Task(NamedTuple):
    path: str
    # Each command, with its line. One that starts with `#!` is a script.
    commands: Sequence[tuple[int, str]]
    # The tasks that run with it, each a name and its arguments.
    needs: Sequence[Sequence[str]] = ()
    # How many of the words after its name are its own.
    takes: int = 0
    folder: str = ""
    environment: Mapping[str, str] = {}


class TaskFile(Protocol):
    default: str

    def task(self, name: str, args: Sequence[str]) -> Task | None: ...


def line_of(command: str, text: str) -> int:
    """Where a command stands in a file whose parser keeps no positions, or 0."""
    start = text.find(command.strip().partition("\n")[0][:20])
    return text.count("\n", 0, start) + 1 if start >= 0 else 0


def logical_lines(text: str) -> list[tuple[int, str]]:
    """Each with its number. A backslash at the end joins a line to the next."""
    lines: list[tuple[int, str]] = []
    for number, line in enumerate(text.split("\n"), start=1):
        if lines and lines[-1][1].endswith("\\"):
            lines[-1] = lines[-1][0], f"{lines[-1][1][:-1]} {line.strip()}"
        else:
            lines.append((number, line))
    return lines
