"""What every host module is given, and what it gives back."""

import math
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from safety.hosts.inspection import shim_refuses
from safety.hosts.settings import shim_argv
from storage.errors import IntrusiveError
from storage.home import Home
from storage.settings.config import AgentSettings

Role = Literal["build", "repair", "opinion"]
APPROVED_CALL = "approved call"
NO_GUARD = "The guard could not be put in place, so the agent was not started"


class HostError(IntrusiveError):
    """The host cannot be started as configured."""


@dataclass(frozen=True)
class Report:
    """What the host says of one run. None is unknown, which is not the same as zero."""

    message: str = ""
    error: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    used_tools: bool = False
    # The host's name for the conversation, if a later run can go on with it.
    conversation: str = ""


@dataclass(frozen=True)
class Assignment:
    prompt: str
    folder: str
    agent: AgentSettings
    home: Home
    session: int
    cap_usd: float
    # The permissions that are in force: earned, or approved for this session.
    granted: frozenset[str] = frozenset()
    git_folder: str | None = None
    role: Role = "build"
    effort: str = "standard"
    # The earlier runs of the conversation that this one goes on with, oldest first.
    resumes: tuple[Report, ...] = ()

    @property
    def is_read_only(self) -> bool:
        return self.role == "opinion"

    @property
    def needs_network(self) -> bool:
        """For the agent's shell. Reading the web goes through the host's own tools."""
        return bool(self.granted & {"install_software", "post_online", "push_code", APPROVED_CALL})

    @property
    def extra_folders(self) -> list[str]:
        """A sandboxed agent cannot commit, and need not, unless it is to push."""
        return [self.git_folder] if self.git_folder and "push_code" in self.granted else []

    def program(self) -> str:
        wanted = os.path.expanduser(self.agent.program)
        if not (found := shutil.which(wanted)):
            raise HostError(f"{wanted} was not found. Install it, or set agent.executable.")
        return os.path.abspath(found)

    def require_working_shim(self, host: str) -> None:
        if not shim_refuses(shim_argv(host, self.home)):
            raise HostError(f"{NO_GUARD}: the shim did not block a test call.")


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    stdin: str = ""
    env: dict[str, str] = field(default_factory=dict)
    # Empty files that the host itself makes in the folder, and that would pass for the agent's work.
    litter: tuple[str, ...] = ()


@dataclass(frozen=True)
class Driver:
    """How a host's program is started, and how its output is read."""

    launch: Callable[[Assignment], Launch]
    read_report: Callable[[Assignment, str], Report]


@dataclass(frozen=True)
class Host:
    name: str
    # With none, nothing is started: a thought waits until an agent claims it.
    driver: Driver | None
    # It stops by itself at a cost limit, so it can be given whatever is left of the budget.
    takes_cost_limit: bool = False
    # We put the guard into its runs, so a tool call that the guard did not see is a fault.
    is_always_guarded: bool = True

    @property
    def starts_agent(self) -> bool:
        return self.driver is not None


def amount(value: object) -> float | None:
    """A figure that a host reported, if it is a believable one."""
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e15:
        return float(value)
    return None


def token_count(*values: object) -> int | None:
    known = [figure for value in values if (figure := amount(value)) is not None]
    return math.ceil(sum(known)) if known else None


def can_sandbox(*linux_helpers: str) -> bool:
    """macOS has Seatbelt. On Linux the hosts use bubblewrap, which many containers do not allow."""
    if sys.platform == "darwin":
        return True
    if not all(map(shutil.which, ("bwrap", *linux_helpers))):
        return False
    trial = ["bwrap", "--ro-bind", "/", "/", "--unshare-all", "--proc", "/proc", "true"]
    return subprocess.run(trial, capture_output=True).returncode == 0
