"""The `intrusive` command.

Commands import what they need when they run, so that each one pays only for its own libraries.
"""

import sys

import typer

from cli import agenda, agent, guard, memory, review, run, senses, settings, show, stack
from cli.output import fail
from storage.errors import IntrusiveError

app = typer.Typer(
    help="Gives an AI agent a day of its own, and makes it safe to leave alone.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (settings, stack, run, review, show, agenda, memory, agent, guard, senses):
    app.add_typer(commands.app)


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["--json"]:
        arguments = [*arguments[1:], "--json"]
    try:
        app(arguments, prog_name="intrusive")
    except IntrusiveError as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
