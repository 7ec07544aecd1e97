"""What the agent's shell has that its host must not: the project's caches, and a PATH that leads into the workspace.

Code that nobody has accepted writes to both, so a host, or a hook of the user's, that loaded code from there would
run it outside the guard.
"""

import os
import shlex
import shutil

from storage.files import write_atomically
from storage.home import SCRATCH_VARIABLE
from world.environments import moved_to
from world.git import git
from world.hosts.contract import Assignment
from world.sandbox.caches import Caches


def folders_outside(assignment: Assignment) -> list[str]:
    """Those that the agent may write outside its workspace: the caches, and its scratch folder."""
    caches = Caches(assignment.home, assignment.project)
    return [caches.work, caches.agent, *filter(None, [assignment.scratch])]


def path_in_workspace(assignment: Assignment) -> dict[str, str]:
    """The PATH, if the user's own leads into their checkout."""
    if not (assignment.project and assignment.git_folder):
        return {}
    users_checkout, path = git(assignment.project, "rev-parse", "--show-toplevel"), os.getenv("PATH", "")
    moved = moved_to({"PATH": path}, users_checkout, assignment.top_folder)
    return moved if moved["PATH"] != path else {}


def shell_variables(assignment: Assignment, *, is_offline: bool = False) -> dict[str, str]:
    variables = path_in_workspace(assignment) | Caches(assignment.home, assignment.project).for_the_agent()
    if assignment.scratch:
        variables[SCRATCH_VARIABLE] = assignment.scratch
    # Otherwise uv fails once its copy of an index is ten minutes old, though it has every package.
    return variables | ({"UV_OFFLINE": "1"} if is_offline else {})


def write_exports(assignment: Assignment, variables: dict[str, str]) -> str:
    """Returns the path of a file that sets them when a shell sources it."""
    path = os.path.join(assignment.home.folder("hosts", "shell"), "variables.sh")
    write_atomically(
        path, "".join(f"export {name}={shlex.quote(text)}\n" for name, text in variables.items())
    )
    return path


def through_bash(assignment: Assignment, marker: str) -> dict[str, str]:
    """The variables that make a host start the agent's commands through a `bash` of ours, which sets the shell's own.

    `marker` is a variable that the host sets for those commands. A script that starts the host lacks it.
    """
    path = os.getenv("PATH", os.defpath)
    exports = write_exports(assignment, {"PATH": path} | shell_variables(assignment))
    folder, real = os.path.dirname(exports), shlex.quote(shutil.which("bash") or "/bin/bash")
    write_atomically(
        bash := os.path.join(folder, "bash"),
        f'#!/bin/sh\n[ -z "${marker}" ] || . {shlex.quote(exports)}\nexport SHELL={real}\nexec {real} "$@"\n',
    )
    os.chmod(bash, 0o700)
    return {"SHELL": bash, "PATH": f"{folder}{os.pathsep}{path}", marker: ""}
