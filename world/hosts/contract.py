"""What every host module is given, and what it gives back. The quick commands load it, so it stays light."""

import math
import os
import re
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from storage.errors import IntrusiveError
from storage.home import Home
from storage.settings.agent import AgentSettings
from storage.tables.steps import Role

Figure = TypeVar("Figure", int, float)
APPROVED_CALL = "approved call"
NO_GUARD = "The guard could not be put in place, so the agent was not started"


class HostError(IntrusiveError):
    """The host cannot be started as configured."""


@dataclass(frozen=True)
class SandboxFault:
    """Why the sandbox that a host needs cannot start here."""

    cause: str
    fix: str


@dataclass(frozen=True)
class Refusal:
    """The provider would not serve the run. It is read from the host's own fields, never from what a tool printed."""

    kind: Literal["usage-limit", "rate-limit", "overloaded", "no-credits", "login"]
    # In seconds since 1970, where the host says when to try again.
    resets_at: float | None = None


@dataclass(frozen=True)
class Window:
    """How much of one of a subscription's allowances is used, by anyone on that account."""

    name: Literal["five-hour", "weekly"]
    # From 0 to 1.
    used: float
    resets_at: float | None = None


@dataclass(frozen=True)
class Report:
    """What the host says of one run. None is unknown, which is not the same as zero."""

    message: str = ""
    error: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    used_tools: bool = False
    # It stopped by itself at the cost limit that it was given.
    reached_cap: bool = False
    # The host's name for the conversation, if a later run can go on with it.
    conversation: str = ""
    refusal: Refusal | None = None
    # Every reading that the host gave during the run, oldest first.
    quota: tuple[Window, ...] = ()
    # The host said that the run is billed by the token: it used a key, or went past a subscription's allowance.
    is_billed: bool = False
    # What could not be read, such as a malformed cost line.
    warnings: tuple[str, ...] = ()


# Is given, every second or so, the whole lines that the host has printed since. Returns the run's use so far.
Meter = Callable[[str], Report]


@dataclass(frozen=True)
class Assignment:
    prompt: str
    folder: str
    agent: AgentSettings
    home: Home
    session: int
    # Infinite on a subscription.
    cap_usd: float
    # The permissions that are in force: earned, or approved for this session.
    granted: frozenset[str] = frozenset()
    git_folder: str | None = None
    role: Role = "build"
    effort: str = "standard"
    # The earlier runs of the conversation that this one goes on with, oldest first.
    resumes: tuple[Report, ...] = ()
    project: str | None = None
    # The top of the workspace, where `folder` lies below it.
    root: str = ""
    # A folder for its probes.
    scratch: str = ""

    @property
    def top_folder(self) -> str:
        return self.root or self.folder

    @property
    def conversation(self) -> str:
        """The one to go on with. Empty for a fresh one."""
        return next((report.conversation for report in reversed(self.resumes) if report.conversation), "")

    @property
    def effort_level(self) -> str:
        """As the hosts name it. Empty leaves the host's own default alone."""
        return {"light": "low", "heavy": "high"}.get(self.effort, "")

    @property
    def needs_network(self) -> bool:
        """For the agent's shell. Reading the web goes through the host's own tools."""
        return bool(self.granted & {"install_software", "post_online", "push_code", "deploy", APPROVED_CALL})

    @property
    def extra_folders(self) -> list[str]:
        """A sandboxed agent cannot commit, and need not, unless it is to push."""
        return [self.git_folder] if self.git_folder and "push_code" in self.granted else []

    def program(self) -> str:
        wanted = os.path.expanduser(self.agent.program)
        if not (found := shutil.which(wanted)):
            raise HostError(f"{wanted} was not found. Install it, or set agent.executable.")
        return os.path.abspath(found)


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    stdin: str = ""
    env: dict[str, str] = field(default_factory=dict)
    # For a host that runs in our sandbox while agent.sandbox is on: the files and folders of its own that it writes.
    confined_to: tuple[str, ...] = ()


