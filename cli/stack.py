"""Running and watching the stack."""

import os
import shutil
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.common import DashboardPort, Json, locate_home, only_for_the_human, open_life, open_real_life
from cli.output import COLOURS, print_json, progress, respond, say, say_wrapped, warn
from cli.render import show_mood, show_schedule
from mind.wording import SLOT_NAMES
from storage.home import Home

if TYPE_CHECKING:
    from mind.life import Life
    from mind.reports.status import Status
    from storage.stack import Stack

app = typer.Typer()
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@app.command()
def up(
    port: DashboardPort = None,
    prefect_port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: prefect.port.")] = None,
    as_json: Json = False,
) -> None:
    """Run the agent's day, in the foreground, until Ctrl-C or `down`."""
    from mind.runtime.stack import own_stack
    from safety.installing.install import mend_hooks

    life = open_real_life("up")
    for path in mend_hooks(life.home):
        warn(f"The hook in {path} was renewed. It applies once the host restarts.")
    ports = prefect_port or life.config.prefect.port, port or usual_port(life)
    with _until_stopped(), own_stack(life, *ports) as stack:
        with progress("Starting the Prefect server and the dashboard"):
            stack.start_server()
        with progress("Serving the flows and holding today's ritual"):
            stack.start_scheduler()
        _welcome(life, stack.ports, as_json)
        while True:
            time.sleep(1)
            for news in stack.tend():
                warn(news)


@app.command()
def dashboard(port: DashboardPort = None, as_json: Json = False) -> None:
    """Serve the dashboard alone, in the foreground. If `up` is serving it, only print its link."""
    from storage.stack import running_stack

    only_for_the_human("dashboard")
    life = open_life()
    if (stack := running_stack(life.home)) and port in (None, stack.dashboard_port):
        _show_link(life.home, stack.dashboard_port, as_json)
    else:
        serve_dashboard(life.home, port or usual_port(life), as_json)


def usual_port(life: "Life") -> int:
    """Another home's dashboard, or a demo's, is no reason to go without."""
    from world.loopback import claim_port

    try:
        return claim_port(life.config.dashboard.port)
    except OSError:
        warn(f"Port {life.config.dashboard.port} is taken, so the dashboard gets another.")
        return claim_port(0)


def serve_dashboard(home: Home, port: int, as_json: bool = False) -> None:
    from world.dashboard import served_alone

    with _until_stopped(), served_alone(home, port) as part:
        _show_link(home, port, as_json)
        warn("Ctrl-C stops it.")
        while True:
            time.sleep(1)
            if news := part.tend():
                warn(news)


def _show_link(home: Home, port: int, as_json: bool) -> None:
    from world.dashboard import link

    print_json({"dashboard_url": link(home, port)}) if as_json else say(
        f"Dashboard  {link(home, port)}", "bold"
    )


@contextmanager
def _until_stopped() -> Iterator[None]:
    for number in _STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Respects nohup.
            signal.signal(number, _stop_once)
    with suppress(KeyboardInterrupt):
        yield
    warn("Stopped.")


def _stop_once(*_: object) -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _welcome(life: "Life", stack: "Stack", as_json: bool) -> None:
    from mind.reports.day import mood_view, plan_view
    from world import power, prefect_server
    from world.dashboard import link
    from world.hosts import host_named

    mood, schedule = mood_view(life), plan_view(life)
    # A service's output goes to a log, which is no place for the token.
    is_service = os.environ.get("INTRUSIVE_SERVICE") == "1"
    addresses = {
        "dashboard_url": stack.dashboard_url if is_service else link(life.home, stack.dashboard_port),
        "prefect_url": stack.prefect_url,
    }
    if life.config.schedule.keep_awake and not power.keep_awake_command():
        warn("schedule.keep_awake needs caffeinate or systemd-inhibit, and neither is installed.")
    if as_json:
        print_json({"mood": mood, "schedule": schedule, **addresses, "home": life.home.root})
        return
    say()
    show_mood(mood)
    say()
    show_schedule(schedule)
    say(f"\nDashboard  {addresses['dashboard_url']}", "bold")
    say(
        f"Prefect    {stack.prefect_url}  (the login is in {life.home.path('secrets', prefect_server.LOGIN_FILE)})"
    )
    say(f"Home       {life.home.root}")
    if not any(host_named(agent.host).starts_agent for agent in life.config.agents()):
        say("No agent is started yet. To connect one, run `intrusive wizard`.", "yellow")
    say(f"{life.config.agent.name} is up. Ctrl-C or `intrusive down` stops it.", "bold")


