"""The commands that an agent calls by itself: `day`, `night` and `log`."""

from typing import Annotated, Literal

import typer

from cli.common import FREE_TEXT, Json, open_life
from cli.output import print_json, respond, warn

app = typer.Typer()


@app.command()
def day(as_json: Json = True) -> None:
    """Claim the waiting day thought, or draw one. Always prints JSON."""
    from mind.session.manual import claim

    print_json(claim(open_life(), "day"))


@app.command()
def night(as_json: Json = True) -> None:
    """Claim the waiting night thought, or draw one. Always prints JSON."""
    from mind.session.manual import claim

    print_json(claim(open_life(), "night"))


@app.command(context_settings=FREE_TEXT)
def log(
    thought: str,
    slot: Annotated[Literal["day", "night"], typer.Argument(case_sensitive=False)],
    summary: str,
    energy: Annotated[str, typer.Argument(help="high, neutral or low.")] = "neutral",
    vibe: Annotated[str, typer.Argument(help="positive, neutral or negative.")] = "neutral",
    shipped: Annotated[bool, typer.Option("--shipped", help="Tag the result as shipped.")] = False,
    skills: Annotated[str, typer.Option(help="Tag it with these skills, separated by commas.")] = "",
    as_json: Json = False,
) -> None:
    """Report the result of a thought. It is kept as self-reported."""
    from mind.reports.history import session_view
    from mind.session.manual import ENERGY, VIBE, log_result

    life = open_life()
    tags = (["shipped"] if shipped else []) + [
        f"skill:{skill.strip()}" for skill in skills.split(",") if skill.strip()
    ]
    scores = _score(energy, ENERGY), _score(vibe, VIBE)
    session = log_result(life, thought, slot, summary, *scores, tags=tuple(tags))
    respond(
        as_json,
        session_view(life, session),
        f"Logged {session.thought} as session {session.id} (self-reported).",
    )


def _score(word: str, scale: dict[str, int]) -> int:
    """An odd word is no reason to lose the result."""
    if word and word.lower() not in scale:
        warn(f"Counting {word!r} as neutral; expected one of {', '.join(scale)}.")
    return scale.get(word.lower(), 0)


@app.command()
def mcp() -> None:
    """Serve memory, the agenda, the mood and thoughts to an agent, over MCP on stdio."""
    from cli.mcp_server import server

    server.run()
