"""`guard`: the amygdala's commands."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cli.common import FREE_TEXT, Json, Limit, only_for_the_human, open_life, project_path
from cli.output import COLOURS, Cell, coloured, print_json, quote, respond, say, table, warn
from mind.wording import shortened
from storage.errors import IntrusiveError
from storage.files import version_of
from storage.home import Home
from storage.host_names import guarded_host_names

if TYPE_CHECKING:
    from mind.reports.alarms import DecisionView
    from safety import Verdict

app = typer.Typer()
guard = typer.Typer(help="The amygdala, which judges each tool call.", no_args_is_help=True)
app.add_typer(guard, name="guard")
if TYPE_CHECKING:
    HostName = str
else:
    HostName = Literal[guarded_host_names()]
Host = Annotated[HostName, typer.Option(case_sensitive=False)]
Folder = Annotated[Path, typer.Option(help="The folder that commands run in.")]
LOG_ROWS = 30
_MODE_NOTICES = {
    "enforcing": "The guard is enforcing: a call that breaks a rule is stopped, or put to you. "
    "To only log such calls, run `{install} --observe`.",
    "observing": "The guard is observing: it stops nothing, and `intrusive guard log` shows what it would have. "
    "To enforce, run `{install}`.",
    "off": "The guard is off. To have it judge calls, run `intrusive config set guard.aegis_enabled true`.",
}


@guard.command(context_settings=FREE_TEXT)
def check(command: str, cwd: Folder = Path(), as_json: Json = False) -> None:
    """Judge one shell command. Nothing is run or recorded."""
    from safety import Guard
    from safety.hook import HookPolicy
    from safety.senses.familiar import has_memory

    home = Home.locate()
    if has_memory(home):
        from safety.replay import check_with_every_signal

        verdict = check_with_every_signal(home, command, cwd.expanduser())
    else:
        verdict = Guard().check_command(command, cwd.expanduser())
    if verdict.signal == "aegis" and not verdict.enforced:
        verdict = verdict._replace(enforced=HookPolicy(home).mode()[0].enforces_aegis)
    for warning in verdict.warnings:
        warn(f"Warning: {warning}")
    if as_json:
        print_json(verdict._asdict())
    elif verdict.verdict == "pass":
        say("pass: no rule objects to it.", "green")
    else:
        _explain(verdict)
        say(f"  Safer: {verdict.safer}")
        say(
            "  This is enforced wherever a hook is in force."
            if verdict.enforced
            else "  The guard only observes, so the call would run and be logged."
        )


def _explain(verdict: "Verdict", subject: str = "") -> None:
    say(f"{verdict.verdict} [{verdict.rule}] {subject}".rstrip(), f"bold {COLOURS[verdict.verdict]}")
    say(f"  {verdict.reason}")


@guard.command()
def replay(
    file: Annotated[
        Path, typer.Argument(exists=True, help="Rows of JSON, a transcript, or a folder of them.")
    ],
    cwd: Folder = Path(),
    as_json: Json = False,
) -> None:
    """Judge past calls against the disk as it is now. Nothing is run or recorded."""
    from safety.log import stored_subject
    from safety.replay import Replay, rows_in
    from storage.secrets.masking import masked_start

    judge, counts, warned = Replay(Home.locate()).judge, Counter[str](), set[str]()
    for path, row in rows_in(file, cwd):
        if row.problem:
            warn(f"Error: {path}, line {row.line}: {row.problem}")
            counts["unreadable"] += 1
            continue
        verdict = judge(row)
        counts[verdict.verdict] += 1
        for warning in set(verdict.warnings) - warned:
            warn(f"Warning: {warning}")
            warned.add(warning)
        subject = stored_subject(row.call) if row.call else masked_start(row.prompt, 4000)
        if as_json:
            print_json(verdict._asdict() | {"line": row.line, "subject": subject})
        elif verdict.verdict != "pass":
            _explain(verdict, f"{path.name}:{row.line}  {shortened(subject)}")
    if not as_json:
        judged = f"{counts['block']} would be blocked, {counts['ask']} would ask, and {counts['pass']} pass."
        if counts["unreadable"]:
            judged += f" {counts['unreadable']} could not be read."
        say(judged, "bold")
    raise typer.Exit(1 if counts["unreadable"] else 0)


@guard.command()
def install(
    host: Host,
    observe: Annotated[bool, typer.Option("--observe", help="Log and save, but stop nothing.")] = False,
    print_only: Annotated[bool, typer.Option("--print", help="Only show the settings.")] = False,
    as_json: Json = False,
) -> None:
    """Guard your own sessions on a host, and enforce the rules there. Your other settings are kept."""
    from safety.installing import install
    from safety.undo.saving import notice
    from storage.guard.mode import read_mode
    from storage.settings.config_file import set_value
    from storage.undo.settings import limits_of

    home = open_life().home
    if print_only:
        return _print_settings(host, home, observe)
    only_for_the_human("guard install")
    if home.is_demo:
        raise IntrusiveError(
            "A demo is replaced by the next one, so no hook may depend on it. Use your own home."
        )
    path = install.settings_path(host)
    before = version_of(path)
    if observe and ((mode := read_mode(home)).hook_enforcement or not mode.observe_only):
        set_value(home, "guard.observe_only", "true")
        set_value(home, "guard.hook_enforcement", "false")
    install.choose_mode(home, enforces=not observe)
    changed = install.install(host, home) or version_of(path) != before
    word = read_mode(home).for_hooks(home).word
    if as_json:
        undo = limits_of(home).enabled
        return print_json(
            {"host": host, "changed": changed, "settings": str(path), "mode": word, "undo": undo}
        )
    say(
        f"{'Installed' if changed else 'Already installed'} in {path}. It applies once the host restarts.",
        "bold",
    )
    say(_MODE_NOTICES[word].format(install=f"intrusive guard install --host {host}"))
    return say(notice(home))


def _print_settings(host: str, home: Home, observe: bool) -> None:
    from safety.hosts import guarded_host
    from storage.guard.mode import read_mode

    enforces = read_mode(home).for_hooks(home).enforces_aegis
    guarded_host(host).write_files(home)
    print(json.dumps(guarded_host(host).guard_settings(home, fails_closed=enforces), indent=2))
    if not enforces and not observe:
        warn("To have that hook enforce, first run `intrusive config set guard.hook_enforcement true`.")
    elif enforces and observe:
        warn("That hook enforces, like this home's others: --print changes no mode.")


@guard.command()
def uninstall(host: Host, as_json: Json = False) -> None:
    """Take the guard out of a host's settings. Its log is kept."""
    from safety.installing import install

    only_for_the_human("guard uninstall")
    changed, path = install.uninstall(host, Home.locate()), install.settings_path(host)
    respond(
        as_json,
        {"host": host, "changed": changed, "settings": str(path)},
        f"Removed from {path}." if changed else f"It was not in {path}.",
    )


