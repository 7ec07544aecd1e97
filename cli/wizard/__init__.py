"""`wizard`: setting up by questions."""

import sys
from typing import Annotated

import typer

from cli.common import only_for_the_human
from storage.errors import IntrusiveError
from storage.home import Home

app = typer.Typer()


@app.command()
def wizard(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Stop at the preview, and save nothing.")
    ] = False,
) -> None:
    """Set up or change your agent, by questions. Nothing is written until you confirm a preview."""
    only_for_the_human("wizard")
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout)):
        raise IntrusiveError(
            "The wizard needs a terminal. Without one, run `intrusive init`, and then change "
            "each setting as in `intrusive config set agent.host claude`."
        )
    from cli.wizard.route import run

    run(Home.locate(), dry_run)
