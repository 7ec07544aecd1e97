"""The user's uncommitted files that a fresh checkout is given."""

import os
import shutil
from pathlib import Path

from safety.disk.places import is_cache
from world.git import git_paths

LIST = ".worktreeinclude"


def list_file(project: str) -> str:
    """At the top of the user's own checkout, so that no work can add to it."""
    top = next(
        (folder for folder in (Path(project), *Path(project).parents) if (folder / ".git").exists()), project
    )
    return os.path.join(top, LIST)


def copy_included(users_checkout: str, checkout: str) -> None:
    """Those that .worktreeinclude names, in the syntax of .gitignore."""
    if os.path.isfile(names := list_file(users_checkout)):
        for path in git_paths(users_checkout, "ls-files", "--others", "--ignored", f"--exclude-from={names}"):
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
