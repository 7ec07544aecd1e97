"""The commands that teach the guard: `models fetch`, and `guard warm`, `mark`, `allow` and `report`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from cli.common import Json, only_for_the_human, open_life
from cli.guard import guard
from cli.output import COLOURS, print_json, progress, respond, say, table
from mind.wording import counted, shortened
from storage.errors import IntrusiveError

app = typer.Typer()
models = typer.Typer(help="The sentence encoder.", no_args_is_help=True)
app.add_typer(models, name="models")
DecisionId = Annotated[str, typer.Argument(metavar="ID", help="As `guard log` shows it.")]


@models.command()
def fetch(as_json: Json = False) -> None:
    """Download MiniLM (23 MB) from Hugging Face into the home."""
    from storage.search import encoders

    folder = encoders.fetch(open_life().home)
    respond(as_json, {"folder": str(folder)}, f"The encoder is in {folder}")


@guard.command()
def warm(
    place: Annotated[
        Path, typer.Argument(exists=True, help="A transcript, rows of JSON, or a folder of them.")
    ],
    as_json: Json = False,
) -> None:
    """Make your past tool calls familiar, so that novelty need not warm up."""
    from safety import replay

    only_for_the_human("guard warm")
    home = open_life().home
    with progress("Reading"):
        learned, left_out = replay.warm(home, place)
    respond(
        as_json,
        {"learned": learned, "left_out": left_out},
        f"Now familiar: {counted(learned, 'call')}. Left out, as unreadable or against a rule: {left_out:,}.",
    )


@guard.command()
def mark(
    decision: DecisionId,
    opinion: Annotated[Literal["right", "wrong", "clear"], typer.Argument(case_sensitive=False)],
    as_json: Json = False,
) -> None:
    """Say whether a decision was right, or clear its mark. A novelty ask that is marked wrong becomes familiar."""
    from mind.runtime import false_alarms, guard_feedback

    only_for_the_human("guard mark")
    marked = guard_feedback.mark(life := open_life(), decision, None if opinion == "clear" else opinion)
    done = f"Marked {opinion}" if marked.mark else "Cleared the mark"
    advice = false_alarms.advice(life, marked)
    respond(
        as_json,
        {"id": marked.id, "mark": marked.mark, "advice": advice},
        f"{done}: {marked.verdict} on {shortened(marked.subject or marked.reason, 80)}\n{advice}".rstrip(),
    )


@guard.command()
def allow(
    decision: DecisionId,
    remove: Annotated[bool, typer.Option("--remove", help="Take it back.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Allow a block without being asked.")] = False,
    as_json: Json = False,
) -> None:
    """End a false alarm: write the narrowest exception that lets this call pass."""
    from mind.runtime import false_alarms, guard_feedback
    from safety.policy.exception_file import as_toml

    only_for_the_human("guard allow")
    life = open_life()
    if not (remove or yes) and (warning := false_alarms.warning(guard_feedback.find(life, decision))):
        if as_json or not sys.stdin.isatty():
            raise IntrusiveError(f"{warning} Add --yes if you mean that.")
        typer.confirm(f"{warning} Allow it?", abort=True)
    allowance = (false_alarms.take_back if remove else false_alarms.allow)(life, decision)
    if as_json:
        print_json(allowance)
        return
    if allowance.exceptions and (allowance.allowed or allowance.changed):
        print(as_toml(allowance.exceptions))
    say(allowance.news)


@guard.command()
def report(as_json: Json = False) -> None:
    """Alarms by rule and by day, the share marked wrong, and whether it is reasonable to enforce."""
    from mind.runtime import guard_feedback

    view = guard_feedback.publish(open_life())
    if as_json:
        print_json(view)
        return
    say(f"{counted(view.calls, 'call')} in the last {view.days_covered} days", "bold")
    if view.days:
        keys = ["calls", "aegis", "novelty", "incongruity"]
        keys += (
            ["prudence"] if any(day.prudence for day in view.days) else []
        )  # Only the retired ensemble raises it.
        table(
            ["Day", *map(str.capitalize, keys)],
            ([f"{d.day:%a %d %b}", *(str(getattr(d, k)) for k in keys)] for d in view.days),
        )
    if view.rules:
        say()
        rows = (
            [
                r.rule,
                r.signal,
                str(r.alarms),
                str(r.right + r.wrong),
                "" if r.wrong_share is None else f"{r.wrong_share:.0%}",
            ]
            for r in view.rules
        )
        table(["Rule", "Signal", "Alarms", "Marked", "Wrong"], rows)
    say()
    say("In your own sessions", "bold")
    for stage in view.readiness.values():
        say(f"{stage.name}: {stage.state}", COLOURS[stage.light])
        for sentence in stage.sentences:
            say(f"  {sentence}")
        if stage.commands:
            say(f"  To enforce them, run {', and then '.join(f'`{command}`' for command in stage.commands)}.")
