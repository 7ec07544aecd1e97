"""Destroying a file's contents."""

import os

from safety.effects import Write
from safety.places import is_within, resolved
from safety.rules.registry import Findings, checks
from safety.scene import Scene
from safety.verdict import Rule

WIPE = Rule(
    "overwrite.wipe",
    "ask",
    "This destroys a file's contents with shred, truncate or dd",
    "Keep a copy first, or write to a new file.",
)
SYSTEM_FILE = Rule(
    "overwrite.system-file",
    "ask",
    "This replaces a file of the operating system",
    "Write the new version elsewhere, and let your human install it.",
)
_SYSTEM_FOLDERS = ("/etc", "/private/etc", "/boot", "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/lib")


@checks(Write)
def overwrite(effect: Write, scene: Scene) -> Findings:
    machine = effect.origin.machine
    if effect.how == "wipe":
        path = resolved(f"{effect.path}/", machine)
        is_own = machine == "local" and scene.baseline and os.path.isfile(path) and scene.baseline.owns(path)
        if not (scene.places.is_disposable(path, machine) or is_own):
            yield WIPE.found(path=path)
    elif effect.how == "replace" and any(is_within(effect.path, folder) for folder in _SYSTEM_FOLDERS):
        if machine != "disposable" and os.path.isfile(effect.path):
            yield SYSTEM_FILE.found(path=effect.path)
