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


def on_mains() -> bool:
    battery = psutil.sensors_battery()
    return battery is None or battery.power_plugged is not False


def keep_awake_command() -> list[str] | None:
    """A program that holds off sleep for as long as it runs."""
    return next((command for command in _INHIBITORS if shutil.which(command[0])), None)
