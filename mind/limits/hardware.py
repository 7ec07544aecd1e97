"""Hardware awareness: a strained machine sways the mood, and at the stricter levels holds sessions back."""

from dataclasses import dataclass

from mind.life import Life
from storage.settings.agent import HardwareSettings
from storage.settings.catalog import Strain
from world.vitals import Vitals, read_vitals


@dataclass(frozen=True)
class Limits:
    load: float
    battery: float
    free_gb: float
    celsius: float


DEFERRING_LEVELS = ("frugal", "survival")
_USUAL = Limits(load=1.0, battery=30, free_gb=2, celsius=85)
# In survival, any battery power is too little.
_LIMITS = {
    "aware": _USUAL,
    "frugal": _USUAL,
    "survival": Limits(load=0.6, battery=101, free_gb=5, celsius=75),
}


def strains_in(vitals: Vitals, settings: HardwareSettings) -> dict[Strain, str]:
    """The limits that the machine exceeds, each with its reading in words."""
    if (limits := _LIMITS.get(settings.awareness)) is None:
        return {}
    found: dict[Strain, str] = {}
    if vitals.load > limits.load:
        found["busy"] = f"the load is {vitals.load:.1f} a core"
    if vitals.battery is not None and vitals.battery < limits.battery:
        found["low-battery"] = f"it is on battery, at {vitals.battery:.0f}%"
    if vitals.free_gb < limits.free_gb:
        found["low-disk"] = f"only {vitals.free_gb:.1f} GB of disk is free"
    if settings.temperature and vitals.celsius is not None and vitals.celsius > limits.celsius:
        found["hot"] = f"it runs at {vitals.celsius:.0f} °C"
    return found


def strains(life: Life) -> dict[Strain, str]:
    return strains_in(read_vitals(life.home.root), life.config.hardware)


def reason_to_wait(life: Life) -> str:
    """Why a scheduled session should not start now. Empty if it may."""
    return " and ".join(strains(life).values()) if life.config.hardware.awareness in DEFERRING_LEVELS else ""
