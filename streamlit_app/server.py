"""Serves the dashboard on loopback: `python -m streamlit_app.server PORT`."""

import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
from starlette.routing import Route
from streamlit import App, net_util, runtime
from streamlit.web import bootstrap
from streamlit.web.server.starlette.starlette_server import UvicornRunner

from storage.home import Home
from streamlit_app import access, following, jobs, palette
from world.loopback import LOOPBACK

LOOK_EVERY_SECONDS, IDLE_LOOKS = 60, 3
SETTINGS = {
    "global.developmentMode": False,
    "server.address": LOOPBACK,
    "server.allowedHosts": [LOOPBACK, "localhost"],
    "server.baseUrlPath": "",
    "server.enableAgentApi": False,
    "server.enableCORS": True,
    "server.enableXsrfProtection": True,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.showEmailPrompt": False,
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "minimal",
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "logger.hideWelcomeMessage": True,
    "runner.magicEnabled": False,
    # A second click must not cut short an action that is under way.
    "runner.fastReruns": False,
    "theme.base": "dark",
    "theme.font": "sans-serif",
    "theme.primaryColor": palette.ACCENT,
    "theme.backgroundColor": palette.BACKGROUND,
    "theme.secondaryBackgroundColor": palette.SURFACE,
    "theme.textColor": palette.TEXT,
    "theme.borderColor": palette.BORDER,
    "theme.baseRadius": "0.7rem",
}


def _is_needed() -> bool:
    state = runtime.get_instance().state if runtime.exists() else None
    return state == runtime.RuntimeState.ONE_OR_MORE_SESSIONS_CONNECTED or jobs.any_running()


def _start_afresh_when_unwatched() -> None:
    """Drawing a page loads 200 MB of libraries, which only a new process gives back."""
    unwatched = 0
    while unwatched < IDLE_LOOKS:
        time.sleep(LOOK_EVERY_SECONDS)
        unwatched = 0 if _is_needed() or "mind.reports.pages" not in sys.modules else unwatched + 1
    # Streamlit makes its socket inheritable, so the new process would find the port taken.
    for connection in psutil.Process().net_connections():
        with suppress(OSError):
            os.set_inheritable(connection.fd, False)
    os.execv(sys.executable, sys.orig_argv)


def serve(port: int) -> None:
    # To judge a foreign origin, Streamlit asks an outside service for this machine's address. No setting stops that.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
    threading.Thread(target=_start_afresh_when_unwatched, daemon=True).start()
    bootstrap.load_config_options(SETTINGS | {"server.port": port})
    app = App(Path(__file__).with_name("app.py"), routes=[Route(following.STAMP_PATH, following.serve_stamp)])
    UvicornRunner(access.guarded(app, Home.locate())).run()


if __name__ == "__main__":
    serve(int(sys.argv[1]))
