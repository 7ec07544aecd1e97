"""`run`: one flow, now."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cli.common import Json, open_real_life
from cli.leads import show_leads
from cli.output import print_json, progress, respond, say, warn
from cli.render import show_adaptation, show_findings, show_mood, show_schedule, show_sessions
from cli.stack import show_health
from storage.errors import BadFileError, IntrusiveError

if TYPE_CHECKING:
    from prefect.client.schemas.objects import State

    from mind.life import Life
    from mind.reports.evolution import CycleView
    from mind.reports.history import SessionView

app = typer.Typer()


@app.command()
def run(
    flow: Annotated[
        Literal["morning", "pop-in", "night", "scout", "consolidate", "evolve", "health"],
        typer.Argument(case_sensitive=False),
    ],
    item: Annotated[
        int | None, typer.Option(metavar="ID", min=1, max=10**9, help="With night: work on that agenda item.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="With night: work through the agenda, until it or the budget ends.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Run one flow now, whether or not `up` is running. A session run this way ignores the hours."""
    if (item and everything) or ((item or everything) and flow != "night"):
        raise typer.BadParameter("`run night` takes either --item or --all, and no other flow takes them.")
    try:
        life = open_real_life("run")
    except BadFileError:
        if flow == "health":
            show_health(as_json)
        raise
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if flow == "morning":
        _run_ritual(life, as_json)
    elif flow == "scout":
        _run_scout(life, as_json)
    elif flow == "consolidate":
        _run_consolidation(life, as_json)
    elif flow == "evolve":
        _run_evolution(life, as_json)
    elif flow == "health":
        _run_health(life, as_json)
    elif item:
        _run_item(life, item, as_json)
    elif everything:
        _run_agenda(life, as_json)
    else:
        _run_session(life, flow, as_json)


def _run_ritual(life: "Life", as_json: bool) -> None:
    from mind.reports.day import mood_view, plan_view

    with _prefect(life, "morning"), progress("Holding the ritual"):
        from flows.morning import morning_ritual

        _result(morning_ritual(return_state=True))
    mood, schedule = mood_view(life), plan_view(life)
    if as_json:
        print_json({"mood": mood, "schedule": schedule})
    else:
        show_mood(mood)
        say()
        show_schedule(schedule)


def _run_scout(life: "Life", as_json: bool) -> None:
    with _prefect(life, "scout"), progress("Surveying"):
        from flows.scout import scout

        _result(scout(return_state=True))
    show_leads(life, None, everything=False, as_json=as_json)


def _run_consolidation(life: "Life", as_json: bool) -> None:
    with _prefect(life, "consolidation"), progress("Consolidating"):
        from flows.consolidation import consolidation

        counts = _result(consolidation(return_state=True))
    respond(as_json, counts, ", ".join(f"{name} {count}" for name, count in counts.items()).capitalize())


def _run_evolution(life: "Life", as_json: bool) -> None:
    with _prefect(life, "evolution"), progress("Learning from outcomes"):
        from flows.evolution import evolution

        view: CycleView = _result(evolution(return_state=True))
    if as_json:
        print_json(view)
    elif view.mode == "off":
        say("evolution.mode is off, so nothing was learned.")
    else:
        show_adaptation(view.adaptation) if view.adaptation else say("The evidence changes no weight.")
        show_findings(view.findings)


def _run_health(life: "Life", as_json: bool) -> None:
    with _prefect(life, "health"), progress("Checking"):
        from flows.health import health

        _result(health(return_state=True))
    show_health(as_json)


def _run_session(life: "Life", flow: str, as_json: bool) -> None:
    from mind.reports.history import session_of_run

    with _sessions(life, as_json):
        from flows.sessions import night_workshop, pop_in

        state = (pop_in if flow == "pop-in" else night_workshop)(return_state=True)
    session = session_of_run(life, str(state.state_details.flow_run_id))
    if session is None:
        raise _failure(state)
    if as_json:
        print_json(session)
        return
    _show_with_its_work(life, session)
    if session.status == "waiting":
        say(f"agent.host is manual, so the thought waits for `intrusive {session.slot}` to claim it.")


