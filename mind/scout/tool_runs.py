"""Runs the tools of presets/scout.toml on a bench, in the sandbox."""

import os
import re
import shutil
from collections.abc import Collection
from functools import partial

from mind.evidence.checking import Checker, can_run
from mind.evidence.preparing import unless_paused
from mind.scout.sources import Readings
from storage.errors import IntrusiveError
from storage.secrets.masking import masked_end
from storage.settings.work import Project
from storage.sightings import Sighting
from world.git import place_in
from world.sandbox.confinement import Role
from world.scout import tools
from world.scout.tree import Tree

_PROJECTS_OWN = (".venv/bin", "node_modules/.bin")


def suited_to(project: Project, tree: Tree) -> list[str]:
    """Those that get the user's logins come first, before any other command has touched the bench."""
    suited = {
        name: tool
        for name, tool in tools.table().items()
        if any(tool.files_in(tree)) and (project.find_outdated or not tool.needs_network)
    }
    return sorted(suited, key=lambda name: not suited[name].needs_network)


def read_all(
    readings: Readings, checker: Checker, tree: Tree, names: list[str], missed: Collection[str]
) -> None:
    """A tool that is not installed is passed over, unless it is among `missed`: then it counts as unread."""
    if not (names and can_run(checker.project)):
        return
    if checker.project.setup:
        checker.visit(tree.commit)
    for name in names:
        if name in missed or _is_installed(checker, name):
            readings.read(name, partial(run, checker, tree, name))


def run(checker: Checker, tree: Tree, name: str) -> list[Sighting]:
    """On the tree's commit, which must be an accepted one for a tool that needs the network."""
    tool, folder = tools.table()[name], checker.visit(tree.commit)
    if not _is_installed(checker, name):
        raise IntrusiveError(f"{tool.program} is no longer installed. Put it back, or dismiss its leads")
    role: Role = "accepted-set-up" if tool.needs_network else "check"
    line = f"PATH={''.join(f'$PWD/{own}:' for own in _PROJECTS_OWN)}$PATH\n{tool.line}"
    place = checker.bench.folder, folder, checker.project.timeout_seconds
    with checker.sandbox.running(line, role, *place) as ran:
        finished = unless_paused(ran).finished
    has_failed = finished.exit_code not in tool.exits or re.search(tool.fails, finished.stdout, re.MULTILINE)
    if finished.ending != "exited" or has_failed:
        ending = f"exit {finished.exit_code}" if finished.ending == "exited" else finished.ending
        raise IntrusiveError(f"it did not succeed ({ending}): {masked_end(finished.stdout, 300).strip()}")
    return tools.read(name, tree, finished.stdout, folder)


def _is_installed(checker: Checker, name: str) -> bool:
    program, folder = tools.table()[name].program, place_in(checker.bench.folder, str(checker.project.path))
    in_project = (os.path.join(folder, own, program) for own in ("", *_PROJECTS_OWN))
    return any(map(shutil.which, [*in_project, *([] if "/" in program else [program])]))
