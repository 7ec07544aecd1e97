"""`recover`."""

from typing import Annotated

import typer

from cli.common import Json, only_for_the_human, open_life
from cli.output import print_json, say

app = typer.Typer()


@app.command()
def recover(
    empty: Annotated[bool, typer.Option("--empty", help="Start again with no records instead.")] = False,
    as_json: Json = False,
) -> None:
    """Replace a missing or damaged database with its latest backup. The damaged file is kept."""
    from mind.transfer import recovering

    only_for_the_human("recover")
    done = recovering.recover(open_life(), empty=empty)
    if as_json:
        return print_json(done)
    if done.taken_at:
        say(f"Went back to {done.backup}, from {done.taken_at:%a %d %b %Y at %H:%M}.", "bold")
        say("The sessions, memories, agenda items and review decisions since then are lost.")
        say("What you decided on since is waiting again, and what you had it forget since is back.")
    else:
        say(
            "Started again with an empty database. All sessions, memories, agenda items and trust are lost.",
            "bold",
        )
    return say("\n".join([*(f"The damaged file is kept as {path}" for path in done.kept), *done.notes]))
