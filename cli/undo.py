"""`undo`. It needs neither the database nor valid settings, so that it works on a bad day too."""

import os
import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from cli.common import Json, Limit, only_for_the_human
from cli.output import Cell, fail, print_json, say, table
from storage.home import Home

if TYPE_CHECKING:
    from safety.undo.history import FileView, PointView

app = typer.Typer()
undo = typer.Typer(help="Give back files that a tool call deleted or overwrote.", no_args_is_help=True)
app.add_typer(undo, name="undo")
SHOWN = 20
Id = Annotated[int, typer.Argument(metavar="ID", min=1, max=10**15)]


@undo.command("list")
def list_(
    path: Annotated[
        str | None, typer.Argument(metavar="[PATH]", help="Show the saved versions of this file or folder.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also the calls that destroyed nothing.")] = False,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """Restore points, oldest first, with what each call destroyed."""
    from mind.reports.undo import what_was_lost
    from mind.wording import shortened
    from safety.undo.history import list_points
    from safety.undo.saving import notice
    from storage.undo.settings import limits_of

    home, place = Home.locate(), path and os.path.abspath(path)
    if as_json:
        print_json(list_points(home, place, limit=limit))
        return
    room = limit or SHOWN
    found = list_points(home, place, only_losses=not (everything or path), limit=room + 1)
    for point in (points := found[-room:]):
        say(
            f"{point.id}  {point.at:%a %-d %b %H:%M}  {shortened(' '.join(point.subject.split()), 120)}",
            "bold",
        )
        say(f"{' ' * len(str(point.id))}  {what_was_lost(point)}")
    if len(found) > room:
        say(f"There are earlier ones. `--limit {room * 5}` shows more.", "dim")
    if points:
        useful = [point.id for point in points if not point.is_restore and (point.can_give_back or path)]
        last = max(useful or [point.id for point in points])
        say(f"`intrusive undo show {last}` lists the files of restore point {last}.", "dim")
        if useful:
            only = f" {shlex.quote(place)}" if place else ""
            say(
                f"`intrusive undo restore {last}{only}` restores {'that path' if place else 'what was lost'}.",
                "dim",
            )
    elif path:
        say(f"No restore point holds {place}. Undo leaves out caches and build output, and what git has.")
    else:
        say("There is no restore point." if everything else "No call is known to have destroyed a file.")
        say(
            "Undo sees the calls of each host that has the guard's hook. `intrusive doctor` lists them.",
            "dim",
        )
    if not (limits := limits_of(home)).enabled or limits.problem:
        say(notice(home), "yellow")


@undo.command()
def show(
    point_id: Id,
    everything: Annotated[bool, typer.Option("--all", help="Also the files that are as they were.")] = False,
    as_json: Json = False,
) -> None:
    """What one call destroyed, and what was saved before it."""
    from mind.wording import counted
    from safety.undo.history import show_point
    from storage.undo.records import REBUILDABLE

    point = show_point(Home.locate(), point_id)
    if as_json:
        print_json(point)
        return
    place = f", in {point.cwd}" if point.cwd else ""
    say(f"Restore point {point.id}, {point.at:%a %-d %b %H:%M:%S}{place}", "bold")
    say(f"Before: {point.subject}\n")
    unsaved = {entry["path"] for entry in point.not_saved if entry["why"] != REBUILDABLE}
    shown = [file for file in point.files if everything or file.state != "same" or file.path in unsaved]
    if shown:
        lost_first = sorted(shown, key=lambda file: not file.lost)
        table(["Now", "Bytes", "File"], (_cells(point, file) for file in lost_first))
    if hidden := len(point.files) - len(shown):
        say(f"`--all` lists {counted(hidden, 'other path')}: unchanged files, and caches that were left out.")
    if point.note:
        say(point.note, "yellow")
    if any(file.state != "same" and not file.not_saved for file in point.files):
        aim = "take this restore back" if point.is_restore else "give them back"
        say(f"To {aim}: `intrusive undo restore {point.id}`. Add paths to restore only those.", "dim")


def _cells(point: "PointView", file: "FileView") -> list[Cell]:
    from mind.reports.undo import state_of

    size = "in git" if file.committed else f"{file.size:,}"
    name = point.name(file.path)
    return [
        (state_of(file), "red" if file.lost else ""),
        size if file.kind == "file" else file.kind.replace("absent", ""),
        f"{name} (not saved, because {file.not_saved})" if file.not_saved else name,
    ]


@undo.command()
def restore(
    point_id: Id,
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH...]", help="Default: what the call destroyed.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be restored.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Restore over later edits too.")] = False,
    as_json: Json = False,
) -> None:
    """Put files back as they were before a call. What is there now is saved first."""
    from mind.reports.undo import failure_lines, restore_lines
    from safety.undo.history import restore_point

    only_for_the_human("undo restore")
    done = restore_point(Home.locate(), point_id, paths or [], force=force, dry_run=dry_run)
    if as_json:
        print_json(done)
    else:
        for line in restore_lines(done):
            say(line)
        if done.undo_id:
            say(f"To take this back: `intrusive undo restore {done.undo_id}`")
        if done.conflicts and not force:
            say("Restoring over a later edit needs --force.")
    if done.failed:
        fail("\n".join(failure_lines(done)))


@undo.command()
def forget(
    path: Annotated[str, typer.Argument(metavar="PATH", help="A file, or a folder.")], as_json: Json = False
) -> None:
    """Drop every saved copy of a file, such as one that holds a secret. This cannot be undone."""
    from mind.wording import counted, listed
    from safety.undo.history import forget_path

    only_for_the_human("undo forget")
    if not path:
        fail("Name the file or folder to forget.")
    done = forget_path(Home.locate(), path)
    if as_json:
        print_json(done._asdict())
    if not done.paths:
        fail(
            f"The store has no copy of {os.path.abspath(path)}. `intrusive undo list --all` shows what it has."
        )
    if as_json:
        return
    say(f"Dropped {counted(done.copies, 'saved version')} of {listed(done.paths)}.")
    if done.same_content:
        say(f"The same content was saved as {listed(done.same_content)}, and is gone there too.")
    if remaining := list(filter(os.path.lexists, done.paths + done.same_content)):
        say(f"Still on disk, so the next call may save it again: {listed(remaining)}", "yellow")
