"""`init` and `config`."""

from contextlib import suppress
from typing import Annotated

import typer

from cli.common import FREE_TEXT, Json, only_for_the_human, open_life
from cli.output import print_json, say, warn
from storage.errors import BadFileError
from storage.home import Home

app = typer.Typer()
config = typer.Typer(help="Read and change settings.", no_args_is_help=True)
app.add_typer(config, name="config")


@app.command()
def init(
    preset: Annotated[
        str | None, typer.Option(help="tinkerer, social-butterfly, philosopher, night-owl or guardian.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(help="Such as Europe/Oslo. Default: this machine's.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Create a home, with no questions. In an existing home, only what the options name is changed."""
    from storage.config_file import inline, set_value
    from storage.setup import chosen_settings, create_home

    only_for_the_human("init")
    home = Home.locate()
    created = create_home(home, preset, timezone)
    changes = {} if created else chosen_settings(preset, timezone)
    for section, values in changes.items():
        for name, value in values.items():
            set_value(home, f"{section}.{name}", inline(value))
    life = open_life()
    settings, archetype = life.config, life.catalog.archetype
    if as_json:
        chosen = {"preset": settings.agent.preset, "timezone": settings.schedule.timezone}
        return print_json({"home": home.root, "created": created, **chosen})
    say(
        f"{'Created' if created else 'Updated' if changes else 'There is already'} a home at {home.root}",
        "bold",
    )
    say(f"{archetype.name}: {archetype.description}")
    say(f"The ritual is at {settings.schedule.morning:%H:%M}, {settings.schedule.timezone}.")
    return say("Next: `intrusive up`. No agent is started until you set agent.host.") if created else None


@config.command("get")
def get_setting(
    key: Annotated[str, typer.Argument(help="Such as agent.host.")], as_json: Json = False
) -> None:
    """Print a setting, or a whole section."""
    from storage.config_file import get_value, inline

    value = get_value(open_life().config, key)
    if as_json:
        print_json(value)
    elif isinstance(value, dict):
        say("\n".join(f"{name} = {inline(item)}" for name, item in value.items()))
    else:
        say(value if isinstance(value, str) else inline(value))


@config.command("set", context_settings=FREE_TEXT)
def set_setting(
    key: str,
    value: Annotated[str, typer.Argument(help="TOML, or else a plain string.")],
    as_json: Json = False,
) -> None:
    """Change a setting. A running `up` follows within half a minute."""
    from storage.config_file import inline, set_value
    from storage.masking import mask_secrets
    from storage.setup import create_home

    only_for_the_human("config set")
    home = Home.locate()
    create_home(home)
    stored = set_value(home, key, value)
    if key.lower().startswith("guard."):
        from safety.hosts.install import publish_mode, refresh_hooks
        from storage.guard_mode import read_mode

        publish_mode(home, read_mode(home))
        for path in refresh_hooks(home):
            warn(f"The hook in {path} was updated to match.")
    if key.lower().startswith("memory."):
        from mind.memory import context

        context.publish(open_life())
    if as_json:
        print_json({"key": key.lower(), "value": stored})
    else:
        say(mask_secrets(f"{key.lower()} = {inline(stored)}"))
    if key.lower() == "agent.host" and stored != "manual":
        with suppress(BadFileError):  # Another key may still be waiting to be mended.
            _say_what_will_run(stored)


def _say_what_will_run(host: str) -> None:
    config = open_life().config
    limits = config.budget
    warn(
        f"While `up` runs, {host} is now started unattended: up to {limits.sessions_per_day} sessions and "
        f"${limits.usd_per_day:g} a day, and ${limits.usd_per_month:g} a month. See `intrusive config get budget`."
    )
    if host == "command":
        warn("Those sessions are unguarded unless the command calls the shim in $INTRUSIVE_GUARD.")
    elif config.guard.enforce_unattended:
        warn("The guard is enforced in those sessions. Your own sessions are not affected.")
