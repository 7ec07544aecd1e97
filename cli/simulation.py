"""`simulate` and `demo`."""

from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.common import DashboardPort, Json, only_for_the_human, open_life
from cli.output import print_json, progress, say, table
from cli.render import show_findings
from cli.stack import serve_dashboard, usual_port
from mind.wording import counted
from storage.invocation import runnable

if TYPE_CHECKING:
    from mind.life import Life
    from mind.simulation.living import SessionRow

app = typer.Typer()
MOST_DAYS = 730
Days = Annotated[int, typer.Option(min=1, max=MOST_DAYS)]
Seed = Annotated[int, typer.Option(help="The same seed gives the same life.")]
Tastes = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="JSON: each thought's chance of being accepted. Default: drawn from the seed."
    ),
]


def _read_tastes(life: "Life", path: Path | None) -> dict[str, float] | None:
    from mind.simulation.human import read_tastes

    return read_tastes(path.expanduser(), life.catalog.thoughts) if path else None


@app.command()
def simulate(
    days: Days = 30,
    seed: Seed = 0,
    tastes: Tastes = None,
    visit_every: Annotated[
        int,
        typer.Option(
            metavar="DAYS",
            min=0,
            max=MOST_DAYS,
            help="How often the human decides; 0 is never. Only at 1 are pop-ins rated.",
        ),
    ] = 1,
    as_json: Json = False,
) -> None:
    """Live some days in a scratch copy of this home, with a scripted agent and a simulated human."""
    from mind.simulation.living import scratch_simulation

    life = open_life()
    life.read_catalog()
    with scratch_simulation(life, seed, _read_tastes(life, tastes), visit_every=visit_every) as simulation:
        lived = (row for _ in range(days) for row in simulation.live_day())
        if as_json:
            for row in lived:
                print_json(row)
            return
        with progress(f"Living {counted(days, 'day')}"):
            rows = list(lived)
    lived_through = f"{counted(len(rows), 'session')} in {counted(days, 'day')}"
    say(f"Simulated: {lived_through}. No agent ran, and nothing was spent.", "bold")
    headings = ["Days", "Sessions", "Accepted" if visit_every == 1 else "Would be accepted", "Picked most"]
    table(headings, map(_stretch, _in_stretches(rows, max(1, days // 6))))
    show_findings(simulation.last_cycle.findings)


def _in_stretches(rows: list["SessionRow"], length: int) -> list[list["SessionRow"]]:
    stretches: dict[int, list[SessionRow]] = {}
    for row in rows:
        stretches.setdefault((row.day - 1) // length, []).append(row)
    return list(stretches.values())


def _stretch(rows: list["SessionRow"]) -> list[str]:
    favourites = Counter(row.thought for row in rows).most_common(3)
    return [
        f"{rows[0].day}–{rows[-1].day}",
        str(len(rows)),
        f"{sum(row.accepted for row in rows) / len(rows):.0%}",
        ", ".join(name for name, _ in favourites),
    ]


@app.command()
def demo(
    days: Days = 5,
    seed: Seed = 0,
    tastes: Tastes = None,
    port: DashboardPort = None,
    with_dashboard: Annotated[
        bool, typer.Option("--dashboard/--no-dashboard", help="Off under --json.")
    ] = True,
    as_json: Json = False,
) -> None:
    """Fill a separate home with simulated days, and serve its dashboard."""
    from mind.simulation.demo import demo_home, fill
    from world.dashboard import libraries_compiled_meanwhile

    only_for_the_human("demo")
    life = open_life()
    life.read_catalog()
    warm_up = libraries_compiled_meanwhile() if with_dashboard and not as_json else nullcontext()
    with warm_up, progress(f"Simulating {counted(days, 'day')}"):
        rows = list(fill(life, seed, days, _read_tastes(life, tastes)))
    if as_json:
        for row in rows:
            print_json(row)
        return
    say(f"Simulated {len(rows)} sessions. No agent ran, and your own home is as it was.", "bold")
    say(runnable("Any command can look at it, such as `intrusive brief`.", demo_home(life.home)))
    say("Review has last night's work, in a real repository. Undo has deleted files to give back.")
    if with_dashboard:
        serve_dashboard(demo_home(life.home), port or usual_port(life))
