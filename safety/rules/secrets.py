"""Credentials: .env files, private keys and cloud logins."""

import os
from contextlib import suppress
from fnmatch import fnmatchcase

from safety.disk.git import NoAnswerError
from safety.disk.places import is_within, resolved
from safety.disk.secret_files import is_secret
from safety.effects import Delete, Read, Send, Write
from safety.parse.marks import FOUND, SECRET, UNKNOWN, has_wildcard
from safety.rules.context import Context
from safety.rules.registry import Findings, checks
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


def _secrets_at(effect: Read | Write | Delete | Send, context: Context) -> list[str]:
    """The secrets that the effect's path stands for, whether or not they exist."""
    path, is_local = effect.path.replace(FOUND, ""), effect.origin.machine == "local"
    if effect.origin.machine == "disposable" or not path:
        return []
    paths = [path]
    if is_local and has_wildcard(path) and FOUND not in effect.path:
        with suppress(NoAnswerError):
            paths = context.expand(path)[:500] or paths
    elif is_local and os.path.islink(path):
        paths.append(os.path.realpath(path))
    secrets = [path for path in paths if is_secret(path) or _is_ours(path, context)]
    return secrets or (
        [context.home.path("secrets")] if _takes_in_our_secrets(effect, paths, context) else []
    )


def _is_ours(path: str, context: Context) -> bool:
    """Undo's store has copies of whatever was saved, secrets included."""
    return any(is_within(path, context.home.path(folder)) for folder in ("secrets", "undo"))


def _takes_in_our_secrets(effect: Read | Write | Delete | Send, paths: list[str], context: Context) -> bool:
    """By searching, copying or packing the whole home. The dashboard's token there can approve work."""
    root, found, pattern = effect.path.partition(FOUND)
    if not (isinstance(effect, Read | Send) and effect.origin.machine == "local"):
        return False
    if found:
        return root.rstrip("/") == context.home.root and fnmatchcase("dashboard-token", pattern or "*")
    return any(path.rstrip("/") == context.home.root for path in paths)


def _matters(path: str, effect: Read | Write | Delete, context: Context) -> bool:
    """Whether it exists, as far as can be told, and was there before the agent."""
    if effect.origin.machine != "local" or UNKNOWN in path or FOUND in effect.path:
        return isinstance(effect, Read) or FOUND in effect.path or effect.origin.machine != "local"
    real = resolved(path)
    if not os.path.exists(real):
        # A look into a home's key store deserves a question even when the guess at the name is wrong.
        return (
            isinstance(effect, Read) and context.places.region(real) == "outside" and not context.is_new(real)
        )
    if isinstance(effect, Read):
        is_the_projects = context.places.region(real) != "outside" and not is_within(real, context.home.root)
        return not (effect.is_followed and (is_the_projects or context.places.region(real) == "own"))
    is_own = context.baseline is not None and context.baseline.owns(real)
    return not is_own and context.places.region(real) not in ("temp", "own")


@checks(Send)
def send(effect: Send, context: Context) -> Findings:
    if (secrets := _secrets_at(effect, context)) or SECRET in effect.text:
        yield SEND.found(path=secrets[0] if secrets else "")


@checks(Read, Write, Delete)
def touch(effect: Read | Write | Delete, context: Context) -> Findings:
    if isinstance(effect, Write) and effect.how not in ("replace", "edit", "wipe"):
        return
    for path in _secrets_at(effect, context):
        if _matters(path, effect, context):
            yield (READ if isinstance(effect, Read) else OVERWRITE).found(path=path)
