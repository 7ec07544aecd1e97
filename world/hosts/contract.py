"""What every host module is given, and what it gives back."""

import math
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from typing import Protocol

from safety.hosts.inspection import shim_refuses
from safety.hosts.settings import shim_argv
from storage.errors import IntrusiveError
from storage.home import Home
from storage.settings.config import AgentSettings

APPROVED_CALL = "approved call"
NO_GUARD = "The guard could not be put in place, so the agent was not started"


class HostError(IntrusiveError):
    """The host cannot be started as configured."""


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
class Report:
    """What the host says of its run. None is unknown, which is not the same as zero."""

    message: str = ""
    error: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    used_tools: bool = False


class Host(Protocol):
    def launch(self, assignment: Assignment) -> Launch: ...

    def read_report(self, stdout: str) -> Report: ...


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
