"""The memory and CPU of an idle stack, after someone has looked at every page.

Usage: python -m benchmarks.footprint ENCODER_FOLDER [MINUTES]
An empty ENCODER_FOLDER measures it with no model, as it is installed.
"""

import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.rig import PAGES, Rig, wait_until

SETTLING_MINUTES = 5


def megabytes(rig: Rig) -> tuple[float, float]:
    """Resident, which counts shared pages for each process, and proportional, which shares them out."""
    resident = proportional = 0
    for process in rig.processes():
        with suppress(psutil.Error):
            memory = process.memory_full_info()
            resident, proportional = resident + memory.rss, proportional + getattr(memory, "pss", memory.uss)
    return resident / 1e6, proportional / 1e6


def cpu_seconds(rig: Rig) -> float:
    """With the children that have ended, such as the hourly health flow."""
    return sum(sum(process.cpu_times()[:4]) for process in rig.processes())


def measure(rig: Rig, encoder: str, minutes: int) -> None:
    for key, value in {
        "models.encoder_folder": encoder,
        "schedule.pop_ins": "off",
        "schedule.night_sessions": "0",
    }.items():
        rig.intrusive("config", "set", key, value).check_returncode()
    rig.start()
    try:
        with rig.open_dashboard(seconds_a_page=1) as drawn:
            wait_until(lambda: len(drawn) >= len(PAGES), "every page")
            print(
                "With a tab open: {:.0f} MB resident, {:.0f} MB proportional".format(*megabytes(rig)),
                flush=True,
            )
        time.sleep(60 * SETTLING_MINUTES)
        started, spent = time.monotonic(), cpu_seconds(rig)
        for minute in range(minutes + 1):
            if minute % 10 == 0 or minute == minutes:
                print(
                    "Minute {}: {:.0f} MB resident, {:.0f} MB proportional".format(minute, *megabytes(rig)),
                    flush=True,
                )
            time.sleep(60 * (minute < minutes))
        print(f"CPU: {(cpu_seconds(rig) - spent) / (time.monotonic() - started):.1%} of a core")
    finally:
        rig.stop()


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        measure(
            Rig(Path(folder), Path(folder, "home")),
            sys.argv[1] and str(Path(sys.argv[1]).resolve()),
            int("".join(sys.argv[2:]) or 60),
        )
