"""The user's uncommitted files that a fresh checkout is given."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from safety.disk.places import is_cache
from storage.settings.work import Project
from storage.text import decoded
from world.git import git, git_paths

LIST = ".worktreeinclude"


def included_patterns(project: Project) -> str:
    """From the top of the user's own checkout, so that no work can add to them."""
    if project.included is not None or not project.path:
        return project.included or ""
    tops = (
        folder for folder in (Path(project.path), *Path(project.path).parents) if (folder / ".git").exists()
    )
    with suppress(OSError):
        return decoded(Path(next(tops, project.path), LIST).read_bytes())
    return ""


def copy_included(project: Project, checkout: str) -> None:
    """Those that .worktreeinclude names, in the syntax of .gitignore."""
    lines = (line for line in included_patterns(project).splitlines() if line.strip() and line[0] != "#")
    if patterns := [f"--exclude={line.rstrip()}" for line in lines]:
        users_checkout = git(str(project.path), "rev-parse", "--show-toplevel")
        for path in git_paths(users_checkout, "ls-files", "--others", "--ignored", *patterns):
            if os.path.isfile(source := os.path.join(users_checkout, path)) and _is_free(checkout, path):
                Path(checkout, path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, os.path.join(checkout, path))


def link_loose_files(users_checkout: str, checkout: str) -> list[str]:
    """Links to each untracked or ignored file and folder that the checkout lacks. Returns them, the likeliest first."""
    loose = (path.rstrip("/") for path in git_paths(users_checkout, "ls-files", "--others", "--directory"))
    missing = [path for path in loose if _is_free(checkout, path) and Path(checkout, path).parent.is_dir()]
    missing = [path for path in missing if not path.endswith("__pycache__")]
    for path in missing:
        os.symlink(os.path.join(users_checkout, path), os.path.join(checkout, path))
    return sorted(
        missing, key=lambda path: (is_cache(path), os.path.isdir(os.path.join(users_checkout, path)))
    )


def _is_free(checkout: str, path: str) -> bool:
    """A commit may have put a link on the way, which would lead out of the checkout."""
    place = os.path.join(os.path.realpath(checkout), path)
    return not os.path.lexists(place) and os.path.realpath(place) == place
