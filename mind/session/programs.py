"""The programs that a session starts: the agent, and the project's own shell lines."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from mind.session.metering import Metering
from storage.errors import IntrusiveError
from storage.home import HOME_VARIABLE, SESSION_VARIABLE, Home
from storage.pause import read_pause
from storage.tables.sessions import Session
from world.hosts import host_named
from world.hosts.contract import Assignment, Launch, Report
from world.hosts.host_process import require_our_sandbox, startable
from world.processes import Finished, Follower, run_to_end, tree_tag


class Programs(Protocol):
    """A simulation has scripted ones, and changes nothing else in a session."""

    def launch(self, assignment: Assignment) -> Launch:
        """Raises if the agent cannot be started, or cannot be guarded. Nothing is spent yet."""

    def run_agent(
        self, session: Session, assignment: Assignment, launch: Launch, should_end: Callable[[Report], bool]
    ) -> tuple[Finished, Report]:
        """`should_end` is shown the run's use so far, if its host has a meter."""

    def run_line(
        self, session: Session, argv: Sequence[str], folder: str, env: Mapping[str, str], seconds: float
    ) -> Finished: ...


def session_tag(home: Home, session: int) -> str:
    return tree_tag(home, f"session-{session}")


class RealPrograms:
    def __init__(self, home: Home) -> None:
        self._home = home

    def launch(self, assignment: Assignment) -> Launch:
        driver = host_named(assignment.agent.host).driver
        if driver is None:
            raise IntrusiveError(f"the {assignment.agent.host} host starts no agent")
        self._read_report = driver.report
        self._start_meter = driver.start_meter
        launch = driver.launch(assignment)
        if launch.confined_to:
            require_our_sandbox(assignment)
        return launch

    def run_agent(
        self, session: Session, assignment: Assignment, launch: Launch, should_end: Callable[[Report], bool]
    ) -> tuple[Finished, Report]:
        agent, folder = assignment.agent, assignment.folder
        metering = Metering(self._start_meter(assignment), should_end) if self._start_meter else None
        follower = metering.follow if metering else None
        with startable(assignment, launch) as (argv, env):
            finished = self.run_line(
                session, argv, folder, env, agent.timeout_seconds, launch.stdin, follower
            )
        report = self._read_report(assignment, finished.stdout, finished.stderr, finished.exit_code)
        return finished, metering.completed(report, finished) if metering else report

    def run_line(
        self,
        session: Session,
        argv: Sequence[str],
        folder: str,
        env: Mapping[str, str],
        seconds: float,
        stdin: str = "",
        follower: Follower | None = None,
    ) -> Finished:
        return run_to_end(
            argv,
            tag=session_tag(self._home, session.id),
            cwd=folder,
            env={**env, HOME_VARIABLE: self._home.root, SESSION_VARIABLE: str(session.id)},
            stdin=stdin,
            timeout_seconds=seconds,
            should_stop=lambda: bool(read_pause(self._home).reason),
            follower=follower,
        )