@dataclass(frozen=True)
class Driver:
    """How a host's program is started, and how its output is read."""

    launch: Callable[[Assignment], Launch]
    read_report: Callable[[Assignment, str], Report]
    # None for a host that shows its use only when it ends.
    start_meter: Callable[[Assignment], Meter] | None = None
    # For a host that tells of errors outside stdout. Amends the report, given stderr and the exit code.
    read_errors: Callable[[Report, str, int], Report] | None = None

    def report(self, assignment: Assignment, stdout: str, stderr: str = "", exit_code: int = 0) -> Report:
        """All that is known of a run that has ended, however it ended."""
        report = self.read_report(assignment, stdout)
        if self.read_errors:
            report = self.read_errors(report, stderr, exit_code)
        if self.start_meter and report.error and not (report.input_tokens or report.output_tokens):
            shown = self.start_meter(assignment)(stdout)
            report = replace(
                report,
                input_tokens=shown.input_tokens,
                output_tokens=shown.output_tokens,
                cost_usd=report.cost_usd or shown.cost_usd,
            )
        has_worked = report.used_tools or report.input_tokens or report.output_tokens or report.cost_usd
        if report.refusal and not has_worked:
            return replace(report, input_tokens=0, output_tokens=0, cost_usd=0.0)
        return report


@dataclass(frozen=True)
class Facts:
    """What the manual says of a host, in Markdown."""

    tools: str = ""
    sandbox: str = "None"
    reports: str = "Tokens"
    logins: str = ""


@dataclass(frozen=True)
class Host:
    name: str
    title: str
    # With none, nothing is started: a thought waits until an agent claims it.
    driver: Driver | None
    # What the wizard says of it, where its title and whether it was found are not enough.
    blurb: str = ""
    # It is started from agent.command, and not by its name or agent.executable.
    runs_users_command: bool = False
    # Tells, without starting it, why its sandbox cannot work here. None for a host that agent.sandbox does not change.
    sandbox_fault: Callable[[], SandboxFault | None] | None = None
    takes_effort: bool = False
    # It stops by itself at a cost limit, so it can be given whatever is left of the budget.
    takes_cost_limit: bool = False
    # We put the guard into its runs, so a tool call that the guard did not see is a fault.
    is_always_guarded: bool = True
    # What the user does when its login has expired.
    sign_in: str = ""
    reports_quota: bool = False
    # Tells, without starting it, whether it would find a key or a provider that bills by the token.
    has_key: Callable[[], bool] = lambda: False
    # Whether its sandbox keeps the shell off the network while no permission needs it.
    closes_network: bool = False
    # For the tables in docs/hosts.md.
    facts: Facts = Facts()

    @property
    def starts_agent(self) -> bool:
        return self.driver is not None

    @property
    def has_sandbox(self) -> bool:
        return self.sandbox_fault is not None

    @property
    def has_meter(self) -> bool:
        return bool(self.driver and self.driver.start_meter)


def is_any_set(*variables: str) -> bool:
    return any(os.environ.get(name, "").lower() not in ("", "0", "false") for name in variables)


def amount(value: object) -> float | None:
    """A figure that a host reported, if it is a believable one."""
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e15:
        return float(value)
    return None


def beyond(total: Figure | None, earlier: Iterable[Figure | None]) -> Figure | None:
    """This run's share of a figure that covers the whole conversation. One that is too small cannot be such."""
    spent = sum(figure or 0 for figure in earlier)
    return total if total is None or total < spent else total - spent


def conversation_name(value: object) -> str:
    """It goes back on a command line, where it must not pass for an option."""
    return value if isinstance(value, str) and re.fullmatch(r"\w[\w.:-]{0,199}", value, re.ASCII) else ""


def token_count(*values: object) -> int | None:
    known = [figure for value in values if (figure := amount(value)) is not None]
    return math.ceil(sum(known)) if known else None
