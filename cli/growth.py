"""How the agent develops: `evolution`, `rate`, `journal` and `achievements`."""

from datetime import datetime
from typing import Annotated, Literal

import typer

from cli.common import Json, Limit, only_for_the_human, open_life, open_settled_life
from cli.output import print_json, respond, say, table
from cli.render import show_adaptation, show_findings

app = typer.Typer()
evolution = typer.Typer(help="What it has learned, and undoing that.", invoke_without_command=True)
app.add_typer(evolution, name="evolution")
HISTORY_ROWS = 5


@evolution.callback()
def _show_by_default(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        show(as_json)


@evolution.command()
def show(as_json: Json = False) -> None:
    """The learned weights with their evidence, and any patterns and ruts."""
    from mind.evolution.control import AREA_NAMES, MODES
    from mind.reports.evolution import evolution_view

    view = evolution_view(open_life())
    if as_json:
        print_json(view)
        return
    say(MODES[view.mode], "bold")
    for project in dict.fromkeys(weight.project for weight in view.weights):
        if any(weight.project for weight in view.weights):
            say(f"\nIn {project or 'every project'}", "bold")
        there = (weight for weight in view.weights if weight.project == project)
        table(
            ["", "", "Weight", "Evidence"],
            ([w.name, AREA_NAMES[w.area], f"×{w.weight:.2f}", w.evidence] for w in there),
        )
    if not view.weights:
        say(
            "Nothing has been learned yet. It learns most from your verdicts on what `intrusive brief` shows."
        )
    if view.proposal:
        say(f"A proposal is waiting: `intrusive review show {view.proposal}`", "yellow")
    show_findings(view.findings)


@evolution.command()
def history(
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """Each adaptation, oldest first, with the evidence for its changes."""
    from mind.reports.evolution import adaptations_view

    rows = adaptations_view(open_life(), limit or (None if as_json else HISTORY_ROWS))
    if as_json:
        print_json(rows)
    elif not rows:
        say("No weight has been changed yet.")
    for row in [] if as_json else rows:
        show_adaptation(row)


@evolution.command()
def rollback(
    adaptation: Annotated[
        int | None, typer.Argument(metavar="[ID]", min=1, max=10**9, help="Default: the newest.")
    ] = None,
    again: Annotated[bool, typer.Option("--redo", help="Take the last rollback back.")] = False,
    as_json: Json = False,
) -> None:
    """Undo an adaptation, and every later one."""
    from mind.evolution.control import HELD_FOR, redo, roll_back

    only_for_the_human("evolution rollback")
    if again:
        if adaptation:
            raise typer.BadParameter("--redo takes back the last rollback, and takes no ID.")
        redone = [entry.id for entry in redo(open_life())]
        respond(as_json, {"redone": redone}, f"In force again: {', '.join(map(str, redone))}.")
        return
    undone = [entry.id for entry in roll_back(open_life(), adaptation)]
    respond(
        as_json,
        {"rolled_back": undone},
        f"Rolled back {', '.join(map(str, undone))}. Those weights now stay put for {HELD_FOR.days} days.",
    )


@app.command()
def rate(
    session: Annotated[int, typer.Argument(min=1, max=10**9)],
    verdict: Annotated[Literal["good", "bad"], typer.Argument(case_sensitive=False)],
    as_json: Json = False,
) -> None:
    """Say whether a pop-in, or a self-reported session, was worth having. Evolution learns from it."""
    from mind.work import review

    only_for_the_human("rate")
    rated = review.rate(open_life(), session, verdict == "good")
    respond(as_json, {"id": rated.id, "rating": rated.rating}, f"{rated.thought}: {rated.rating}.")


@app.command()
def journal(
    day: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The last day. Default: today.")
    ] = None,
    days: Annotated[int | None, typer.Option(min=1, max=10_000, help="Default: 2, or 1 with --day.")] = None,
    as_json: Json = False,
) -> None:
    """The agent's journal, written from the records. A day runs from ritual to ritual."""
    from mind.reports.journal import journal_view

    life = open_settled_life()
    entries = journal_view(life, day.date() if day else life.today(), days or (1 if day else 2))
    if as_json:
        print_json(entries)
    elif not entries:
        say("Nothing happened then. `intrusive journal --days 30` looks further back.")
    for entry in [] if as_json else entries:
        say(f"{entry.day:%A %d %B %Y}", "bold")
        say(f"{entry.text}\n")


@app.command()
def achievements(as_json: Json = False) -> None:
    """What has been earned, what is left, and the present streaks."""
    from mind.reports.achievements import achievements_view
    from mind.runtime.awarding import award

    award(life := open_life())
    rows = achievements_view(life)
    if as_json:
        print_json(rows)
        return
    cells = (
        [
            f"{row.emoji} {row.name}",
            row.tier,
            (f"earned {row.earned_at:%d %b %Y}", "green") if row.earned_at else f"{row.best} of {row.goal}",
            "" if row.streak is None else str(row.streak),
            row.description,
        ]
        for row in sorted(rows, key=lambda row: row.earned_at is None)
    )
    table(["", "Tier", "Progress", "Streak", ""], cells)
