"""`export`."""

from pathlib import Path
from typing import Annotated

import typer

from cli.common import Json, only_for_the_human, open_life
from cli.output import print_json, progress, say

app = typer.Typer()


@app.command()
def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    as_json: Json = False,
) -> None:
    """Write everything out in open formats, without secrets. `import DIR` restores it."""
    from mind.transfer.export import export as write_export
    from mind.wording import counted

    only_for_the_human("export")
    life, folder = open_life(), folder.expanduser().absolute()
    with progress("Exporting"):
        manifest = write_export(life, folder)
    if as_json:
        return print_json({"folder": str(folder), **manifest.model_dump(exclude={"files", "sequences"})})
    say(f"Exported {counted(sum(manifest.rows.values()), 'record')} to {folder}", "bold")
    say(", ".join(f"{table} {count:,}" for table, count in manifest.rows.items() if count))
    if manifest.left_out:
        say("Left out:")
    for line in manifest.left_out:
        say(f"  {line}")
    return None
