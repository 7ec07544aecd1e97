"""Two ways to put a question: menus, and plain lines for a terminal that cannot move its cursor."""

import getpass
import os
import re
import shutil
import textwrap
from typing import Any, Protocol

import questionary
from prompt_toolkit.key_binding import KeyBindings, merge_key_bindings

from cli.output import printable, say, say_wrapped
from mind.wording import shortened

# Each answer, with what it means.
Options = dict[str, str]
_WIDEST = 100
_MARKER_COLUMNS = 8
# By default the first answer stays highlighted after the pointer has left it.
_STYLE = questionary.Style([("selected", "noreverse"), ("highlighted", "bold"), ("pointer", "bold")])


class Terminal(Protocol):
    """Ctrl-C raises KeyboardInterrupt, and Ctrl-D raises EOFError."""

    def choose(self, question: str, options: Options, current: str) -> str: ...

    def tick(self, question: str, options: Options, ticked: list[str]) -> list[str]: ...

    def line(self, question: str, hint: str, begun: str = "") -> str:
        """`begun` is there to be edited, where the terminal can do that."""

    def secret(self, question: str) -> str: ...


def open_terminal() -> Terminal:
    return PlainLines() if os.environ.get("TERM", "").lower() in ("", "dumb", "unknown") else Menus()


def _width() -> int:
    return min(_WIDEST, max(40, shutil.get_terminal_size().columns - 1))


def tell(text: str, style: str = "", lead: str = "") -> None:
    say_wrapped(text, _width(), lead, style)


def complain(cause: str) -> None:
    tell(cause, "red", lead="! ")


def _rows(options: Options) -> Options:
    column = max(map(len, options)) + 2
    return {
        name: printable(f"{name:{column}}{shortened(meaning, max(10, _width() - column - _MARKER_COLUMNS))}")
        for name, meaning in options.items()
    }


def _full_rows(options: Options, margin: int) -> Options:
    column = max(map(len, options)) + 2
    room, indent = max(10, _width() - column - margin), "\n" + " " * (margin + column)
    return {
        name: f"{name:{column}}{indent.join(textwrap.wrap(text, room))}" for name, text in options.items()
    }


class Menus:
    def __init__(self) -> None:
        # Asking for the cursor's position costs a delay and a warning where the terminal does not answer.
        os.environ.setdefault("PROMPT_TOOLKIT_NO_CPR", "1")

    def choose(self, question: str, options: Options, current: str) -> str:
        choices = [questionary.Choice(row, name) for name, row in _full_rows(options, margin=3).items()]
        menu = questionary.select(question, choices, current, instruction="(arrows, Enter)", style=_STYLE)
        answer: str = self._ask(menu, is_menu=True)
        tell(f"{question} {answer}", lead="? ")
        return answer

    def tick(self, question: str, options: Options, ticked: list[str]) -> list[str]:
        choices = [
            questionary.Choice(row, name, checked=name in ticked) for name, row in _rows(options).items()
        ]
        menu = questionary.checkbox(question, choices, instruction="(arrows, Space, Enter)", style=_STYLE)
        answer: list[str] = self._ask(menu, is_menu=True)
        listed = ", ".join(answer) if len(answer) <= 5 else f"{len(answer)} of {len(options)}"
        tell(f"{question} {listed or 'none'}", lead="? ")
        return answer

    def line(self, question: str, hint: str, begun: str = "") -> str:
        answer: str = self._ask(
            questionary.text(printable(question if begun else f"{question} [{hint}]"), begun)
        )
        tell(f"{question} {answer or hint}", lead="? ")
        return answer

    def secret(self, question: str) -> str:
        answer: str = self._ask(questionary.password(question))
        tell(f"{question} {'(hidden)' if answer else '(unchanged)'}", lead="? ")
        return answer

    def _ask(self, question: questionary.Question, is_menu: bool = False) -> Any:
        prompt = question.application
        prompt.erase_when_done = True
        if is_menu and prompt.key_bindings:
            leave = KeyBindings()  # Its menus ignore Ctrl-D.
            leave.add("c-d", eager=True)(lambda event: event.app.exit(exception=EOFError))
            prompt.key_bindings = merge_key_bindings([prompt.key_bindings, leave])
        return question.unsafe_ask()


class PlainLines:
    def choose(self, question: str, options: Options, current: str) -> str:
        tell(question, lead="? ")
        for number, row in enumerate(_full_rows(options, margin=5).values(), start=1):
            say(f"{number:3}. {row}")
        while len(named := self._named(options, f"  A number or name [{current}] ")) > 1:
            complain("Give only one.")
        return named[0] if named else current

    def tick(self, question: str, options: Options, ticked: list[str]) -> list[str]:
        tell(question, lead="? ")
        for number, (name, row) in enumerate(_rows(options).items(), start=1):
            say(f"{number:2}. [{'x' if name in ticked else ' '}] {row}")
        switched = self._named(options, "  Numbers or names to switch on or off [no change] ")
        return [name for name in options if (name in ticked) != (name in switched)]

    def line(self, question: str, hint: str, begun: str = "") -> str:
        return input(printable(f"? {question} [{hint}] "))

    def secret(self, question: str) -> str:
        return getpass.getpass(f"? {question} ")

    def _named(self, options: Options, prompt: str) -> list[str]:
        names = {str(number): name for number, name in enumerate(options, start=1)}
        names = {name: name for name in options} | names
        while True:
            words = re.findall(r"[^\s,]+", input(prompt).lower())
            if not (unknown := [word for word in words if word not in names]):
                return [names[word] for word in words]
            complain(f"{unknown[0]} is not in the list.")
