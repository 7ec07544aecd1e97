"""The `intrusive` command.

Commands import what they need when they run, so that each one pays only for its own libraries.
"""

import atexit
import gc
import io
import os
import sys
from importlib import import_module

import typer

from cli.help import GroupedCommands
from cli.output import fail
from storage.errors import IntrusiveError

_MODULES = (
    "settings",
    "stack",
    "service",
    "run",
    "review",
    "verify",
    "show",
    "agenda",
    "leads",
    "memory",
    "agent",
    "guard",
    "senses",
    "undo",
    "growth",
    "simulation",
    "export",
    "importing",
    "recovering",
    "wizard",
)
# Agents call these often, and preparing every other command would add a tenth to their time.
_QUICK = {"day": "agent", "night": "agent", "log": "agent", "mood": "show"}


def build_app(command: str) -> typer.Typer:
    app = typer.Typer(
        cls=GroupedCommands,
        help="Gives an AI agent a day of its own, and makes it safe to leave alone.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in [_QUICK[command]] if command in _QUICK else _MODULES:
        app.add_typer(import_module(f"cli.{module}").app)
    if command not in _QUICK:
        app.callback()(_options)
    return app


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        print(f"intrusive {version('intrusive-thoughts')}")
        raise typer.Exit


def _options(
    _: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Typer takes the options that come before a command from this signature."""


def main() -> None:
    # Imports make many objects and no garbage, and at exit there is no point in looking for any.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A terminal that cannot show an emoji is no reason to fail.
    arguments = sys.argv[1:]
    if arguments[:1] == ["--json"]:
        arguments = [*arguments[1:], "--json"]
    command = "".join(arguments[:1])
    if command in _QUICK:
        # The search for plugins reads every installed package's metadata. These commands start no child to inherit it.
        os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"
    try:
        build_app(command)(arguments, prog_name="intrusive")
    except IntrusiveError as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
