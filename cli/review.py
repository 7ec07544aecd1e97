"""The morning's commands: `brief`, `review` and `trust`."""

import os
import signal
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from cli.common import FREE_TEXT, Json, only_for_the_human, open_life, open_settled_life, open_woken_life
from cli.output import Cell, print_json, respond, say, table, warn
from cli.render_review import how_to_withdraw, show_item, show_items
from mind.wording import shortened
from storage.errors import IntrusiveError
from storage.home import SESSION_VARIABLE

if TYPE_CHECKING:
    from mind.reports.review import ItemInFull

app = typer.Typer()
review = typer.Typer(help="Decide on finished work and on requests.", invoke_without_command=True)
app.add_typer(review, name="review")
Item = Annotated[int, typer.Argument(metavar="ID", min=1, max=10**9)]


@app.command()
def brief(as_json: Json = False) -> None:
    """What was done since yesterday, what it cost, and what needs you."""
    from mind.reports.brief import brief_view
    from mind.runtime.pulse import watch

    life = open_life()
    view = brief_view(life, watch(life))
    respond(as_json, view, view.text)


@review.callback()
def _list_by_default(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_items(as_json=as_json)


@review.command("list")
def list_items(
    everything: Annotated[bool, typer.Option("--all", help="Also what has been decided.")] = False,
    as_json: Json = False,
) -> None:
    """What waits for you. Nothing in it expires."""
    from mind.reports.review import list_view, unused_grants

    items = list_view(life := open_settled_life(), decided_too=everything)
    if as_json:
        print_json(items)
    elif items:
        show_items(items)
    else:
        say("Nothing is waiting for you.")
    for grant in [] if as_json else unused_grants(life):
        say(how_to_withdraw(grant), "dim")


@review.command()
def show(
    item: Item,
    as_json: Json = False,
) -> None:
    """An item's evidence and warnings, the diff of each file, and its sessions' steps and prompts."""
    from mind.reports.review import show_view
    from mind.work.review import note_shown

    life = open_settled_life()
    view = _masked(show_view(life, item))
    print_json(view) if as_json else show_item(view)
    if view.files and view.status == "pending" and not os.environ.get(SESSION_VARIABLE):
        note_shown(life, item, view.tip, view.target)


def _masked(view: "ItemInFull") -> "ItemInFull":
    """A terminal's scrollback, or a log of it, is no place for the value of a credential."""
    from storage.secrets.scanning import without_secrets

    return replace(
        view,
        diff=without_secrets(view.diff),
        files=[replace(change, diff=without_secrets(change.diff)) for change in view.files],
        since_revision=view.since_revision and without_secrets(view.since_revision),
    )


@review.command("try")
def try_out(
    item: Item, command: Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND...]")] = None
) -> None:
    """A shell, or that command, in a checkout of the work that is set up. It runs in the sandbox."""
    from mind.work import trying

    only_for_the_human("review try")
    raise typer.Exit(trying.try_out(open_settled_life(), item, command or [], warn))


def _tell(progress: str) -> None:
    warn(f"{progress} ...")


def _report(item: int, status: str, outcome: str, as_json: bool) -> None:
    respond(as_json, {"id": item, "status": status, "outcome": outcome}, outcome)


