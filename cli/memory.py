"""`memory`."""

import os
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cli.common import FREE_TEXT, Json, Project, only_for_the_human, open_life, project_path
from cli.output import print_json, progress, quote, respond, say, table
from mind.wording import shortened
from storage.errors import IntrusiveError
from storage.home import SESSION_VARIABLE

if TYPE_CHECKING:
    from mind.life import Life
    from mind.memory.recall import Recalled
    from mind.memory.rules import Pin

app = typer.Typer()
memory = typer.Typer(help="What the agent remembers.", no_args_is_help=True)
app.add_typer(memory, name="memory")
Store = Literal["episodic", "semantic", "procedural"]
MemoryId = Annotated[int, typer.Argument(metavar="ID", min=1, max=2**31 - 1)]
Moment = Annotated[datetime | None, typer.Option(parser=datetime.fromisoformat, metavar="ISO-TIME")]


@memory.command(context_settings=FREE_TEXT)
def add(
    text: str,
    store: Annotated[Store, typer.Option(case_sensitive=False)] = "semantic",
    importance: Annotated[float, typer.Option(min=0, max=1, help="More makes it last longer.")] = 0.5,
    project: Project = None,
    pin: Annotated[
        bool, typer.Option("--pin", help="Make it a rule in every session, or with --project in those there.")
    ] = False,
    replaces: Annotated[
        int | None, typer.Option(min=1, max=2**31 - 1, help="The id of a memory that this retires.")
    ] = None,
    by_agent: Annotated[bool, typer.Option("--by-agent", help="Record the agent as its source.")] = False,
    as_json: Json = False,
) -> None:
    """Remember something."""
    from mind.memory import context, curating, remembering
    from storage.secrets.masking import mask_secrets

    if pin or replaces:
        only_for_the_human("memory add --pin or --replaces")
    life, source = open_life(), "agent" if by_agent or os.environ.get(SESSION_VARIABLE) else "human"
    rules_before = _pins(life) if replaces else []
    memory_id = remembering.add(
        life,
        text,
        source=source,
        kind=store,
        importance=importance,
        project=project_path(project) or "",
        replaces=replaces,
    )
    context.publish(life)
    rules_now = {rule.id for rule in _pins(life)} if replaces else set()
    unpinned = [rule.id for rule in rules_before if rule.id not in rules_now]
    news = [f"Remembered as {memory_id}.", *(f"Memory {old} is no longer a rule." for old in unpinned)]
    if (kept := mask_secrets(text)) != text:
        news.append(f"A part of it looks like a secret, so it is kept as “{kept}”.")
    if pin:
        news.append(curating.pin(life, memory_id, True))
    respond(as_json, {"id": memory_id, "unpinned": unpinned}, " ".join(news))


def _pins(life: "Life") -> "list[Pin]":
    from mind.memory import rules

    with life.database.lease() as db:
        return rules.pins(life, db)


@memory.command(context_settings=FREE_TEXT)
def recall(
    words: Annotated[list[str] | None, typer.Argument(metavar="[QUERY]")] = None,
    batch: Annotated[
        Path | None, typer.Option(exists=True, help="Rows of {query}. Reinforces nothing.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 10,
    store: Annotated[Store | None, typer.Option(case_sensitive=False)] = None,
    project: Project = None,
    since: Moment = None,
    until: Moment = None,
    as_json: Json = False,
) -> None:
    """Search every memory, the archived ones too. The best few are reinforced."""
    from mind.memory.importing import QueryRow, read_rows
    from mind.memory.recall import Filters, Recall, reinforce

    if bool(words) == bool(batch):
        raise IntrusiveError("Give either words to search for, or --batch FILE.")
    life = open_life()
    since, until = (
        m and (m if m.tzinfo else m.replace(tzinfo=life.config.schedule.zone)) for m in (since, until)
    )
    searcher, filters = Recall(life), Filters(store, project_path(project), since, until)
    for query in [row.query for row in read_rows(str(batch), QueryRow)] if batch else [" ".join(words or [])]:
        found = searcher.search(query, limit, filters)
        if not batch:
            reinforce(life, found)
        if as_json or batch:
            print_json(found)
        elif found:
            rows = (
                [
                    str(m.id),
                    f"{m.at:%d %b %Y}",
                    m.store,
                    m.source,
                    _state(m),
                    shortened(m.text, 300),
                ]
                for m in found
            )
            table(["ID", "When", "Store", "Source", "Kept", "Memory"], rows)
        else:
            say("Nothing comes to mind.")


def _state(memory: "Recalled") -> str:
    if memory.replaced_by:
        return f"replaced by {memory.replaced_by}"
    return "pinned" if memory.pinned else "archived" if memory.archived else f"{memory.retention:.0%}"


@memory.command()
def pin(
    memory_id: MemoryId,
    off: Annotated[bool, typer.Option("--off", help="Unpin it.")] = False,
    as_json: Json = False,
) -> None:
    """Make a memory a rule: it never fades, and is in every session, or in those of its project."""
    from mind.memory import curating

    only_for_the_human("memory pin")
    respond(as_json, {"id": memory_id, "pinned": not off}, curating.pin(open_life(), memory_id, not off))


@memory.command()
def pins(as_json: Json = False) -> None:
    """List the pinned rules, and where each is in force."""
    found = _pins(open_life())
    if as_json:
        print_json(found)
    elif found:
        say("\n".join(f"{rule.id}. {rule.text}\n   It is {rule.reach}." for rule in found))
    else:
        say("Nothing is pinned.")


@memory.command()
def forget(
    memory_id: MemoryId,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before other memories go with it.")] = False,
    as_json: Json = False,
) -> None:
    """Delete a memory and its duplicates, and keep its words out of every later prompt. Other pins stay."""
    from mind.memory import curating, forgetting

    only_for_the_human("memory forget")
    life = open_life()
    preview = forgetting.preview(life, memory_id)
    outcome, said = preview.outcome, "Nothing was changed."
    if not as_json:
        quote(preview.text)
    if not dry_run:
        takes_others = outcome.deleted[1:] or outcome.reworded
        if takes_others and sys.stdin.isatty() and sys.stdout.isatty() and not (yes or as_json):
            if not typer.confirm("Forget it?"):
                raise IntrusiveError("Nothing was forgotten.")
        outcome = curating.forget(life, memory_id, outcome)
        said = outcome.sentence
    respond(as_json, {"forgotten": len(outcome.deleted), **vars(outcome)}, said)


@memory.command("import")
def import_rows(
    file: Annotated[Path, typer.Argument(exists=True)], project: Project = None, as_json: Json = False
) -> None:
    """Add rows of {text, at?, ref?, thread?, author?} as episodes. Rows that are already there are left out."""
    from mind.memory import importing, recall

    only_for_the_human("memory import")
    life = open_life()
    with progress("Importing and indexing"):
        added, known = importing.import_file(life, str(file), project_path(project) or "")
        recall.Recall(life).refresh(most_to_embed=None)
    respond(
        as_json,
        {"added": added, "already_there": known},
        f"Added {added}; {known} were already there, or forgotten.",
    )