@guard.command()
def serve() -> None:
    """Run the resident guard in the foreground. `up` does this too."""
    from safety.resident import serve

    home = Home.locate()
    serve(home, on_ready=lambda: warn(f"Serving the guard for {home.root}. Ctrl-C stops it."))


@guard.command()
def log(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORDS]", help="Of a command, rule, host, repository or session."),
    ] = None,
    project: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Only calls in this repository.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Show the calls that passed too.")] = False,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """What the guard stopped, or would have. Under --json, every decision."""
    from mind.reports.alarms import log_view
    from storage.tables.decisions import load_spool

    life = open_life()
    load_spool(life.database)
    rows = log_view(
        life,
        limit or (None if as_json else LOG_ROWS),
        flagged_only=not (everything or as_json),
        words=" ".join(words or []),
        folder=project_path(project),
    )
    if as_json:
        print_json(rows)
    elif rows:
        _show_log(rows)
    elif words or project:
        say("No call matches." if everything else "No flagged call matches. --all searches every call.")
    else:
        say("Nothing has been flagged. --all shows every call, and `intrusive doctor` checks the hooks.")


def _show_log(rows: "list[DecisionView]") -> None:
    """Under a heading for each session and repository, with the latest last."""
    groups: dict[str, list[list[Cell]]] = {}
    for row in rows:
        heading = f"In {row.repository or 'no project'}, by {row.caller}"
        outcome, call = (row.outcome, COLOURS[row.verdict]), shortened(row.subject or row.reason or row.tool)
        groups[heading] = groups.pop(heading, [])
        groups[heading].append([f"  {row.id[:8]}", f"{row.at:%d %b %H:%M}", outcome, row.rule or "", call])
    for heading, cells in groups.items():
        quote(heading, "bold")
        table([""] * 5, cells)


@guard.command()
def rules(as_json: Json = False) -> None:
    """The built-in rules."""
    from safety.policy import BUILT_IN

    if as_json:
        print_json([rule._asdict() for rule in BUILT_IN.values()])
    else:
        table(["Rule", "Verdict", "Reason"], ([r.id, coloured(r.level), r.reason] for r in BUILT_IN.values()))