def _run_item(life: "Life", item: int, as_json: bool) -> None:
    from mind.reports.history import session_view
    from mind.runtime.upkeep import settle
    from mind.session.admission import why_none_would_start
    from mind.session.choosing import Asked

    settle(life)
    asked, session = Asked(item), None
    if not why_none_would_start(life, "night", asked):
        with _sessions(life, as_json):
            from flows.sessions import hold_asked

            session = hold_asked(life, asked)
    if session is None:
        raise IntrusiveError(f"No session was started: {why_none_would_start(life, 'night', asked)}.")
    view = session_view(life, session)
    print_json(view) if as_json else _show_with_its_work(life, view)


def _run_agenda(life: "Life", as_json: bool) -> None:
    from mind.reports.history import session_view
    from mind.runtime.upkeep import settle
    from mind.session.back_to_back import why_it_ends, work_through
    from mind.session.choosing import Asked

    settle(life)
    views, asked = [], Asked()
    if not why_it_ends(life, asked):
        with _sessions(life, as_json):
            from flows.sessions import hold_asked

            for session in work_through(life, asked, lambda: hold_asked(life, asked)):
                views.append(session_view(life, session))
                if not as_json:
                    _show_with_its_work(life, views[-1])
    if as_json:
        print_json(views)
    if ending := why_it_ends(life, asked):
        (warn if as_json else say)(f"No {'further ' if views else ''}session was started: {ending}.")


def _show_with_its_work(life: "Life", session: "SessionView") -> None:
    from mind.reports.goals import goal_line

    show_sessions([session])
    if session.work:
        with life.database.lease() as db:
            if line := goal_line(life, db, session.work):
                say(line)
        say(f"`intrusive review show {session.work}`", "dim")


@contextmanager
def _sessions(life: "Life", as_json: bool) -> Iterator[None]:
    """For holding sessions, with a line for each step as it starts."""
    with _prefect(life, "sessions"):
        from tasks.sessions import on_step

        began = time.monotonic()

        def announce(step: str) -> None:
            minutes, seconds = divmod(int(time.monotonic() - began), 60)
            warn(f"{minutes:3}:{seconds:02}  {step}")

        if not as_json:
            on_step.set(announce)
        yield


def _result(state: "State[Any]") -> Any:
    if not state.is_completed():
        raise _failure(state)
    return state.result()


def _failure(state: "State[Any]") -> IntrusiveError:
    return IntrusiveError(f"The flow did not finish. {state.message}")


@contextmanager
def _prefect(life: "Life", flows: str) -> Iterator[None]:
    """Points this process at the running server or a private one, and loads that module of flows.

    Import Prefect only inside it.
    """
    from storage.stack import running_stack
    from world import prefect_server

    def load_prefect(port: int) -> None:
        environment = prefect_server.environment(life.home, port)
        os.environ.clear()
        os.environ.update(environment, PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="CRITICAL")
        # Prefect reads .env and pyproject.toml from the working folder.
        cleanup.enter_context(chdir(life.home.folder("run")))
        # These take seconds, which a private server needs too.
        for module in (f"flows.{flows}", "prefect.flow_engine", "prefect.task_engine"):
            import_module(module)

    with ExitStack() as cleanup:
        stack = running_stack(life.home)
        if stack and prefect_server.is_ready(stack.prefect_port):
            load_prefect(stack.prefect_port)
        else:
            with progress("Starting a private Prefect server, since `up` is not running"):
                cleanup.enter_context(
                    prefect_server.server_for_one_run(life.home, life.config.prefect, load_prefect)
                )
        cleanup.callback(_flush_prefect)
        yield


def _flush_prefect() -> None:
    """Logs and task states are sent in the background, and must arrive before a private server stops."""
    from tasks.runs import flush_reports

    flush_reports()
