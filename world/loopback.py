"""Servers on loopback: their ports, and waiting for them."""

import socket
import time

import httpx

from storage.errors import IntrusiveError
from world.supervisor import Part

LOOPBACK = "127.0.0.1"
START_LIMIT_SECONDS = 240


def address(port: int) -> str:
    return f"http://{LOOPBACK}:{port}"


def claim_port(port: int) -> int:
    """The port if it is free, or any free one for 0."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind((LOOPBACK, port))
        return int(probe.getsockname()[1])


def require_port(port: int, user: str, option: str) -> None:
    try:
        claim_port(port)
    except OSError as error:
        raise IntrusiveError(
            f"Port {port} cannot be used for {user} ({error.strerror}). Choose another with {option}."
        ) from None


def answers(url: str) -> bool:
    try:
        # Plain HTTP, so loading certificates would be a waste.
        return httpx.get(url, timeout=5, trust_env=False, verify=False).is_success
    except httpx.HTTPError:
        return False


def wait_for(server: Part, url: str) -> None:
    deadline = time.monotonic() + START_LIMIT_SECONDS
    while not answers(url):
        if not server.is_running() or time.monotonic() > deadline:
            raise IntrusiveError(f"The {server.name} server did not start. See {server.log_path}")
        time.sleep(0.3)
