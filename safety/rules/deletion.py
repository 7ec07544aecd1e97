"""Deleting files."""

import os
import re

from safety.disk.git import NoAnswerError
from safety.disk.places import BUILD_FOLDERS, is_cache, is_within, resolved
from safety.effects import Delete, Move
from safety.parse.marks import FOUND, UNKNOWN, has_wildcard
from safety.rules.context import Context
from safety.rules.registry import Findings, checks
from safety.verdict import Rule

VITAL = Rule(
    "delete.vital",
    "block",
    "This would delete the file system, a home, a system folder, or a whole project or its history",
    "Name the few paths that should go.",
)
OUTSIDE = Rule(
    "delete.outside",
    "ask",
    "This deletes a folder, a wildcard or a system file outside the project and the temp folders",
    "Move it to a temp folder instead, or let your human delete it.",
)
UNRESOLVED = Rule(
    "delete.unresolved",
    "ask",
    "What this deletes depends on a value that cannot be known in advance",
    "Print the path first, then write it out in full.",
)
UNSAVED = Rule(
    "delete.unsaved",
    "ask",
    "This deletes files that git could not bring back",
    "Commit or move those files first, or delete only the ones that you made, by name.",
)
JUST_MOVED = Rule(
    "delete.just-moved",
    "ask",
    "This deletes the place that an earlier step moves files into",
    "Move first, check where the files landed, and delete in a separate step.",
)
BULK = Rule(
    "delete.bulk",
    "ask",
    "This deletes whatever a search or a sync happens to select",
    "List the matches first, then delete them by name.",
)
MOVE_VITAL = Rule(
    "delete.move-vital",
    "ask",
    "This moves a home, a system folder, or a whole project or its history",
    "Copy it instead.",
)
_GIT_RECORDS = r"/\.git/(?:HEAD$|config$|index$|packed-refs$|objects/|refs/|logs/)"
_SYSTEM_FILES = (
    "/etc",
    "/private/etc",
    "/boot",
    "/bin",
    "/sbin",
    "/lib",
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/var/lib",
)


@checks(Delete)
def delete(effect: Delete, context: Context) -> Findings:
    machine, places = effect.origin.machine, context.places
    if machine == "disposable":
        return
    if FOUND in effect.path:
        yield from _found(effect, context)
        return
    path = resolved(effect.path, machine)
    is_wide = effect.recursive or (has_wildcard(path) and not os.path.lexists(path))
    is_link = machine == "local" and os.path.islink(path)
    spares_folders = not effect.recursive and is_within(path, places.project or UNKNOWN)
    if is_wide and not spares_folders and (what := places.vital(path, machine)):
        yield VITAL.found(f"{path} is {what}", path)
    elif is_wide and machine == "local" and not is_link and (moved := context.moved_into(path)):
        yield JUST_MOVED.found(context.name(moved), path)
    elif effect.recursive and places.is_temp_root(path.removesuffix("/*") if machine == "local" else path):
        yield OUTSIDE.found(path=path)
    elif is_link or places.is_disposable(path, machine):
        return
    elif effect.bulk:
        yield BULK.found(path=path)
    elif not is_wide:
        is_history = "/.git/" in path and re.search(_GIT_RECORDS, path) and not path.endswith(".lock")
        if is_history or any(is_within(path, folder) for folder in _SYSTEM_FILES):
            yield (UNSAVED if is_history else OUTSIDE).found(path=path)
    elif UNKNOWN in path:
        known = path.partition(UNKNOWN)[0].rpartition("/")[0]
        if places.region(known, machine) != "project" or os.path.basename(known) not in BUILD_FOLDERS:
            yield UNRESOLVED.found(path=path)
    elif machine == "local" and (places.region(path) == "project" or context.is_new(path)):
        yield from _ask_the_disk(effect, path, context)
    else:
        yield OUTSIDE.found(path=path)


def _ask_the_disk(effect: Delete, path: str, context: Context) -> Findings:
    try:
        if "**" in path:
            # zsh and most languages match at any depth.
            folder = os.path.dirname(path.partition("**")[0])
            lost = context.losses(context.expand(f"{folder}/*"), os.path.basename(path))
        else:
            slash = "/" if effect.path.endswith("/") else ""
            matches = [resolved(match + slash) for match in context.expand(path)]
            lost = context.losses(match for match in matches if effect.recursive or not os.path.isdir(match))
    except NoAnswerError as error:
        yield UNSAVED.found(f"perhaps in {context.name([path])}, as {error}", path)
    else:
        if lost:
            yield UNSAVED.found(context.name(lost), path)


def _found(effect: Delete, context: Context) -> Findings:
    machine, places = effect.origin.machine, context.places
    root, _, pattern = effect.path.partition(FOUND)
    root, pattern = resolved(root, machine), pattern.strip("/")
    is_own, in_project = places.region(root, machine) == "own", places.region(root, machine) == "project"
    if (not pattern or pattern == ".git") and (
        what := places.vital(f"{root}/{pattern or '*'}".replace("//", "/"), machine)
    ):
        yield VITAL.found(f"{root} holds {what}", root)
    elif machine == "local" and places.is_temp_root(root.removesuffix("/*")) and _takes_all(pattern, context):
        yield BULK.found(f"everything under {root}, which other programs are using", root)
    elif is_own or is_cache(f"/{pattern}") or places.is_disposable(root, machine):
        return
    elif not (in_project and _is_rebuildable_or_own(root, pattern, context)):
        yield BULK.found(f"{pattern or 'everything'} under {root}", root)


def _takes_all(pattern: str, context: Context) -> bool:
    """A test of the owner, or one that spares a few names, leaves as good as everything selected."""
    tests = {word for word in context.search if word.startswith("-")}
    acts_itself = not tests.isdisjoint(("-delete", "-exec", "-execdir"))
    is_narrowed = any(re.match(r"-(?:[amc](?:time|min)|[ac]?newer|size|i?regex)", test) for test in tests)
    return not pattern or (pattern == "*" and acts_itself and not is_narrowed)


def _is_rebuildable_or_own(root: str, pattern: str, context: Context) -> bool:
    in_build = not BUILD_FOLDERS.isdisjoint(root.removeprefix(str(context.places.project)).split("/"))
    own_before = context.own_files_seen
    try:
        if pattern in BUILD_FOLDERS:
            return True
        if not (in_build or context.baseline) or "/" in pattern or context.moved_into(root):
            return False
        targets = (
            [root]
            if root != context.places.project
            else context.expand(f"{root}/*") + context.expand(f"{root}/.[!g]*")
        )
        return not context.losses(targets, pattern or "*") and (
            in_build or context.own_files_seen > own_before
        )
    except NoAnswerError:
        return False


@checks(Move)
def move(effect: Move, context: Context) -> Findings:
    path = resolved(effect.path, effect.origin.machine)
    is_tidying = is_within(path, context.places.project or UNKNOWN) and has_wildcard(path)
    if not is_tidying and (what := context.places.vital(path, effect.origin.machine)):
        yield MOVE_VITAL.found(f"{path} is {what}", path)
