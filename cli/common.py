"""What the commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.output import warn
from storage.errors import IntrusiveError
from storage.home import SESSION_VARIABLE, Home

if TYPE_CHECKING:
    from mind.life import Life

Json = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]
Project = Annotated[Path | None, typer.Option(metavar="DIR", help="The project that it belongs to.")]
DashboardPort = Annotated[
    int | None, typer.Option(min=1, max=65535, help="The dashboard's. Default: dashboard.port.")
]
Limit = Annotated[
    int | None, typer.Option(min=1, max=10**9, help="Default: the latest few, or all under --json.")
]
# For commands whose text arguments may begin with a dash.
FREE_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def locate_home() -> Home:
    home = Home.locate()
    if home.is_demo:
        warn("This home is a demo: everything in it is simulated.")
    return home


def open_life() -> "Life":
    from mind.life import Life

    return Life(locate_home())


def open_settled_life() -> "Life":
    """For commands that show sessions: what was missed, has expired or was killed is first recorded as such."""
    from mind.runtime.upkeep import settle

    settle(life := open_life())
    return life


def open_woken_life() -> "Life":
    """For commands that show today's mood, or what follows from it."""
    from mind.day.mood import wake

    wake(life := open_life())
    return life


def open_real_life(command: str) -> "Life":
    """For commands that would start something, with a bad file reported before anything has."""
    from mind.runtime import outage

    only_for_the_human(command)
    life = open_life()
    if life.home.is_demo:
        raise IntrusiveError(
            f"`{command}` does not run in a demo, where real sessions would mix with made-up ones."
        )
    life.read_catalog()
    with outage.reported(life):
        life.database.verify()
    return life


def only_for_the_human(command: str) -> None:
    if os.environ.get(SESSION_VARIABLE):
        raise IntrusiveError(f"`{command}` is for the human, and does not run inside an agent's session.")


def project_path(given: Path | None) -> str | None:
    from storage.files import real_path

    return real_path(given) if given else None
