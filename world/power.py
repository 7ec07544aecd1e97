"""Keeping a laptop awake for the night."""

import shutil
import subprocess

import psutil

_WHO = "Intrusive Thoughts"
_INHIBIT = f"systemd-inhibit --who='{_WHO}' --why='Night work'"
_INHIBITORS = {
    "caffeinate": ["caffeinate", "-i", "-s"],
    # Outside a login session, holding off sleep needs an administrator's approval. Holding off idleness does not.
    "systemd-inhibit": [
        *("/bin/sh", "-c"),
        f"{_INHIBIT} --what=sleep:idle sleep infinity || exec {_INHIBIT} --what=idle sleep infinity",
    ],
}
HOW_TO_ALLOW = (
    "allow your user the polkit action org.freedesktop.login1.inhibit-block-sleep, as docs/installing.md shows, "
    "and restart `up`"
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
    return next((command for program, command in _INHIBITORS.items() if shutil.which(program)), None)


def is_refused() -> bool:
    """Whether systemd lists no lock of ours on sleep. Trying for one here would only show what this terminal may do."""
    if keep_awake_command() != _INHIBITORS["systemd-inhibit"]:
        return False
    try:
        listed = subprocess.run(
            ["systemd-inhibit", "--list"], capture_output=True, text=True, timeout=10
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return True
    return not any(_WHO in line and "sleep" in line for line in listed.splitlines())
