"""Runs the command line as a user does: in a process of its own."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

from world.loopback import claim_port

INTRUSIVE = [sys.executable, "-I", "-m", "cli"]


def intrusive(*arguments, check=True, env=None, **options):
    result = subprocess.run(
        [*INTRUSIVE, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        **options,
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert not check or result.returncode == 0, result.stderr
    return result


def intrusive_json(*arguments, **options):
    return json.loads(intrusive(*arguments, "--json", **options).stdout)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.3)
    return value


def processes_of(home):
    """Every live process that was started for this home, other than the test itself."""
    return [
        process
        for process in psutil.process_iter(["environ", "cmdline"])
        if (process.info["environ"] or {}).get("INTRUSIVE_HOME") == home.root and process.pid != os.getpid()
    ]


class Up:
    def __init__(self, home, process, port, output):
        self.home, self.process, self.port, self.output = home, process, port, output

    def api(self, path, body=None):
        login = Path(self.home.path("secrets", "prefect-login")).read_text().strip().split(":")
        with httpx.Client(
            base_url=f"http://127.0.0.1:{self.port}/api", auth=tuple(login), timeout=60
        ) as client:
            token = _answer(client, "GET", "/csrf-token", params={"client": "tests"})["token"]
            headers = {"Prefect-Csrf-Token": token, "Prefect-Csrf-Client": "tests"}
            return _answer(client, "POST", path, json=body or {}, headers=headers)


def _answer(client, *request, **options):
    """Prefect answers 503 while its SQLite is busy, and expects a client to try again."""
    for _ in range(30):
        if (response := client.request(*request, **options)).status_code != 503:
            break
        time.sleep(1)
    return response.raise_for_status().json()


@contextmanager
def running_up(home, cwd=None):
    port, output = claim_port(0), Path(home.root).parent / "up.out"
    with output.open("w") as log:
        process = subprocess.Popen(
            [*INTRUSIVE, "up", "--prefect-port", str(port), "--port", str(claim_port(0))],
            stdout=log,
            stderr=subprocess.STDOUT,
            cwd=cwd,
        )
    try:
        wait_until(lambda: "is up." in output.read_text() or process.poll() is not None, 300)
        assert process.poll() is None, output.read_text()
        yield Up(home, process, port, output)
    finally:
        process.terminate()
        process.wait(90)
