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
_PIPED_WIDTH = 160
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

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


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
    """Only the last column is wrapped. Rich's own table takes a millisecond for each row."""
    from rich.cells import cell_len

    head = [[(heading, "bold") for heading in headings]] if any(headings) else []
    grid = [[_text_and_style(cell) for cell in row] for row in (*head, *rows)]
    widths = [max(cell_len(text) for text, _ in column) + 2 for column in zip(*grid, strict=True)][:-1]
    room = max(20, (_console().width if sys.stdout.isatty() else _PIPED_WIDTH) - sum(widths))
    for *cells, (last, style) in grid:
        padded = [
            (" ".join(text.splitlines()) + " " * (width - cell_len(text)), own)
            for (text, own), width in zip(cells, widths, strict=True)
        ]
        lines = (
            part for line in last.splitlines() for part in textwrap.wrap(line, room, break_on_hyphens=False)
        )
        _print_styled([*padded, (f"\n{' ' * sum(widths)}".join(lines), style)])
    sys.stdout.flush()


def _text_and_style(cell: Cell) -> tuple[str, str]:
    text, style = (cell, "") if isinstance(cell, str) else cell
    return printable(text), style


def _print_styled(parts: Sequence[tuple[str, str]]) -> None:
    if sys.stdout.isatty():
        from rich.text import Text

        _console().print(Text.assemble(*parts), soft_wrap=True)
    else:
        print("".join(text for text, _ in parts).rstrip())


@contextmanager
def progress(message: str) -> Iterator[None]:
    if sys.stderr.isatty():
        with _console(stderr=True).status(message):
            yield
    else:
        warn(f"{message} ...")
        yield
