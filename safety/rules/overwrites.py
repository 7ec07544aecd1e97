"""Destroying a file's contents."""

import os
from contextlib import suppress

from safety.disk.git import NoAnswerError
from safety.disk.places import is_within, resolved
from safety.effects import Move, Write
from safety.effects.programs.files import keeps_existing
from safety.effects.slips import OWN_INPUT
from safety.parse.marks import FOUND, UNKNOWN, has_wildcard
from safety.parse.options import Options
from safety.rules.context import Context
from safety.rules.registry import Findings, checks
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
INPUT = Rule(
    "overwrite.own-input",
    "ask",
    "This sends a command's output to a file that it reads, which is emptied before it is read",
    "Write to a new file, then move that over the old one.",
)
COLLISION = Rule(
    "overwrite.collision",
    "ask",
    "This moves two files to one name, so only the last would be left",
    "Make the folder first and end its name with a slash, and use `mv -n`.",
)
_SYSTEM_FOLDERS = ("/etc", "/private/etc", "/boot", "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/lib")


@checks(Write)
def overwrite(effect: Write, context: Context) -> Findings:
    machine = effect.origin.machine
    if effect.how == "wipe" and effect.text == OWN_INPUT:
        if not context.places.is_disposable(resolved(effect.path, machine), machine) and _may_exist(
            effect, context
        ):
            yield INPUT.found(path=effect.path)
    elif effect.how == "wipe":
        path = resolved(f"{effect.path}/", machine)
        is_own = (
            machine == "local" and context.baseline and os.path.isfile(path) and context.baseline.owns(path)
        )
        if not (context.places.is_disposable(path, machine) or is_own):
            yield WIPE.found(path=path)
    elif effect.how == "replace" and any(is_within(effect.path, folder) for folder in _SYSTEM_FOLDERS):
        if machine != "disposable" and os.path.isfile(effect.path):
            yield SYSTEM_FILE.found(path=effect.path)


def _may_exist(effect: Write, context: Context) -> bool:
    if effect.origin.machine != "local" or UNKNOWN in effect.path or FOUND in effect.path:
        return True
    with suppress(NoAnswerError):
        return effect.path in context.landed or any(map(os.path.isfile, context.expand(effect.path)))
    return True


def _may_replace(move: Move, context: Context) -> bool:
    """Such a move comes straight after its write. That of a wildcard names only the files that are there now."""
    write = context.last_write
    if not write or write.origin != move.origin:
        return False
    return write.how == "replace" or (
        has_wildcard(write.path) and not keeps_existing(Options(move.origin.argv[1:]))
    )


@checks(Move)
def collide(move: Move, context: Context) -> Findings:
    if move.origin.machine != "local" or not _may_replace(move, context):
        context.landed.pop(move.path, None)
        return
    from safety.rules.collisions import collision

    with suppress(NoAnswerError):
        if found := collision(move, context):
            first, second, target = (context.name([path]) for path in found)
            yield COLLISION.found(f"{first} and {second} both become {target}", found[2])
