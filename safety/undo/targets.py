"""What a call may change: the paths that it names, and the projects in which it does what cannot be followed."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from safety.analysis import Analysis
from safety.disk.places import LONGEST_PATH, is_within, resolved, with_folders
from safety.effects import Delete, Effect, Move, Origin, Query, Run, Write
from safety.effects.programs.followed import is_followed
from safety.effects.programs.git_command import read_git
from safety.hosts import kind_of_tool
from safety.parse.marks import FOUND, UNKNOWN, without_marks
from safety.rules.unattended import git_only_reads

_GIT_LEAVES_FILES = ("add", "fetch", "branch", "tag", "remote", "config", "init")
_NOT_FILES = r"/(?:dev(?!/shm/)|proc|sys)(?:/|$)"
_MOST_ARGUMENTS = 200


class Target(NamedTuple):
    """`path` may hold wildcards. Below a folder, only the files whose names match `pattern` count."""

    path: str
    origin: Origin
    # Whether the call surely destroys it, so that not saving it is worth a question.
    is_doomed: bool = False
    pattern: str = "*"


class Targets(NamedTuple):
    named: list[Target]
    projects: list[str]
    # Where it cannot be followed, but which is too large a place to save: a home, or a temp or system folder.
    unprotected: list[str]
    # The text that the call will leave in a file, or None where it deletes the path.
    outcomes: dict[str, str | None]


def targets_of(analysis: Analysis) -> Targets:
    call, context, effects, fault = analysis
    local = [effect for effect in effects if effect.origin.machine == "local"]
    folders = [folder for effect in local if (folder := _unfollowed_in(effect))]
    if fault or kind_of_tool(call.unwrapped[0]) is None:
        folders.append(call.cwd)
    known = dict.fromkeys(call.cwd if UNKNOWN in folder else folder for folder in folders)
    roots = {folder: context.places.working_root(folder) for folder in map(os.path.realpath, known)}
    projects = list(dict.fromkeys(filter(None, roots.values())))
    unprotected = [folder for folder, root in roots.items() if not root]
    named = [target for effect in local for target in _named_by(effect)]
    # A program may rewrite the files that it is given. Those in a project are saved with the project.
    given = (target for effect in local if isinstance(effect, Run) for target in _given_to(effect))
    named += [target for target in given if not any(is_within(target.path, root) for root in projects)]
    kept = [target for target in named if not re.match(_NOT_FILES, target.path)]
    return Targets(list(dict.fromkeys(kept)), projects, unprotected, {} if folders else _outcomes(local))


def only_reads(analysis: Analysis) -> bool:
    """Whether the call leaves files, and git's branches and index, as they are."""
    runs = (effect for effect in analysis.effects if isinstance(effect, Run) and effect.program == "git")
    return not (
        targets_of(analysis).projects
        or any(
            isinstance(effect, Delete | Write | Move) and effect.path != os.devnull
            for effect in analysis.effects
        )
        or not all(git_only_reads(read_git(run.origin.cwd, run.args)) for run in runs)
    )


def _unfollowed_in(effect: Effect) -> str | None:
    """The folder in which this effect may change files without naming them."""
    if isinstance(effect, Delete | Write | Move):
        return effect.origin.cwd if UNKNOWN in effect.path else None
    if not isinstance(effect, Run):
        return None
    if effect.program == "git":
        git = read_git(effect.origin.cwd, effect.args)
        leaves_files = git_only_reads(git) or git.verb in _GIT_LEAVES_FILES
        return None if leaves_files and is_followed(effect) else git.folder
    return None if is_followed(effect) else effect.origin.cwd


def _named_by(effect: Effect) -> Iterator[Target]:
    if not isinstance(effect, Delete | Write | Move | Query) or not _is_known(effect.path):
        return
    root, found, pattern = effect.path.partition(FOUND)
    if isinstance(effect, Write) and effect.how in ("mkdir", "create"):
        return
    if found:
        name = pattern.rpartition("/")[2] or "*"
        yield Target(resolved(f"{root}/"), effect.origin, isinstance(effect, Delete), name)
    elif isinstance(effect, Delete | Move):
        yield Target(resolved(root), effect.origin, isinstance(effect, Delete))
    else:
        # A write goes through a link, while `mv` and `sed -i` replace the link itself.
        path = resolved(f"{root}/")
        replaces = isinstance(effect, Write) and effect.how in ("replace", "edit", "wipe")
        yield Target(path, effect.origin, replaces and not os.path.isdir(path))
        yield from ([Target(resolved(root), effect.origin)] if os.path.islink(root) else [])


def _given_to(run: Run) -> Iterator[Target]:
    for word in run.args[:_MOST_ARGUMENTS] if _unfollowed_in(run) else ():
        path = os.path.join(run.origin.cwd, word.rpartition("=")[2] if word.startswith("-") else word)
        if _is_known(path) and os.path.isfile(path):
            yield Target(os.path.realpath(path), run.origin)


def _is_known(path: str) -> bool:
    return path.startswith("/") and UNKNOWN not in path and len(path) < LONGEST_PATH


def _outcomes(effects: list[Effect]) -> dict[str, str | None]:
    outcomes: dict[str, str | None] = {}
    for effect in effects:
        if isinstance(effect, Delete | Move):
            outcomes[resolved(effect.path)] = None
        elif isinstance(effect, Write) and effect.how != "attributes":
            path = resolved(f"{effect.path}/")
            # What lands in a folder that was deleted is the call's own doing.
            for place in with_folders(path):
                outcomes.pop(place, None)
            if effect.how == "replace" and without_marks(effect.text) == effect.text:
                outcomes[path] = effect.text
    return outcomes
