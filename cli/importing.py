"""`import`."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.common import Json, only_for_the_human
from cli.output import print_json, say, table
from storage.errors import IntrusiveError
from storage.home import Home

if TYPE_CHECKING:
    from mind.transfer.report import Report

app = typer.Typer()


@app.command("import")
def import_folder(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="It is only read.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, and write nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Move in from an intrusive-thoughts folder, or restore one that `export` made."""
    from mind.transfer.original.importing import import_original
    from mind.transfer.restore import is_export, restore

    only_for_the_human("import")
    home, folder = Home.locate(), Path(os.path.expanduser(folder)).absolute()
    if not folder.is_dir():
        raise IntrusiveError(f"{folder} is not a folder.")
    if is_export(folder):
        report = restore(home, folder, dry_run=dry_run)
    else:
        report = import_original(home, folder, datetime.now(UTC), dry_run=dry_run)
    if as_json:
        print_json({"dry_run": dry_run, **vars(report)})
    else:
        _show(report, dry_run)


def _show(report: "Report", dry_run: bool) -> None:
    if kinds := sorted(report.taken + report.already_there):
        counts = ([kind, f"{report.taken[kind]:,}", f"{report.already_there[kind]:,}"] for kind in kinds)
        table(["", "Would take" if dry_run else "Taken", "Already there"], counts)
    for heading, lines in {
        "Skipped": report.skipped,
        "Damaged": report.damaged,
        "Notes": report.notes,
    }.items():
        if lines:
            say(f"\n{heading}", "bold")
            say("\n".join(f"  {line}" for line in lines))
    if dry_run:
        say("\nThis was a dry run, and nothing was written.")
    elif not report.taken.total():
        say("\nThere was nothing new to take.")
