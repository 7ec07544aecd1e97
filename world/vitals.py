"""How the machine is doing. A reading that it does not offer is None."""

import shutil
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Vitals:
    # The five-minute load average, by core.
    load: float
    free_gb: float
    # In percent, and only while it is the source of power.
    battery: float | None = None
    celsius: float | None = None


def read_vitals(folder: str) -> Vitals:
    battery = psutil.sensors_battery()
    # macOS has no such function, and a sensor that is not connected reads far out of range.
    sensors = psutil.sensors_temperatures() if hasattr(psutil, "sensors_temperatures") else {}
    readings = [sensor.current for group in sensors.values() for sensor in group if 0 < sensor.current < 125]
    return Vitals(
        load=psutil.getloadavg()[1] / (psutil.cpu_count() or 1),
        free_gb=shutil.disk_usage(folder).free / 1e9,
        battery=battery.percent if battery and battery.power_plugged is False else None,
        celsius=max(readings, default=None),
    )
