"""`agenda` and `wal`."""

import os
import sys
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cli.common import FREE_TEXT, Json, Project, only_for_the_human, open_life, open_woken_life, project_path
from cli.output import print_json, respond, say, table, warn
from mind.wording import plain_task, shortened
from storage.errors import IntrusiveError
from storage.home import SESSION_VARIABLE

if TYPE_CHECKING:
    from mind.life import Life
    from mind.reports.agenda import AgendaEntry
    from storage.tables.agenda import AgendaItem

ItemId = Annotated[int, typer.Argument(metavar="ID", min=1, max=10**9)]
Priority = Literal["high", "medium", "low"]
Days = Annotated[int | None, typer.Option(min=1, max=3650, help="Drop it after this many days.")]
Allow = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PERMISSION", help="Let its sessions do this unasked, such as install_software. Repeatable."
    ),
]
Measure = Annotated[
    str | None, typer.Option(metavar="CMD", help="For a goal: the last number that this prints should fall.")
]
Until = Annotated[float | None, typer.Option(metavar="N", help="The goal's target.")]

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
    priority: Annotated[Priority, typer.Option(case_sensitive=False)] = "medium",
    days: Days = None,
    after: Annotated[
        int | None,
        typer.Option(metavar="ID", min=1, max=10**9, help="Do it after that item, on top of its work."),
    ] = None,
    usd: Annotated[
        float | None, typer.Option(metavar="N", help="The cap for each of its sessions, in dollars.")
    ] = None,
    allow: Allow = None,
    measure: Measure = None,
    higher: Annotated[bool, typer.Option("--higher", help="The goal's number should rise.")] = False,
    until: Until = None,
    by_agent: Annotated[
        bool, typer.Option("--by-agent", help="Only propose it, for the human to review.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Add something for the next session to do, in the repository that you stand in."""
    from mind.work import agenda, goals, locating
    from world.git import head_of

    if not (text or finding):
        raise typer.BadParameter("Say what to do, or name a pop-in with --from.", param_hint="TEXT")
    if measure is None and (higher or until is not None):
        raise typer.BadParameter(
            "--higher and --until are for a goal, which needs it.", param_hint="--measure"
        )
    life, folder = open_life(), project_path(project)
    is_proposal = by_agent or bool(os.environ.get(SESSION_VARIABLE))
    if is_proposal and (usd is not None or allow or measure is not None):
        raise IntrusiveError("Only the human gives an item a cap, permissions or a measure.")
    if finding:
        text, its_project = agenda.from_finding(life, finding, text)
        folder = folder or its_project
    if not (folder or after):
        folder = locating.likely_project(life, os.getcwd(), text)
        if not folder and life.config.work.projects and sys.stdin.isatty() and not (is_proposal or as_json):
            folder = _ask_for_project(life.config.work.projects)
    if folder:
        head_of(folder)
    if is_proposal:
        with life.database.lease() as db:
            item = agenda.propose(life, db, text, folder)
    else:
        lasts = timedelta(days) if days else None
        goal = None if measure is None else goals.measured_by(measure, higher=higher, until=until)
        item = agenda.add(
            life, text, folder, priority, lasts, after, usd=usd, permissions=allow or [], goal=goal
        )
    _report(life, item, as_json)


def _ask_for_project(projects: list[str]) -> str:
    table(["", ""], ([str(number), path] for number, path in enumerate(projects, 1)))
    while (
        not 0
        < (number := typer.prompt("Which project is it for?", type=int, prompt_suffix=" "))
        <= len(projects)
    ):
        warn(f"Give a number from 1 to {len(projects)}.")
    return projects[int(number) - 1]


def _report(life: "Life", item: "AgendaItem", as_json: bool) -> None:
    """Says where the item stands, and what would keep it from going as the human expects."""
    from mind.limits.pausing import why_stopped

    folder, budget = item.project, life.config.budget
    where = f", in {folder}" if folder else ""
    respond(as_json, life.localised(item), f"Agenda item {item.id} is {item.status}{where}.")
    if item.usd and item.usd > budget.usd_per_day:
        warn(f"budget.usd_per_day is {budget.usd_per_day:g}, so its sessions get no more than that.")
    if not folder:
        if len(life.config.work.projects) > 1 and not item.after and item.status == "open":
            warn(
                "It names no project, so it goes to the one whose turn it is. "
                f"`intrusive agenda move {item.id} --project .` gives it the one that you stand in."
            )
        return
    with life.database.lease() as db:
        if stop := why_stopped(life, db, life.config.project(folder)):
            warn(f"It waits, as work in {folder} is paused: {stop}\n`intrusive resume` lifts that.")
    if not life.config.project(folder).check:
        warn(f"{folder} has no check, so work there arrives untested. Give it one in work.overrides.")


@agenda.command(context_settings=FREE_TEXT)
def edit(
    item: ItemId,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", show_default=False)] = None,
    priority: Annotated[Priority | None, typer.Option(case_sensitive=False)] = None,
    days: Days = None,
    after: Annotated[
        int | None, typer.Option(metavar="ID", min=0, max=10**9, help="The item that it follows. 0 for none.")
    ] = None,
    usd: Annotated[
        float | None, typer.Option(metavar="N", help="The cap for each of its sessions. 0 for the budget's.")
    ] = None,
    allow: Allow = None,
    measure: Measure = None,
    higher: Annotated[
        bool | None, typer.Option("--higher/--lower", help="Which way the number should go.")
    ] = None,
    until: Until = None,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Change an item. --allow replaces its permissions, and `--allow none` takes them away."""
    from mind.work import directing, goals

    only_for_the_human("agenda edit")
    life = open_life()
    given: dict[str, object] = {"text": text, "priority": priority}
    given["expires_at"] = life.now() + timedelta(days) if days else None
    given["permissions"] = [name for name in allow if name != "none"] if allow else None
    changes = {key: value for key, value in given.items() if value is not None}
    changes |= {key: value or None for key, value in (("after", after), ("usd", usd)) if value is not None}
    has_new_goal = (measure, higher, until) != (None, None, None)
    if not (changes or project or has_new_goal):
        raise typer.BadParameter("Give its new text, or an option to change.", param_hint="TEXT")
    if has_new_goal:
        goals.correct(life, item, measure, higher, until)
    edited = directing.edit(life, item, **changes)
    if folder := project_path(project):
        edited = directing.relocate(life, item, folder)
    _report(life, edited, as_json)


@agenda.command()
def move(
    item: ItemId,
    place: Annotated[
        int | None, typer.Argument(metavar="[PLACE]", min=1, help="Its place in the order. 1 is next.")
    ] = None,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Move an item to another place in the order, or to another project."""
    from mind.reports.agenda import agenda_view
    from mind.work import directing

    only_for_the_human("agenda move")
    life, folder = open_life(), project_path(project)
    if folder:
        moved = directing.relocate(life, item, folder)
    elif not place:
        raise typer.BadParameter("Give its new place, or --project.", param_hint="PLACE")
    if place:
        moved = directing.reorder(life, item, place)
    if folder or as_json:
        _report(life, moved, as_json)
    else:
        _show_items(agenda_view(life))


def _show_items(items: "list[AgendaEntry]") -> None:
    rows = (
        [
            str(item.id),
            f"{item.status}, after {item.after}" if item.after and item.status == "open" else item.status,
            str(item.work or ""),
            item.priority,
            item.author,
            os.path.basename(item.project or ""),
            shortened(plain_task(item.text)) + (f" [{item.terms}]" if item.terms else ""),
        ]
        for item in items
    )
    table(["ID", "Status", "Work", "Priority", "From", "Project", "Item"], rows)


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
        _show_items(items)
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
