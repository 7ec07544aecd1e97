"""From a clone to the demo's first page in a browser, for each commit that is named, or else HEAD.

Usage: python -m benchmarks.first_minute [COMMIT...]

Each starts with empty caches and a new home. It needs the package index, and Chromium.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

from world.loopback import claim_port

ROOT = Path(__file__).parents[1]


def stages(commit: str, folder: Path, page: Page) -> dict[str, float]:
    """The seconds that each took."""
    clone, seconds, last = folder / "clone", {}, time.monotonic()
    places = {"INTRUSIVE_HOME": "home", "PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv"}
    env = os.environ | {name: str(folder / place) for name, place in places.items()} | {"COLUMNS": "500"}

    def ended(stage: str) -> None:
        nonlocal last
        seconds[stage], last = time.monotonic() - last, time.monotonic()

    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, clone], check=True)
    subprocess.run(["git", "-C", clone, "checkout", "--quiet", commit], check=True)
    setup = subprocess.run([clone / "scripts/setup"], env=env, capture_output=True, text=True)
    if setup.returncode:
        raise SystemExit(f"{commit} could not be installed:\n{setup.stderr}")
    ended("install")
    argv = [clone / "intrusive.sh", "demo", "--port", str(claim_port(0))]
    with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            for line in demo.stdout:
                if line.startswith("Simulated"):
                    ended("simulate")
                elif link := re.search(r"http://\S+", line):
                    page.goto(link[0])
                    page.wait_for_selector("h1")
                    page.wait_for_selector('[data-test-script-state="notRunning"]')
                    ended("first page")
                    return seconds
        finally:
            demo.terminate()
    raise SystemExit(f"The demo of {commit} ended without a link.")


def main(commits: list[str]) -> None:
    print("uv is on the PATH." if shutil.which("uv") else "uv is not on the PATH, so it has to be fetched.")
    totals = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for commit in commits:
            cpu_before = sum(os.times()[2:4])
            with TemporaryDirectory() as folder, browser.new_context() as context:
                context.set_default_timeout(600_000)
                seconds = stages(commit, Path(folder), context.new_page())
            totals.append(sum(seconds.values()))
            parts = ", ".join(f"{stage} {spent:.1f} s" for stage, spent in seconds.items())
            ratio = f"{totals[-1] / totals[0]:.2f}× of {commits[0]}"
            cpu = f"CPU {sum(os.times()[2:4]) - cpu_before:.0f} s, load {os.getloadavg()[0]:.1f}"
            print(f"{commit}: {totals[-1]:.1f} s, {ratio} ({parts}); {cpu}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["HEAD"])
