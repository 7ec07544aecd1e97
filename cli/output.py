"""Printing. Text from agents and feeds is never read as markup or as terminal codes."""

import json
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from datetime import date
from functools import cache
from typing import TYPE_CHECKING, NoReturn

from storage.invocation import runnable

if TYPE_CHECKING:
    from rich.console import Console

Cell = str | tuple[str, str]
COLOURS = {
    **dict.fromkeys(("green", "done", "pass", "passed"), "green"),
    **dict.fromkeys(("yellow", "nothing", "interrupted", "ask"), "yellow"),
    **dict.fromkeys(("red", "failed", "timed-out", "blocked", "block"), "red"),
    **dict.fromkeys(("running", "waiting"), "cyan"),
    "skipped": "dim",
}


@cache
def _console(stderr: bool = False) -> "Console":
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    return Console(
        stderr=stderr, markup=False, highlight=False, emoji=False, width=None if stream.isatty() else 160
    )


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]", "\ufffd", text)


def _plain(value: object) -> object:
    """A dataclass gives the fields that its repr shows. A name such as `from_` loses its underscore."""
    if isinstance(value, date):
        return value.isoformat()
    if is_dataclass(value):
        return {field.name.rstrip("_"): getattr(value, field.name) for field in fields(value) if field.repr}
    raise TypeError(f"{type(value).__name__} has no form in JSON")


def as_json(value: object, *, ensure_ascii: bool = True) -> str:
    return json.dumps(value, default=_plain, ensure_ascii=ensure_ascii)


def print_json(value: object) -> None:
    print(as_json(value), flush=True)


def say(text: str = "", style: str = "") -> None:
    """A command that it suggests between backticks is made to run as printed."""
    quote(runnable(text), style)


def quote(text: str, style: str = "") -> None:
    """For what must be shown to the letter, such as a diff."""
    if style and sys.stdout.isatty():
        _console().print(printable(text), style=style, soft_wrap=True)
    else:
        print(printable(text), flush=True)


def say_wrapped(text: str, width: int, lead: str = "", style: str = "") -> None:
    """With later lines under the first. A command is never broken, so that it can be copied."""
    whole = re.sub("`[^`]*`", lambda command: command[0].replace(" ", "\0"), runnable(printable(text)))
    lines = textwrap.wrap(whole, max(20, width - len(lead)), break_long_words=False, break_on_hyphens=False)
    quote(lead + f"\n{' ' * len(lead)}".join(lines).replace("\0", " "), style)


def respond(as_json: bool, value: object, text: str) -> None:
    print_json(value) if as_json else say(text)


def warn(text: str) -> None:
    print(printable(runnable(text)), file=sys.stderr, flush=True)


def fail(text: str) -> NoReturn:
    warn(f"Error: {text}")
    sys.exit(1)


def coloured(word: str) -> Cell:
    return word, COLOURS.get(word, "")


def table(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False, header_style="bold", show_header=any(headings))
    for index, heading in enumerate(headings):
        grid.add_column(heading, no_wrap=index < len(headings) - 1, overflow="fold")
    for row in rows:
        cells = ((cell, "") if isinstance(cell, str) else cell for cell in row)
        grid.add_row(*(Text(printable(text), style=style) for text, style in cells))
    with _console().capture() as drawn:
        _console().print(grid)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()), flush=True)


@contextmanager
def progress(message: str) -> Iterator[None]:
    if sys.stderr.isatty():
        with _console(stderr=True).status(message):
            yield
    else:
        warn(f"{message} ...")
        yield
