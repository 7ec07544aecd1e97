"""The dashboard as a process, and the link that opens it. Nothing here imports Streamlit."""

import hmac
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from storage.home import HOME_VARIABLE, Home
from storage.secrets.own import own_secret
from world.loopback import address, require_port, wait_for
from world.processes import python_module
from world.supervisor import Part

READY_PATH = "/_stcore/health"
# Its frames are small, and each pool of threads or memory would cost tens of megabytes.
_FRUGAL = {
    "POLARS_MAX_THREADS": "2",
    "OPENBLAS_NUM_THREADS": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_ARENA_MAX": "2",
}


def token(home: Home) -> str:
    return own_secret(home, "dashboard-token")


def is_token(home: Home, given: str) -> bool:
    return hmac.compare_digest(given.encode(), token(home).encode())


def link(home: Home, port: int) -> str:
    return f"{address(port)}/?token={token(home)}"


def usual_environment() -> dict[str, str]:
    """For what the dashboard starts, which should not inherit its thrift."""
    return {key: value for key, value in os.environ.items() if _FRUGAL.get(key) != value}


def dashboard_part(home: Home, port: int, name: str = "dashboard") -> Part:
    # The user's own Streamlit settings could open it to the network.
    env = {key: value for key, value in os.environ.items() if not key.startswith("STREAMLIT_")}
    return Part(
        home,
        name,
        python_module("streamlit_app.server", str(port)),
        env | _FRUGAL | {HOME_VARIABLE: home.root},
    )


@contextmanager
def libraries_compiled_meanwhile() -> Iterator[None]:
    """After a new install, Python compiles them as they are first imported, which would hold up the first page."""
    argv = [sys.executable, "-I", "-c", "import streamlit.web.bootstrap, altair, pyarrow, pandas"]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as importer:
        try:
            yield
        finally:
            importer.terminate()


def require_its_port(port: int) -> None:
    require_port(port, "the dashboard", "--port")


@contextmanager
def served_alone(home: Home, port: int) -> Iterator[Part]:
    """Yields once it answers."""
    require_its_port(port)
    part = dashboard_part(home, port, name=f"dashboard-{port}")
    try:
        part.start()
        wait_for(part, address(port) + READY_PATH)
        yield part
    finally:
        part.stop()
