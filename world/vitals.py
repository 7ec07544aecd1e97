"""How the machine is doing. A reading that it does not offer is None."""

import shutil
from dataclasses import dataclass

import psutil

from world.power import battery_in_use


@dataclass(frozen=True)
class Vitals:
    # The five-minute load average, by core.
    load: float
    free_gb: float
    # In percent, and only while it is the source of power.
    battery: float | None = None
    celsius: float | None = None


def read_vitals(folder: str) -> Vitals:
    load = psutil.getloadavg()[1] / (psutil.cpu_count() or 1)
    return Vitals(load, shutil.disk_usage(folder).free / 1e9, battery_in_use(), _hottest_sensor())


def _hottest_sensor() -> float | None:
    try:
        groups = psutil.sensors_temperatures().values()
    except (AttributeError, OSError):  # macOS has no such function.
        return None
    # A sensor that is not connected reads far out of range.
    return max(
        (sensor.current for group in groups for sensor in group if 0 < sensor.current < 125), default=None
    )
