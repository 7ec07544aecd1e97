"""`verify`: the evidence for the checkout that you stand in."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from cli.common import Json
from cli.output import print_json, quote, say, warn

if TYPE_CHECKING:
    from mind.evidence.verifying import Verified

app = typer.Typer()


def _commands(help_text: str) -> object:
    return typer.Option(metavar="CMD", help=f"{help_text} May be repeated.")


@app.command()
def verify(
    base: Annotated[
        str | None, typer.Argument(help="Compare with where this branch left it. Default: the main branch.")
    ] = None,
    check: Annotated[
        str | None, typer.Option(metavar="CMD", help="In place of the project's checks.")
    ] = None,
    setup: Annotated[str | None, typer.Option(metavar="CMD", help="In place of its set-up.")] = None,
    same: Annotated[list[str] | None, _commands("Must print the same on both commits.")] = None,
    faster: Annotated[list[str] | None, _commands("Must be faster on this branch.")] = None,
    as_json: Json = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")] = False,
) -> None:
    """Gather the evidence for this branch, uncommitted edits included. It needs no agent, and changes nothing."""
    from cli.signals import leaving_cleanly
    from mind.evidence import claims, verifying
    from storage.home import Home

    if as_json and markdown:
        raise typer.BadParameter("choose one of --json and --markdown")
    with leaving_cleanly():
        verified = verifying.verify(
            Home.locate(), os.getcwd(), base, check, setup, same or (), faster or (), warn
        )
    if as_json:
        print_json(
            {
                "base": verified.base,
                "changes": verified.changes,
                **vars(verified.evidence),
                "output": verified.output,
            }
        )
    elif markdown:
        quote(claims.as_markdown(verified.evidence))
    else:
        _show(verified)
    raise typer.Exit(0 if verified.holds else 1)


def _show(verified: "Verified") -> None:
    from cli.render_evidence import show_evidence

    say(f"{verified.changes or 'No change'} since {verified.base_name} ({verified.base[:10]})", "bold")
    show_evidence(verified.evidence, verified.output)