@app.command()
def down(as_json: Json = False) -> None:
    """Stop a running `up` with everything that it started, and the hook's resident guard."""
    from mind.runtime.stack import stop_stack

    only_for_the_human("down")
    with progress("Stopping"):
        was_running = stop_stack(Home.locate())
    respond(as_json, {"stopped": was_running}, "Stopped." if was_running else "It was not running.")


@app.command()
def pause(as_json: Json = False) -> None:
    """Start no more sessions, and end the one that is running. Its work is kept for review."""
    from mind.limits.pausing import pause_and_wait

    with progress("Pausing"):
        pause_and_wait(Home.locate())
    respond(as_json, {"paused": True}, "Paused. No session starts until you run `intrusive resume`.")


@app.command()
def resume(as_json: Json = False) -> None:
    """Let sessions start again."""
    from mind.limits import pausing

    only_for_the_human("resume")
    pausing.resume(life := open_life())
    respond(as_json, {"paused": False}, pausing.resumed(life))


@app.command()
def status(as_json: Json = False) -> None:
    """Is it working, and what comes next?"""
    show_health(as_json)


@app.command()
def doctor(as_json: Json = False) -> None:
    """`status`, after a fresh trial of each hook, in this folder too. Exits with 1 on a red light."""
    raise typer.Exit(1 if show_health(as_json, try_hooks_in=Path.cwd()).light == "red" else 0)


def show_health(as_json: bool, try_hooks_in: Path | None = None) -> "Status":
    """Settings that cannot be read are a red light, and to a script also an error, as for every command."""
    from mind.runtime.examining import examine

    view, life, bad_file = examine(locate_home(), alert=True, try_hooks_in=try_hooks_in)
    print_json(view) if as_json else _show_status(life, view)
    if bad_file:
        raise typer.Exit(1) if sys.stdout.isatty() and not as_json else bad_file
    return view


def _show_status(life: "Life | None", view: "Status") -> None:
    who = life.config.agent.name if life else "Intrusive Thoughts"
    feeling = f", feeling {life.catalog.mood(view.mood).label}" if life and view.mood else ""
    say(f"● {view.light}  {who}{feeling}", f"bold {COLOURS[view.light]}")
    width = shutil.get_terminal_size((160, 0)).columns - 1
    for check in view.checks:
        style = "" if check.light == "green" else COLOURS[check.light]
        heading = f"{check.light:8}{check.part:15} "
        for line in filter(str.strip, check.detail.splitlines()):
            say_wrapped(line, width, heading, style)
            heading = " " * len(heading)
    if fixes := [check for check in view.checks if check.fix]:
        say("To fix", "bold")
        for check in fixes:
            say_wrapped(check.fix, width, f"  {check.part}: ")
    for incident in view.incidents:
        say(f"Incident {incident.id} ({incident.part}) has been open since {incident.opened_at:%a %H:%M}.")
    if upcoming := view.next:
        say(f"Next: a {SLOT_NAMES[upcoming.slot]} on {upcoming.at:%a at %H:%M}")
    if view.running:
        say(f"Dashboard: {view.dashboard_url} (`intrusive dashboard` prints the link with its token)")
        say(f"Prefect: {view.prefect_url}")
    say(f"Home: {view.home}")
