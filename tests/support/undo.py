"""Shows calls to the hook. A command is only ever text here, and a test does its damage itself."""

import os
import stat
from pathlib import Path

from safety.undo.history import list_points
from tests.support.hooks import ask_hook, payload


def before(home, command, cwd, **options):
    """Returns the host's answer."""
    return ask_hook(home, payload("claude", command, cwd), **options)


def after(home, command, cwd, **options):
    ask_hook(home, payload("claude", command, cwd) | {"hook_event_name": "PostToolUse"}, **options)


def point_for(home, command, cwd, **options):
    before(home, command, cwd, **options)
    return list_points(home, limit=1)[0]


def saved_by(home, command, cwd, **options):
    """The paths in the call's own restore point, relative to its folder."""
    known = [point.id for point in list_points(home, limit=1)]
    before(home, command, cwd, **options)
    new = [point for point in list_points(home, limit=1) if point.id not in known]
    return {os.path.relpath(path, cwd) for point in new for path in point.paths}


def tree(folder):
    """Every file and link, with its mode and its content."""
    paths = (Path(place, name) for place, folders, names in os.walk(folder) for name in names + folders)
    return {
        str(path.relative_to(folder)): os.readlink(path)
        if path.is_symlink()
        else (stat.S_IMODE(path.stat().st_mode), path.read_bytes())
        for path in paths
        if ".git" not in path.parts and (path.is_symlink() or path.is_file())
    }
