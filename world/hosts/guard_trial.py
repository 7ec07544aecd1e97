"""No agent starts until the guard has been seen to work."""

from safety.installing.inspection import obstacle_in_project, shim_refuses
from safety.installing.lasting_paths import shim_argv
from storage.home import Home
from world.hosts.contract import NO_GUARD, HostError


def require_working_shim(host: str, home: Home) -> None:
    if not shim_refuses(host, shim_argv(host, home)):
        raise HostError(f"{NO_GUARD}: the shim did not block a test call.")


def require_hooks_on(host: str, folder: str) -> None:
    """For a host on which a project's own settings have the last word."""
    if obstacle := obstacle_in_project(host, folder):
        raise HostError(f"{NO_GUARD}: {obstacle.problem}.")