@review.command()
def accept(
    items: Annotated[list[int], typer.Argument(metavar="ID...", min=1, max=10**9)],
    anyway: Annotated[
        bool,
        typer.Option(
            "--anyway", help="Even if the check or a commit hook refuses it, or it holds a credential."
        ),
    ] = False,
    merged: Annotated[
        bool, typer.Option("--merged", help="Only record that you merged it elsewhere.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Add the work as one commit, once the result passes the check, or grant the request once."""
    from mind.work import review

    only_for_the_human("review accept")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    outcome = review.accept(open_life(), *items, anyway=anyway, merged=merged, progress=_tell)
    respond(as_json, {"id": items[0], "ids": items, "status": "accepted", "outcome": outcome}, outcome)


@review.command(context_settings=FREE_TEXT)
def reject(
    item: Item,
    words: Annotated[list[str] | None, typer.Argument(metavar="[REASON]")] = None,
    reason: Annotated[str, typer.Option(help="The same as REASON.")] = "",
    never: Annotated[bool, typer.Option("--never", help="Also mute its thought in that project.")] = False,
    as_json: Json = False,
) -> None:
    """Turn it down, and say why. It stays recoverable for 30 days."""
    from mind.work import review

    only_for_the_human("review reject")
    _report(
        item,
        "rejected",
        review.reject(open_life(), item, " ".join([*(words or []), reason]).strip(), never=never),
        as_json,
    )


@review.command(context_settings=FREE_TEXT)
def revise(
    item: Item, words: Annotated[list[str], typer.Argument(metavar="TEXT")], as_json: Json = False
) -> None:
    """Send work back with an instruction, or answer its question. It costs no trust."""
    from mind.work import revising

    only_for_the_human("review revise")
    _report(item, "pending", revising.revise(open_life(), item, " ".join(words)), as_json)


@review.command(context_settings=FREE_TEXT)
def revert(
    item: Item,
    words: Annotated[list[str] | None, typer.Argument(metavar="[REASON]")] = None,
    anyway: Annotated[bool, typer.Option("--anyway", help="Even if that breaks the check.")] = False,
    as_json: Json = False,
) -> None:
    """Take accepted work out again, with a new commit."""
    from mind.work import reverting

    only_for_the_human("review revert")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    outcome = reverting.revert(open_life(), item, " ".join(words or []), anyway=anyway, progress=_tell)
    _report(item, "reverted", outcome, as_json)


@review.command()
def publish(
    item: Item,
    anyway: Annotated[bool, typer.Option("--anyway", help="Even if your commit hooks refuse it.")] = False,
    as_json: Json = False,
) -> None:
    """Push the work, and on GitHub open a draft pull request."""
    from mind.reports.review import show_view
    from mind.work import delivery

    only_for_the_human("review publish")
    outcome = delivery.publish(life := open_life(), item, anyway=anyway)
    respond(as_json, {"id": item, "url": show_view(life, item).url, "outcome": outcome}, outcome)


@review.command()
def sync(as_json: Json = False) -> None:
    """Read back merges, CI, reviews and labelled issues. `up` does this every hour."""
    from mind.work import syncing

    only_for_the_human("review sync")
    synced = syncing.sync(open_settled_life())
    respond(
        as_json,
        synced,
        "\n".join(synced.news)
        or ("Nothing new could be read." if synced.problems else "")
        or "Nothing is new.",
    )
    if synced.problems:
        raise IntrusiveError("\n".join(synced.problems))


@review.command()
def restore(item: Item, as_json: Json = False) -> None:
    """Put something that you rejected back in the queue, and lift its mute."""
    from mind.work import review

    only_for_the_human("review restore")
    _report(item, "pending", review.restore(open_life(), item), as_json)


@app.command()
def trust(as_json: Json = False) -> None:
    """Each category's trust, whether the agent acts or asks, and what moved it."""
    from mind.reports.trust import trust_view

    view = trust_view(open_woken_life())
    if as_json:
        print_json(view)
        return
    risk = f"; a {view.mood} mood takes off {view.mood_risk:g}" if view.mood_risk else ""
    say(f"Autonomy is {view.autonomy}{risk}.", "bold")
    gates = {"act": ("acts", "green"), "ask": ("asks", "yellow"), "off": ("off: always asks", "dim")}
    rows: list[list[Cell]] = [
        [
            c.category,
            f"{c.level:.2f}",
            f"{c.effective:.2f}",
            f"{c.threshold:.2f}",
            gates[c.gate],
        ]
        for c in view.categories
    ]
    table(["Category", "Level", "Standing", "Needs", "Now"], rows)
    events = sorted((event for category in view.categories for event in category.events), key=lambda e: e.id)
    if events:
        say("\nWhat moved it", "bold")
        moves = (
            [f"{e.at:%d %b}", e.category, f"{e.after - e.before:+.3f}", shortened(e.cause)] for e in events
        )
        table([""] * 4, moves)
