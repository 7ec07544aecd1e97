"""A whole stack in a scratch home, for the drills: its processes, its clock, and a browser on its dashboard."""

import json
import os
import shutil
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

import psutil
from playwright.sync_api import Error, sync_playwright

from mind.life import Life
from storage.home import Home
from world import dashboard
from world.loopback import claim_port
from world.processes import python_module

_INSIDE = "INTRUSIVE_DRILL_NAMESPACE"
PAGES = ["", "review", "leads", "activity", "amygdala", "memory", "growth", "health"]


def enter_namespaces(*flags: str) -> None:
    """Starts this program again in new namespaces, where it may mount, or has a network of its own."""
    if _INSIDE not in os.environ:
        os.execvpe(
            "unshare", ["unshare", "--map-root-user", *flags, *sys.orig_argv], os.environ | {_INSIDE: "1"}
        )


def wait_until(condition: Callable[[], object], what: str, seconds: float = 400) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"Gave up waiting for {what}.")
        time.sleep(0.5)


class Rig:
    def __init__(self, folder: Path, home: Path, *, with_clock: bool = False) -> None:
        """`with_clock` lets `set_clock` move the time for every process at once."""
        self.folder, self.home, self._offset = folder, Home(home), timedelta()
        # A program that each command is run under.
        self.wrapper: Sequence[str] = ()
        self.ports = claim_port(0), claim_port(0)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "INTRUSIVE_HOME": str(home),
            "INTRUSIVE_RESIDENT": "0",
        }
        if with_clock:
            library, source = str(folder / "clock.so"), Path(__file__).with_name("clock.c")
            subprocess.run(["cc", "-shared", "-fPIC", "-O2", "-o", library, source, "-ldl"], check=True)
            (folder / "clock").write_bytes(bytes(8))
            self.env |= {"LD_PRELOAD": library, "DRILL_CLOCK": str(folder / "clock")}

    def now(self) -> datetime:
        return datetime.now(UTC) + self._offset

    def set_clock(self, moment: datetime) -> None:
        self._offset = timedelta(seconds=round((moment - datetime.now(UTC)).total_seconds()))
        with (self.folder / "clock").open("r+b") as clock:
            clock.write(struct.pack("q", int(self._offset.total_seconds())))

    def life(self) -> Life:
        return Life(self.home, self.now)

    def sql(self, query: str, *values: object) -> list[tuple]:
        with self.life().database.lease() as db:
            return db.execute(query, values).fetchall()

    def intrusive(self, *arguments: str) -> subprocess.CompletedProcess:
        return subprocess.run(
            [*self.wrapper, *python_module("cli", *arguments)], env=self.env, capture_output=True, text=True
        )

    def status(self) -> dict:
        return json.loads(self.intrusive("status", "--json").stdout)

    def start(self) -> None:
        argv = python_module("cli", "up", "--port", str(self.ports[0]), "--prefect-port", str(self.ports[1]))
        with (self.folder / "up.log").open("w") as log:
            self.up = subprocess.Popen([*self.wrapper, *argv], env=self.env, stdout=log, stderr=log)
        wait_until(lambda: "is up." in self.output() or self.up.poll() is not None, "`up`")
        if self.up.poll() is not None:
            raise SystemExit(f"`up` did not start:\n{self.output()}")

    def output(self) -> str:
        return (self.folder / "up.log").read_text()

    def stop(self) -> None:
        self.intrusive("down")
        self.up.wait(90)

    def processes(self) -> list[psutil.Process]:
        return [
            process
            for process in psutil.process_iter(["environ", "cmdline"])
            if (process.info["environ"] or {}).get("INTRUSIVE_HOME") == self.home.root
            and process.info["cmdline"]
        ]

    @contextmanager
    def open_dashboard(self, seconds_a_page: float) -> Iterator[list[str]]:
        """Goes from page to page in Chromium. Yields the list of those that have been drawn."""
        drawn: list[str] = []
        done, (address, token) = threading.Event(), dashboard.link(self.home, self.ports[0]).split("?")

        def browse() -> None:
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                for name in cycle(PAGES):
                    with suppress(Error):  # The dashboard may be down just now.
                        page.goto(f"{address}{name}?{token}")
                        page.wait_for_selector("h1.title")
                        page.wait_for_selector('[data-test-script-state="notRunning"]')
                        drawn.append(name)
                    if done.wait(seconds_a_page):
                        return

        (browser := threading.Thread(target=browse, daemon=True)).start()
        try:
            yield drawn
        finally:
            done.set()
            browser.join()
