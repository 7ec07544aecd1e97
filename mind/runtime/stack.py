"""The running stack: which parts it has, and how it starts and stops."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime

from filelock import Timeout

from mind.day import ritual
from mind.life import Life
from mind.runtime import upkeep
from safety import autostart
from storage.errors import DatabaseError, IntrusiveError
from storage.home import Home
from storage.locks import is_held, lock
from storage.stack import Stack, announce, last_beat, running_stack, withdraw
from world import dashboard, power, prefect_server
from world.loopback import require_port, wait_for
from world.processes import end_tree, python_module, tree_tag
from world.supervisor import Part

PART_NAMES = ("scheduler", "keep-awake", "dashboard", "prefect", "guard")
READY_LIMIT_SECONDS = 180
STOP_LIMIT_SECONDS = 60


class RunningStack:
    def __init__(self, life: Life, ports: Stack) -> None:
        self.life, self.ports, prefect_port = life, ports, ports.prefect_port
        self._problem: str | None = None
        self._settings_changed_at: float | None = None
        home = life.home
        self._server = prefect_server.server_part(home, prefect_port, life.config.prefect)
        env = prefect_server.environment(home, prefect_port)
        self._scheduler = Part(home, "scheduler", python_module("flows.serve"), env)
        resident = python_module("safety.resident")
        self._guard = Part(home, "guard", resident, os.environ, wanted=self._should_serve_guard)
        self._dashboard = dashboard.dashboard_part(home, ports.dashboard_port)
        self.parts = [self._guard, self._server, self._dashboard, self._scheduler]
        if command := power.keep_awake_command():
            self.parts.append(Part(home, "keep-awake", command, os.environ, wanted=self._should_keep_awake))

    def _should_keep_awake(self) -> bool:
        return self.life.config.schedule.keep_awake and power.battery_in_use() is None

    def _should_serve_guard(self) -> bool:
        """Not while a separate `guard serve` is doing it. One that the hook started makes way."""
        home = self.life.home
        return self._guard.is_running() or autostart.is_self_started(home) or not is_held(home, "guard")

    def start_server(self) -> None:
        self._guard.tend()
        self._dashboard.start()
        prefect_server.start_and_wait(self._server, self.ports.prefect_port)
        wait_for(self._dashboard, self.ports.dashboard_url + dashboard.READY_PATH)

    def start_scheduler(self) -> None:
        """Returns once the deployments are served and today's ritual has been held."""
        started, deadline = datetime.now(UTC), time.monotonic() + READY_LIMIT_SECONDS
        self._scheduler.start()
        while not ((beat := last_beat(self.life.home)) and beat.at > started) or ritual.is_due(self.life):
            self.tend()
            if time.monotonic() > deadline:
                raise IntrusiveError(f"The scheduler did not hold the ritual. See {self._scheduler.log_path}")
            time.sleep(0.5)

    def tend(self) -> list[str]:
        return [news for news in (self._reread_settings(), *(part.tend() for part in self.parts)) if news]

    def settle(self) -> None:
        """Settles the records with the latest settings. Those read at the start would undo a change to the plan."""
        with suppress(DatabaseError):  # The scheduler has reported it, and it is no reason to fail to stop.
            upkeep.settle(self.life)

    def _reread_settings(self) -> str | None:
        """A broken file leaves the last good settings in force here, and is reported once."""
        changed_at = (
            os.path.getmtime(self.life.home.config) if os.path.exists(self.life.home.config) else None
        )
        if changed_at == self._settings_changed_at:
            return None
        self._settings_changed_at, reported, self._problem = changed_at, self._problem, None
        try:
            self.life = Life(self.life.home)
        except IntrusiveError as error:
            self._problem = f"No session can run until this is mended: {error}"
        return self._problem if self._problem != reported else None


@contextmanager
def own_stack(life: Life, prefect_port: int, dashboard_port: int) -> Iterator[RunningStack]:
    """Makes this process the home's one `up`, and stops every part on the way out."""
    home = life.home
    with ExitStack() as cleanup:
        try:
            cleanup.enter_context(lock(home, "up", wait_seconds=1))
        except Timeout:
            raise IntrusiveError(
                f"`up` is already running for {home.root}. Stop it with `intrusive down`."
            ) from None
        _end_leftovers(home)
        if prefect_port == dashboard_port:
            raise IntrusiveError(f"Prefect and the dashboard cannot both have port {prefect_port}.")
        require_port(prefect_port, "Prefect", "--prefect-port, or set prefect.port")
        dashboard.require_its_port(dashboard_port)
        announce(home, ports := Stack(os.getpid(), prefect_port, dashboard_port))
        cleanup.callback(withdraw, home)
        stack = RunningStack(life, ports)
        cleanup.callback(stack.settle)
        for part in stack.parts:
            cleanup.callback(part.stop)
        yield stack


def stop_stack(home: Home) -> bool:
    """Whether `up`, or a resident that the hook started, was running."""
    stack = running_stack(home)
    if stack:
        with suppress(ProcessLookupError):
            os.kill(stack.pid, signal.SIGTERM)
    try:
        with lock(home, "up", STOP_LIMIT_SECONDS):
            _end_leftovers(home)
    except Timeout:
        raise IntrusiveError(f"`up` did not stop within {STOP_LIMIT_SECONDS} s.") from None
    return autostart.dismiss(home) or stack is not None


def _end_leftovers(home: Home) -> None:
    withdraw(home)
    for name in PART_NAMES:
        end_tree(tree_tag(home, name))
