"""`agenda` and `wal`."""

import os
from datetime import timedelta
from typing import Annotated, Literal

import typer

from cli.common import FREE_TEXT, Json, Project, only_for_the_human, open_life, open_woken_life, project_path
from cli.output import print_json, respond, say, table, warn
from mind.wording import plain_task, shortened
from storage.home import SESSION_VARIABLE

app = typer.Typer()
agenda = typer.Typer(help="Your backlog, and the agent's loose ends.", no_args_is_help=True)
wal = typer.Typer(help="The log of plans, actions, observations and outcomes.", no_args_is_help=True)
app.add_typer(agenda, name="agenda")
app.add_typer(wal, name="wal")


@agenda.command(context_settings=FREE_TEXT)
def add(
    text: Annotated[str, typer.Argument(metavar="TEXT", show_default=False)] = "",
    finding: Annotated[
        int | None,
        typer.Option(
            "--from",
            metavar="SESSION",
            min=1,
            max=10**9,
            help="Act on what that pop-in found. TEXT is then optional.",
        ),
    ] = None,
    project: Project = None,
    priority: Annotated[Literal["high", "medium", "low"], typer.Option(case_sensitive=False)] = "medium",
    days: Annotated[int | None, typer.Option(min=1, max=3650, help="Drop it after this many days.")] = None,
    after: Annotated[
        int | None,
        typer.Option(metavar="ID", min=1, max=10**9, help="Do it after that item, on top of its work."),
    ] = None,
    by_agent: Annotated[
        bool, typer.Option("--by-agent", help="Only propose it, for the human to review.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Add something for the next session to do. It comes before random thoughts."""
    from mind.limits.pausing import why_stopped
    from mind.work import agenda
    from world.git import head_of

    if not (text or finding):
        raise typer.BadParameter("Say what to do, or name a pop-in with --from.", param_hint="TEXT")
    life, folder = open_life(), project_path(project)
    if finding:
        text, its_project = agenda.from_finding(life, finding, text)
        folder = folder or its_project
    if folder:
        head_of(folder)
    if by_agent or os.environ.get(SESSION_VARIABLE):
        with life.database.lease() as db:
            item = agenda.propose(life, db, text, folder)
    else:
        item = agenda.add(life, text, folder, priority, timedelta(days) if days else None, after)
    respond(as_json, life.localised(item), f"Agenda item {item.id} is {item.status}.")
    with life.database.lease() as db:
        if folder and (stop := why_stopped(life, db, life.config.project(folder))):
            warn(f"It waits, as work in {folder} is paused: {stop}\n`intrusive resume` lifts that.")
    if folder and not life.config.project(folder).check:
        warn(f"{folder} has no check, so work there arrives untested. Give it one in work.overrides.")


@agenda.command("list")
def list_items(
    everything: Annotated[bool, typer.Option("--all", help="Also what is closed.")] = False,
    as_json: Json = False,
) -> None:
    """The items, in the order that they will be taken."""
    from mind.reports.agenda import agenda_view

    items = agenda_view(open_life(), closed_too=everything)
    if as_json:
        print_json(items)
    elif items:
        rows = (
            [
                str(i.id),
                f"{i.status}, after {i.after}" if i.after and i.status == "open" else i.status,
                i.priority,
                i.author,
                os.path.basename(i.project or ""),
                shortened(plain_task(i.text)),
            ]
            for i in items
        )
        table(["ID", "Status", "Priority", "From", "Project", "Item"], rows)
    else:
        say("The agenda is empty. `intrusive agenda add TEXT` puts something on it.")


@agenda.command()
def done(item: Annotated[int, typer.Argument(metavar="ID")], as_json: Json = False) -> None:
    """Close an item. Accepting its work does this too."""
    from mind.work.agenda import close

    only_for_the_human("agenda done")
    close(open_life(), item)
    respond(as_json, {"id": item, "status": "done"}, "Done.")


@agenda.command()
def suggest(as_json: Json = False) -> None:
    """What might be worth doing: from the agenda, what has worked, and the mood."""
    from mind.reports.agenda import suggest

    found = suggest(open_woken_life())
    print_json(found) if as_json else table(
        ["From", "Suggestion"], ([s.from_, shortened(s.text, 300)] for s in found)
    )


@wal.command("add", context_settings=FREE_TEXT)
def write_entry(
    kind: Literal["plan", "action", "observation", "outcome"], text: str, as_json: Json = False
) -> None:
    """Write a step down, so that an interrupted session can be resumed from it."""
    from storage.tables.wal import write

    life, session = open_life(), os.environ.get(SESSION_VARIABLE, "")
    with life.database.lease() as db:
        entry = write(db, life.now(), int(session) if session.isdecimal() else None, kind, text)
    respond(as_json, {"id": entry.id}, "Noted.")


@wal.command(context_settings=FREE_TEXT)
def search(
    words: Annotated[list[str] | None, typer.Argument(metavar="[WORDS]")] = None,
    session: Annotated[int | None, typer.Option(min=1, max=2**31 - 1)] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**6)] = 30,
    as_json: Json = False,
) -> None:
    """The latest entries that hold every word. Each tool call of a session counts as an action."""
    from storage.tables import decisions, wal

    life = open_life()
    decisions.load_spool(life.database)
    with life.database.lease() as db:
        entries = [life.localised(entry) for entry in wal.search(db, " ".join(words or []), session, limit)]
    rows = ([f"{e.at:%d %b %H:%M}", str(e.session or ""), e.kind, shortened(e.text)] for e in entries)
    print_json(entries) if as_json else table(["When", "Session", "Kind", "Entry"], rows)
