"""The commands that show the mood, the plan, the past and the pool of thoughts."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.common import (
    Json,
    Limit,
    only_for_the_human,
    open_life,
    open_settled_life,
    open_woken_life,
    project_path,
)
from cli.output import print_json, respond, say, table
from cli.render import show_mood, show_odds, show_schedule, show_sessions
from mind.wording import dollars, shortened
from storage.errors import IntrusiveError

if TYPE_CHECKING:
    from mind.reports.stats import ThoughtStats

app = typer.Typer()
thoughts = typer.Typer(help="The pool of thoughts.", invoke_without_command=True)
app.add_typer(thoughts, name="thoughts")
HISTORY_ROWS = 20


@app.command()
def mood(as_json: Json = False) -> None:
    """Today's mood, and why it was drawn."""
    from mind.day.mood import wake
    from mind.reports.day import mood_view

    life = open_life()
    with life.database.kept_open():
        wake(life)
        view = mood_view(life)
    (print_json if as_json else show_mood)(view)


@app.command()
def schedule(as_json: Json = False) -> None:
    """Today's pop-ins and night sessions."""
    from mind.reports.day import plan_view

    (print_json if as_json else show_schedule)(plan_view(open_settled_life()))


@app.command()
def history(
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """Past sessions, oldest first."""
    from mind.reports.history import history_view

    rows = history_view(open_settled_life(), limit or (None if as_json else HISTORY_ROWS))
    if as_json:
        print_json(rows)
    elif rows:
        show_sessions(rows)
    else:
        say("No sessions yet. `intrusive run night` holds one now.")


@thoughts.callback()
def _list_by_default(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_thoughts(as_json)


@thoughts.command("list")
def list_thoughts(as_json: Json = False) -> None:
    """The enabled thoughts. Add or change them in thoughts.toml in the home."""
    from mind.reports.thoughts import thoughts_view

    rows = thoughts_view(open_life())
    if as_json:
        print_json(rows)
    else:
        cells = ([r.id, r.slot, r.kind, r.produces, shortened(r.prompt, 90)] for r in rows)
        table(["Thought", "Slot", "Kind", "Produces", "Prompt"], cells)


@thoughts.command()
def muted(as_json: Json = False) -> None:
    """The thoughts that you turned off with `review reject --never`."""
    from mind.reports.thoughts import mutes_view

    rows = mutes_view(open_life())
    if as_json:
        print_json(rows)
    elif rows:
        cells = (
            [r.thought, r.project or "everywhere", f"{r.at:%d %b %Y}", str(r.review), r.reason] for r in rows
        )
        table(["Thought", "Where", "Since", "Item", "Reason"], cells)
        say(f"To lift the first: `intrusive thoughts unmute {shlex.quote(rows[0].thought)}`", "dim")
    else:
        say("No thought is muted. Rejecting its work with --never mutes one.")


@thoughts.command()
def unmute(
    thought: str,
    project: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: wherever it is muted.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Let a muted thought be drawn again."""
    from mind.work import muting

    only_for_the_human("thoughts unmute")
    outcome = muting.unmute(open_life(), thought.lower(), project_path(project))
    respond(as_json, {"thought": thought.lower(), "outcome": outcome}, outcome)


@app.command()
def why(
    thought: Annotated[
        str | None, typer.Argument(help="Show only this thought, or only day or night.")
    ] = None,
    session: Annotated[
        int | None,
        typer.Option(min=-(10**9), max=10**9, help="Show the odds that this session was drawn with."),
    ] = None,
    project: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: the one whose turn is next.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Each thought's chance in the next draw, and every factor behind it."""
    from mind.reports.thoughts import why_view

    view = why_view(open_woken_life(), session, project_path(project))
    if thought:
        named = {
            slot: chosen
            for slot, candidates in view.next.items()
            if (chosen := [odds for odds in candidates if thought.lower() in (slot, odds.id)])
        }
        view = replace(view, next=named)
        if not named:
            raise IntrusiveError(f"There is no enabled thought {thought!r}. See `intrusive thoughts list`.")
    drawn = view.drawn
    if as_json:
        print_json(view)
    elif drawn and session is not None:
        show_odds(f"Session {session} drew {drawn.thought} from", drawn.candidates)
    else:
        for slot, candidates in view.next.items():
            where = f" for {view.projects[slot]}" if view.projects[slot] else ""
            if first := view.comes_first.get(slot):
                say(first, "yellow")
            show_odds(f"The next {slot} thought{where}, in a {view.mood} mood", candidates)
        for hold in view.held_back:
            say(f"Scheduled sessions hold back work of their own choice: {hold}.", "yellow")
        for learned, title in (
            (view.learned.moods, "the morning's mood"),
            (view.learned.hours, "the hours of pop-ins"),
        ):
            for name, entry in ({} if thought else learned).items():
                say(f"Learned, for {title}: {name} ×{entry['weight']:.2f} ({entry['evidence']})")
        if drawn:
            winner = [odds for odds in drawn.candidates if odds.id == drawn.thought]
            show_odds(f"The last draw (`intrusive why --session {drawn.session}` shows its rivals)", winner)


@app.command()
def stats(as_json: Json = False) -> None:
    """Totals by outcome and mood, and each thought's acceptance rate and cost."""
    from mind.reports.stats import stats_view

    view = stats_view(open_settled_life())
    if as_json:
        return print_json(view)
    unknown = f", and {view.unknown_cost} of unknown cost" if view.unknown_cost else ""
    has_bill = view.cost_usd or view.unknown_cost or not view.on_subscription
    facts = [f"{view.sessions} sessions", (f"{dollars(view.cost_usd)} reported{unknown}" if has_bill else "")]
    facts.append(f"{view.on_subscription} on a subscription" if view.on_subscription else "")
    say("; ".join(filter(None, facts)), "bold")
    for title, counts in (("Outcomes", view.statuses), ("Moods", view.moods)):
        say(f"{title}: {', '.join(f'{name} {count}' for name, count in counts.items()) or 'none yet'}")
    rows = [
        [
            shortened(row.thought, 30),
            *map(str, (row.sessions, row.done, row.self_reported)),
            _acceptance(row),
            f"{row.seconds / 60:.0f}",
            *_costs(row),
        ]
        for row in view.thoughts
    ]
    headings = ["Thought", "Sessions", "Done", "Self-reported", "Accepted", "Minutes", "Cost each", "Cost"]
    return table(headings, rows) if rows else None


def _costs(row: "ThoughtStats") -> list[str]:
    if row.on_subscription == row.sessions:
        return ["", ""]
    return [dollars(row.usd_per_session), dollars(None if row.usd_per_session is None else row.cost_usd)]


def _acceptance(row: "ThoughtStats") -> str:
    rate, judged = row.acceptance_rate, row.accepted + row.rejected
    return "no verdict" if rate is None else f"{rate:.0%} of {judged}"
