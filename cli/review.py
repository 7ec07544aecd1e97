"""The morning's commands: `brief`, `review` and `trust`."""

from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from cli.common import FREE_TEXT, Json, only_for_the_human, open_life, open_settled_life, open_woken_life
from cli.output import COLOURS, Cell, coloured, print_json, respond, say, table
from mind.wording import dollars, shortened

if TYPE_CHECKING:
    from mind.reports.history import SessionView
    from mind.reports.review import StepView

app = typer.Typer()
review = typer.Typer(help="Decide on finished work and on requests.", invoke_without_command=True)
app.add_typer(review, name="review")
Item = Annotated[int, typer.Argument(metavar="ID", min=1, max=10**9)]
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}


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
    from mind.reports.review import list_view

    items = list_view(open_settled_life(), decided_too=everything)
    if as_json:
        print_json(items)
    elif items:
        rows = (
            [str(i.id), i.kind, i.status, f"{i.created_at:%d %b %H:%M}", shortened(i.title)] for i in items
        )
        table(["ID", "Kind", "Status", "When", "What"], rows)
    else:
        say("Nothing is waiting for you.")


@review.command()
def show(item: Item, as_json: Json = False) -> None:
    """An item's sessions with their steps and prompts, its guard decisions, and its diff."""
    from mind.reports.review import show_view

    view = show_view(open_life(), item)
    if as_json:
        print_json(view)
        return
    # The prompts are long and seldom read, so they come first, and what is decided on stays on the screen.
    for step in view.steps:
        if step.prompt:
            say(f"The prompt of {step.name}, in session {step.session}", "bold")
            say(indent(step.prompt, "  │ ", lambda _: True) + "\n", "dim")
    say(f"{view.kind.capitalize()} {item} ({view.status}): {view.title}", "bold")
    say(view.detail or view.reason)
    for session in view.sessions:
        _show_session(session, view.steps_of(session))
    flagged = [call for call in view.decisions if call.verdict != "pass"]
    if view.sessions:
        say(f"Guard: {len(view.decisions)} calls seen, {len(flagged)} flagged", "bold")
    for call in flagged:
        say(f"  {call.verdict} [{call.rule}] {shortened(call.subject)}", COLOURS[call.verdict])
    say()
    for line in view.diff.splitlines():
        say(line, _DIFF_COLOURS.get(line[:1], ""))
    if view.status == "pending":
        say(f"\nintrusive review accept {item}    or    intrusive review reject {item} REASON", "dim")


def _show_session(session: "SessionView", steps: list["StepView"]) -> None:
    facts = [session.status, session.reason, f"cost {dollars(session.cost_usd)}"]
    say(f"Session {session.id}: {'; '.join(filter(None, facts))}", COLOURS[session.status])
    say(
        f"  In {session.folder}"
        + (f", branch {session.branch} of {session.project}" if session.branch else "")
    )
    say(f"  The agent says: {session.summary or '(nothing)'}")
    if steps:
        rows = ([f"  {step.name}", coloured(step.result), step.took, step.cost] for step in steps)
        table(["  Step", "Result", "Took", "Cost"], rows)
    say(f"  Check: {session.check_result or 'none was run'}")
    if session.check_result != "passed":
        for line in session.check_output.splitlines()[-15:]:
            say(f"    {line}", "dim")
    for warning in session.warnings:
        say(f"  Warning: {warning}", "yellow")


def _report(item: int, status: str, outcome: str, as_json: bool) -> None:
    respond(as_json, {"id": item, "status": status, "outcome": outcome}, outcome)


@review.command()
def accept(item: Item, as_json: Json = False) -> None:
    """Merge the work, or grant the request once."""
    from mind.work import review

    only_for_the_human("review accept")
    _report(item, "accepted", review.accept(open_life(), item), as_json)


@review.command(context_settings=FREE_TEXT)
def reject(
    item: Item,
    words: Annotated[list[str] | None, typer.Argument(metavar="[REASON]")] = None,
    reason: Annotated[str, typer.Option(help="The same as REASON.")] = "",
    as_json: Json = False,
) -> None:
    """Turn it down, and say why. It stays recoverable for 30 days."""
    from mind.work import review

    only_for_the_human("review reject")
    _report(
        item,
        "rejected",
        review.reject(open_life(), item, " ".join([*(words or []), reason]).strip()),
        as_json,
    )


@review.command()
def restore(item: Item, as_json: Json = False) -> None:
    """Put something that you rejected back in the queue."""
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
