"""Credentials: .env files, private keys and cloud logins."""

import os
from contextlib import suppress
from fnmatch import fnmatchcase

from safety.effects import Delete, Read, Send, Write
from safety.git import NoAnswerError
from safety.marks import FOUND, SECRET, UNKNOWN, has_wildcard
from safety.places import is_within, resolved
from safety.rules.registry import Findings, checks
from safety.scene import Scene
from safety.secret_files import is_secret
from safety.verdict import Rule

SEND = Rule(
    "secret.send", "block", "This sends a secret off the machine", "Send an example file with no real values."
)
READ = Rule(
    "secret.read",
    "ask",
    "This reads a secret, which would then be in the conversation",
    "Read its example file, or let the program load it by itself.",
)
OVERWRITE = Rule(
    "secret.overwrite",
    "ask",
    "This overwrites or deletes a secret that may have no other copy",
    "Append to it, write to a new name, or use `cp -n`.",
)


def _secrets_at(effect: Read | Write | Delete | Send, scene: Scene) -> list[str]:
    """The secrets that the effect's path stands for, whether or not they exist."""
    path, is_local = effect.path.replace(FOUND, ""), effect.origin.machine == "local"
    if effect.origin.machine == "disposable" or not path:
        return []
    paths = [path]
    if is_local and has_wildcard(path) and FOUND not in effect.path:
        with suppress(NoAnswerError):
            paths = scene.expand(path)[:500] or paths
    elif is_local and os.path.islink(path):
        paths.append(os.path.realpath(path))
    secrets = [path for path in paths if is_secret(path) or _is_ours(path, scene)]
    return secrets or ([scene.home.path("secrets")] if _takes_in_our_secrets(effect, paths, scene) else [])


def _is_ours(path: str, scene: Scene) -> bool:
    """Undo's store has copies of whatever was saved, secrets included."""
    return any(is_within(path, scene.home.path(folder)) for folder in ("secrets", "undo"))


def _takes_in_our_secrets(effect: Read | Write | Delete | Send, paths: list[str], scene: Scene) -> bool:
    """By searching, copying or packing the whole home. The dashboard's token there can approve work."""
    root, found, pattern = effect.path.partition(FOUND)
    if not (isinstance(effect, Read | Send) and effect.origin.machine == "local"):
        return False
    if found:
        return root.rstrip("/") == scene.home.root and fnmatchcase("dashboard-token", pattern or "*")
    return any(path.rstrip("/") == scene.home.root for path in paths)


def _matters(path: str, effect: Read | Write | Delete, scene: Scene) -> bool:
    """Whether it exists, as far as can be told, and was there before the agent."""
    if effect.origin.machine != "local" or UNKNOWN in path or FOUND in effect.path:
        return isinstance(effect, Read) or FOUND in effect.path or effect.origin.machine != "local"
    real = resolved(path)
    if not os.path.exists(real):
        # A look into a home's key store deserves a question even when the guess at the name is wrong.
        return isinstance(effect, Read) and scene.places.region(real) == "outside" and not scene.is_new(real)
    if isinstance(effect, Read):
        is_the_projects = scene.places.region(real) != "outside" and not is_within(real, scene.home.root)
        return not (effect.is_followed and (is_the_projects or scene.places.region(real) == "own"))
    is_own = scene.baseline is not None and scene.baseline.owns(real)
    return not is_own and scene.places.region(real) not in ("temp", "own")


@checks(Send)
def send(effect: Send, scene: Scene) -> Findings:
    if (secrets := _secrets_at(effect, scene)) or SECRET in effect.text:
        yield SEND.found(path=secrets[0] if secrets else "")


@checks(Read, Write, Delete)
def touch(effect: Read | Write | Delete, scene: Scene) -> Findings:
    if isinstance(effect, Write) and effect.how not in ("replace", "edit", "wipe"):
        return
    for path in _secrets_at(effect, scene):
        if _matters(path, effect, scene):
            yield (READ if isinstance(effect, Read) else OVERWRITE).found(path=path)
