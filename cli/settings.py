"""`init` and `config`."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from cli.common import FREE_TEXT, Json, only_for_the_human, open_life
from cli.output import print_json, respond, say, warn
from storage.errors import BadFileError, DatabaseError
from storage.home import Home

if TYPE_CHECKING:
    from storage.settings.config import Config
    from world.hosts.contract import Host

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
    from storage.settings.config_file import inline, set_value
    from storage.setup import chosen_settings, create_home

    only_for_the_human("init")
    home = Home.locate()
    created = create_home(home, preset, timezone)
    changes = {} if created else chosen_settings(preset, timezone)
    for section, values in changes.items():
        for name, value in values.items():
            set_value(home, f"{section}.{name}", inline(value))
    life = open_life()
    life.database.verify()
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
    from storage.settings.config_file import get_value, inline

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
    from storage.secrets.masking import mask_secrets
    from storage.settings.config_file import inline, set_value
    from storage.setup import create_home

    only_for_the_human("config set")
    home = Home.locate()
    create_home(home)
    stored = set_value(home, key, value)
    follow_up(home, [key.lower()])
    respond(as_json, {"key": key.lower(), "value": stored}, mask_secrets(f"{key.lower()} = {inline(stored)}"))
    if key.lower() in ("agent.host", "agent.sandbox", "budget.plan"):
        with suppress(BadFileError):  # Another key may still be waiting to be mended.
            settings = open_life().config
            notice = without_effect if key.lower() == "agent.sandbox" else unattended_notice
            if paragraphs := notice(settings):
                warn("\n".join(paragraphs))


def follow_up(home: Home, changed_keys: list[str]) -> None:
    """Brings the files that follow from these settings in line with them."""
    sections = {key.partition(".")[0] for key in changed_keys}
    if "guard" in sections:
        from safety.installing.install import publish_mode, refresh_hooks
        from storage.guard import opt_in
        from storage.guard.mode import read_mode

        mode = read_mode(home)
        if "guard.observe_only" in changed_keys and mode.observe_only and opt_in.is_opted_in(home):
            opt_in.record_choice(home, enforces=False)
        publish_mode(home, mode)
        for path in refresh_hooks(home):
            warn(f"The hook in {path} was updated to match.")
    if "memory" in sections:
        from mind.memory import context

        with suppress(DatabaseError):  # The setting is saved, and `status` tells of the database.
            context.publish(open_life())


def unattended_notice(settings: "Config") -> list[str]:
    """What naming a host commits the user to, a paragraph each."""
    from world.hosts import host_named

    host, guard = host_named(settings.agent.host), settings.guard.mode
    if not host.starts_agent:
        return []
    agent = "your command" if host.runs_users_command else host.name
    allowed, overrun = (_use_allowed if settings.budget.is_subscription else _cost_allowed)(settings, host)
    allowance = (
        f"While `intrusive up` runs, {agent} is started unattended, on your account. "
        f"The budget allows {allowed}."
    )
    if not host.is_always_guarded:
        guarding = "Those sessions are unguarded unless the command calls the shim in $INTRUSIVE_GUARD."
    elif guard.enforce_unattended or guard.enforces_aegis:
        guarding = "The guard is enforced in those sessions. It stops accidents, and is not a sandbox."
    else:
        guarding = "The guard's rules are NOT enforced in those sessions: guard.enforce_unattended is off."
    return [allowance, overrun, guarding, *without_effect(settings)]


def _cost_allowed(settings: "Config", host: "Host") -> tuple[str, str]:
    from mind.limits.budget import session_limits
    from mind.wording import counted, dollars, tokens

    limits = settings.budget
    each = dollars(limits.usd_per_session)
    allowed = (
        f"{counted(limits.sessions_per_day, 'session')} and {dollars(limits.usd_per_day)} a day, and "
        f"{dollars(limits.usd_per_month)} a month"
    )
    if host.takes_cost_limit:
        return allowed, f"It stops a session at {each}, and may overshoot by one request."
    stop = (
        f"a running session is ended at {each} only if it shows a price, and otherwise at "
        f"{tokens(session_limits(settings).tokens)} or"
        if host.has_meter
        else "nothing stops a running session for its cost, only"
    )
    return allowed, (
        f"The real bill can be higher: {stop} the limit of {settings.agent.timeout_seconds / 60:.3g} minutes. "
        f"A session that reports no price counts as {each}."
    )


def _use_allowed(settings: "Config", host: "Host") -> tuple[str, str]:
    from mind.limits.budget import session_limits
    from mind.wording import counted, tokens

    limits = settings.budget
    by_tokens = f"{tokens(limits.tokens_per_day)} a day" + (
        f", and {tokens(session_limits(settings).tokens)} a session"
        if host.has_meter
        else ", counted after each session"
    )
    bound = (
        f"It works while less than {limits.quota_share:.0%} of your five-hour and weekly windows is used, and less "
        f"than {min(limits.morning_share, limits.quota_share):.0%} of the one that you wake into. With no reading "
        f"of those, it keeps to {by_tokens}."
        if host.reports_quota
        else f"This host reports no quota, so it keeps to {by_tokens}."
    )
    return (
        f"{counted(limits.sessions_per_day, 'session')} a day",
        f"{bound} The dollar limits apply only once a host shows that it bills by the token.",
    )


def without_effect(settings: "Config") -> list[str]:
    """The settings that the chosen host has no use for, a sentence each."""
    from world.hosts import host_named

    host = host_named(settings.agent.host)
    takes = {"agent.sandbox": host.has_sandbox, "A thought's effort": host.takes_effort}
    ignored = [setting for setting, is_taken in takes.items() if host.starts_agent and not is_taken]
    return [f"{setting} has no effect on the {host.name} host." for setting in ignored]
