"""The order of the questions, from the archetype to the preview."""

from collections.abc import Callable
from typing import NamedTuple

import typer

from cli.output import say
from cli.wizard import character, checks, pools, preview, projects, work
from cli.wizard.integrations import integrations
from cli.wizard.interview import Interview
from cli.wizard.saving import save
from cli.wizard.terminal import open_terminal, tell
from storage.home import Home
from storage.settings.draft import Draft

_INTERRUPTED = 130


class Topic(NamedTuple):
    covers: str
    ask: Callable[[Interview], None]
    is_essential: bool = False
    # With the manual host there are no worktrees and no budget.
    needs_host: bool = False


TOPICS = {
    "identity": Topic("Name and character", character.identity, is_essential=True),
    "moods": Topic("The mood palette", pools.moods),
    "thoughts": Topic("The thought pool", pools.thoughts),
    "schedule": Topic("Morning, night, pop-ins and quiet hours", character.schedule),
    "autonomy": Topic("What it may do unasked", character.autonomy),
    "hardware": Topic("Load, battery and heat", character.hardware),
    "memory": Topic("Forgetting, evolution, achievements and the journal", character.memory),
    "host": Topic("What runs its sessions", work.host, is_essential=True),
    "projects": Topic("Where it works", projects.projects, is_essential=True, needs_host=True),
    "checks": Topic("What its work must pass", checks.checks, is_essential=True, needs_host=True),
    "opinion": Topic("A second agent's challenge", work.opinion, is_essential=True, needs_host=True),
    "budget": Topic("What it may spend", work.budget, is_essential=True, needs_host=True),
    "guard": Topic("What stops a destructive call", work.guard),
    "model": Topic("The sentence encoder", work.model),
    "integrations": Topic("Weather, news and messages", integrations),
}


def run(home: Home, dry_run: bool) -> None:
    try:
        ask = Interview(open_terminal(), Draft(home))
        tell("Intrusive Thoughts gives your agent a day of its own.", "bold")
        tell("Enter keeps what is offered. Nothing is saved until you confirm a preview, and Ctrl-C leaves.")
        say()
        _start(ask)
        is_confirmed = _review(ask, dry_run)
    except (KeyboardInterrupt, EOFError):
        say("\nStopped. Nothing was changed.")
        raise typer.Exit(_INTERRUPTED) from None
    if not is_confirmed or not (ask.has_changes or ask.draft.is_new):
        say("Nothing was changed.")
        return
    went_well = save(ask)
    _next_steps(ask)
    raise typer.Exit(0 if went_well else 1)


def _start(ask: Interview) -> None:
    ask.is_brief = not character.archetype(ask)
    _go_through(ask, [name for name, topic in TOPICS.items() if topic.is_essential or not ask.is_brief])
    ask.is_brief = False


def _go_through(ask: Interview, names: list[str]) -> None:
    for name in names:
        if _applies(ask, TOPICS[name]):
            if not ask.is_brief:
                say(f"\n{name.capitalize()}", "bold")
            TOPICS[name].ask(ask)


def _applies(ask: Interview, topic: Topic) -> bool:
    return not topic.needs_host or ask.host.starts_agent


def _review(ask: Interview, dry_run: bool) -> bool:
    """Whether to save."""
    while True:
        preview.show(ask)
        if dry_run:
            answer = ask.word(
                "This is a dry run. Finish, or change something?", ["finish", "change"], "finish"
            )
        else:
            answer = ask.word("Save this, or change something first?", ["yes", "no", "change"], "yes")
        if answer != "change":
            return answer == "yes"
        _change(ask)


def _change(ask: Interview) -> None:
    options = {
        "everything": "Each of these in turn",
        **{name: topic.covers for name, topic in TOPICS.items() if _applies(ask, topic)},
        "archetype": "Choose again, with its schedule and autonomy",
    }
    chosen = ask.terminal.choose("Change what?", options, "everything")
    if chosen == "archetype":
        _start(ask)
    elif chosen == "host":
        _go_through(ask, ["host", "projects", "checks", "budget"])
    elif chosen == "projects":
        _go_through(ask, ["projects", "checks"])
    else:
        _go_through(ask, list(TOPICS) if chosen == "everything" else [chosen])


def _next_steps(ask: Interview) -> None:
    host = ask.host
    sign_in = f"sign in to {host.title}, then " if host.starts_agent and not host.runs_users_command else ""
    tell(f"Next: {sign_in}run `intrusive up`. If it is running, it follows within half a minute.")
    if host.starts_agent:
        tell("`intrusive run night` tries one session now, and `intrusive pause` stops them all.")
