"""`leads`."""

from typing import TYPE_CHECKING, Annotated

import typer

from cli.common import (
    FREE_TEXT,
    Json,
    Project,
    only_for_the_human,
    open_life,
    open_real_life,
    project_path,
)
from cli.output import print_json, progress, respond, say, table, warn
from mind.wording import shortened

if TYPE_CHECKING:
    from mind.life import Life

app = typer.Typer()
leads = typer.Typer(invoke_without_command=True)
app.add_typer(leads, name="leads")
SHOWN = 20
Id = Annotated[int, typer.Argument(metavar="ID", min=1, max=10**9)]
Ids = Annotated[list[int], typer.Argument(metavar="ID...", min=1, max=10**9)]


@leads.callback()
def list_leads(
    context: typer.Context,
    project: Project = None,
    refresh: Annotated[bool, typer.Option("--refresh", help="Survey first. That can take minutes.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Also what is dismissed or gone.")] = False,
    limit: Annotated[
        int | None,
        typer.Option(min=1, max=10**9, help=f"For each project. Default: {SHOWN}, or all under --json."),
    ] = None,
    as_json: Json = False,
) -> None:
    """What the scout has found in your projects, strongest first."""
    from mind.reports.leads import projects_named

    if context.invoked_subcommand:
        return
    life = open_real_life("leads --refresh") if refresh else open_life()
    for path in projects_named(life, project_path(project)) if refresh else ():
        from mind.scout.surveying import survey

        with progress(f"Surveying {path}"):
            survey(life, path)
    show_leads(life, project_path(project), everything=everything, as_json=as_json, limit=limit)


def show_leads(
    life: "Life", project: str | None, *, everything: bool, as_json: bool, limit: int | None = None
) -> None:
    from mind.reports.leads import leads_view

    views = leads_view(life, project, settled_too=everything)
    if as_json:
        print_json([lead for view in views for lead in view.leads[:limit]])
        for view in views:
            for problem in view.problems:
                warn(f"{view.path}: {problem}")
        return
    if not views:
        say("work.projects is empty, so there is nothing to survey.")
    for view in views:
        say(view.summary, "bold")
        for problem in view.problems:
            say(problem, "yellow")
        if shown := view.leads[: limit or SHOWN]:
            rows = (
                [
                    str(lead.id),
                    lead.kind,
                    f"{lead.state}, work {lead.work}" if lead.work else lead.state,
                    shortened(": ".join(filter(None, [lead.place, lead.text])), 200),
                ]
                for lead in shown
            )
            table(["ID", "Kind", "State", "Lead"], rows)
        if more := len(view.leads) - len(shown):
            limited = f"intrusive leads --limit {len(view.leads)}"
            say(f"And {more:,} more: `{limited}{(' --all' if everything else '')}`")
    if first := next((view.leads[0] for view in views if view.leads), None):
        say(f"`intrusive leads show {first.id}` gives the evidence for lead {first.id}.", "dim")


@leads.command()
def show(lead_id: Id, as_json: Json = False) -> None:
    """One lead, with its evidence."""
    from mind.reports.leads import MEANINGS, lead_view

    lead = lead_view(open_life(), lead_id)
    if as_json:
        print_json(lead)
        return
    say(f"Lead {lead.id} ({lead.kind}): {lead.text}", "bold")
    say(
        f"In {lead.project}"
        + (f", at {lead.place}" if lead.place else "")
        + f". Found on {lead.found_at:%a %-d %b}."
    )
    say(MEANINGS[lead.state] + (f" See `intrusive review show {lead.work}`." if lead.work else ""))
    if lead.evidence:
        say("\n" + "\n".join(f"> {line}".rstrip() for line in lead.evidence.splitlines()))


def _report(life: "Life", lead_ids: list[int], as_json: bool) -> None:
    from mind.reports.leads import MEANINGS, lead_view

    views = [lead_view(life, lead_id) for lead_id in lead_ids]
    respond(as_json, views, "\n".join(f"Lead {lead.id}: {MEANINGS[lead.state]}" for lead in views))


@leads.command()
def dismiss(lead_ids: Ids, as_json: Json = False) -> None:
    """Have no thought take these. `leads approve` brings one back."""
    from mind.scout import deciding

    only_for_the_human("leads dismiss")
    deciding.dismiss(life := open_life(), *lead_ids)
    _report(life, lead_ids, as_json)


@leads.command()
def approve(lead_ids: Ids, as_json: Json = False) -> None:
    """Let thoughts take a stranger's issue, or a lead that was dismissed, rejected or is resting."""
    from mind.scout import deciding

    only_for_the_human("leads approve")
    deciding.approve(life := open_life(), *lead_ids)
    _report(life, lead_ids, as_json)


@leads.command(context_settings=FREE_TEXT)
def agenda(
    lead_id: Id,
    text: Annotated[
        str, typer.Argument(metavar="[TEXT]", help="What to do about it.", show_default=False)
    ] = "",
    as_json: Json = False,
) -> None:
    """Put a lead on the agenda, where it comes before random thoughts."""
    from mind.scout.deciding import put_on_agenda

    only_for_the_human("leads agenda")
    item = put_on_agenda(life := open_life(), lead_id, text)
    respond(as_json, life.localised(item), f"Lead {lead_id} is agenda item {item.id}.")
