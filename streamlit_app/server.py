"""Serves the dashboard on loopback: `python -m streamlit_app.server PORT`."""

import os
import sys
import threading
import time
from pathlib import Path

from streamlit import net_util, runtime
from streamlit.web import bootstrap

from streamlit_app import palette
from world.loopback import LOOPBACK

IDLE_MINUTES = 3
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


def _start_afresh_when_unwatched() -> None:
    """Drawing a page loads 200 MB of libraries, which only a new process gives back."""
    unwatched = 0
    while unwatched < IDLE_MINUTES:
        time.sleep(60)
        is_watched = runtime.get_instance().state == runtime.RuntimeState.ONE_OR_MORE_SESSIONS_CONNECTED
        unwatched = 0 if is_watched or "mind.overview" not in sys.modules else unwatched + 1
    os.execv(sys.executable, sys.orig_argv)


def serve(port: int) -> None:
    # To judge a foreign origin, Streamlit asks an outside service for this machine's address. No setting stops that.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
    threading.Thread(target=_start_afresh_when_unwatched, daemon=True).start()
    settings = SETTINGS | {"server.port": port}
    bootstrap.load_config_options(settings)
    bootstrap.run(str(Path(__file__).with_name("app.py")), False, [], settings)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
