"""`service`: keeps `up` running without a terminal."""

import os
import shutil
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from cli.common import Json, only_for_the_human, open_real_life
from cli.output import print_json, respond, say, warn
from storage.home import Home

if TYPE_CHECKING:
    from mind.life import Life
    from world.service import Service

app = typer.Typer()
commands = typer.Typer(help="Run `up` as a systemd user unit or a launchd agent.", no_args_is_help=True)
app.add_typer(commands, name="service")


@commands.command()
def install(
    print_only: Annotated[bool, typer.Option("--print", help="Only show the file.")] = False,
    as_json: Json = False,
) -> None:
    """Write this home's service, and show the commands that start it."""
    from world import service

    life = open_real_life("service install")
    ours, keys = service.service_for(life.home), service.keys_path(life.home)
    if print_only:
        text = ours.text()
        respond(as_json, _view(ours) | {"text": text}, text.rstrip())
        return
    was_installed = ours.path.exists()
    changed = service.install(ours, life.home)
    # A service manager goes on with the file as it last read it.
    steps = [*(ours.stop_commands if was_installed and changed else []), *ours.start_commands]
    steps = list(dict.fromkeys(steps))
    if as_json:
        print_json(_view(ours) | {"changed": changed, "commands": steps, "keys_file": keys})
    else:
        say(f"{'Wrote' if changed else 'Already written:'} {ours.path}", "bold")
        _show_steps("To start it, now and from now on:", steps)
        _show_steps("To read its output:", [ours.log_command])
        if copied := service.settings_copied():
            say(f"It keeps this shell's {', '.join(copied)}.")
        say(f"No key is copied into it. If your agent needs an API key, put NAME='value' in {keys}")
    _warn_of_obstacles(life, ours)


@commands.command()
def uninstall(as_json: Json = False) -> None:
    """Remove this home's service, and show the commands that stop it. The home is kept."""
    from world import service

    only_for_the_human("service uninstall")
    home = Home.locate()
    ours = service.service_for(home)
    changed = service.uninstall(ours)
    if as_json:
        print_json(_view(ours) | {"changed": changed, "commands": ours.stop_commands if changed else []})
    elif changed:
        say(f"Removed {ours.path}", "bold")
        _show_steps("If it is running, stop it:", ours.stop_commands)
    else:
        say(f"No service is installed for {home.root}.")


def _view(service: "Service") -> dict[str, object]:
    return {"manager": service.manager, "name": service.name, "path": str(service.path)}


def _show_steps(heading: str, steps: list[str]) -> None:
    say("\n  ".join([heading, *steps]))


def _warn_of_obstacles(life: "Life", ours: "Service") -> None:
    from storage.stack import running_stack
    from world import power, service
    from world.hosts import host_named

    if names := service.keys_left_behind():
        warn(
            f"This shell has {', '.join(names)}, which the service gets only from {service.keys_path(life.home)}"
        )
    if service.loses_the_ssh_agent():
        warn(
            "SSH_AUTH_SOCK names an agent that ends with this login, so the service can neither push nor sign with "
            "it. Start one at a fixed path, as with `ssh-agent -a PATH`, and run this command again."
        )
    program = life.config.agent.program
    is_looked_up = host_named(life.config.agent.host).starts_agent and program and os.sep not in program
    if is_looked_up and not shutil.which(program, path=service.search_path()):
        warn(f"{program} is not on this PATH, which the service keeps. Once it is, run this command again.")
    for place in service.places_denied(ours, [*life.config.work.projects, life.home.root, sys.prefix]):
        warn(
            f"macOS keeps a service out of {place}. Move it to a folder such as ~/code, or give "
            f"{os.path.realpath(sys.executable)} Full Disk Access in System Settings."
        )
    if life.config.schedule.keep_awake and ours.manager == service.SystemdUnit.manager:
        warn(
            f"systemd may not let a service hold off sleep. If `intrusive status` says so, {power.HOW_TO_ALLOW}."
        )
    if running_stack(life.home):
        warn("`up` is running. If that is not the service, stop it first with `intrusive down`.")
