"""Keeping a laptop awake for the night."""

import shutil

import psutil

_INHIBITORS = (
    ["caffeinate", "-i", "-s"],
    [
        "systemd-inhibit",
        "--what=sleep:idle",
        "--who=Intrusive Thoughts",
        "--why=Night work",
        "sleep",
        "infinity",
    ],
)


def battery_in_use() -> float | None:
    """Its charge in percent, while it is the source of power."""
    try:
        battery = psutil.sensors_battery()
    except OSError:  # Some containers have no power supply to ask.
        return None
    return battery.percent if battery and battery.power_plugged is False else None


def keep_awake_command() -> list[str] | None:
    """A program that holds off sleep for as long as it runs."""
    return next((command for command in _INHIBITORS if shutil.which(command[0])), None)
