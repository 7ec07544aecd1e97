"""Which project an agenda item is meant for: the one that a folder is in, or that some words name."""

import os
import re
from contextlib import suppress
from pathlib import Path

from mind.life import Life
from storage.files import real_path
from storage.home import Home
from world.git import GitError, git, head_of, place_in, shared_git_folder

_OUR_CODE = Path(__file__).resolve().parents[2]


def known_projects(life: Life) -> list[str]:
    work = life.config.work
    return list(dict.fromkeys([*work.projects, *(override.path for override in work.overrides)]))


def project_at(life: Life, folder: str) -> str | None:
    return repository_at(life.home, known_projects(life), folder)


def repository_at(home: Home, projects: list[str], folder: str) -> str | None:
    """The project that holds this folder, in any of its worktrees, or else the repository that does."""
    try:
        head_of(folder)
        top, repository = git(folder, "rev-parse", "--show-toplevel"), shared_git_folder(folder)
    except GitError:
        return None
    parts = {}
    for project in projects:
        with suppress(GitError):
            if shared_git_folder(project) == repository:
                parts[place_in(top, project)] = project
    if holding := [part for part in parts if Path(folder).resolve().is_relative_to(part)]:
        return parts[max(holding, key=len)]
    if parts:
        return next(iter(parts.values())) if len(parts) == 1 else None
    # Standing in this program's clone, or in a home folder that keeps dotfiles in git, says nothing.
    is_incidental = Path(top) in (_OUR_CODE, Path.home().resolve()) or Path(top).is_relative_to(home.root)
    return None if is_incidental else top


def project_named(life: Life, words: str) -> str | None:
    """The project whose path or folder name is in the words, if only one's is."""
    named = [
        project
        for project in known_projects(life)
        if re.search(
            rf"(?<![\w.-]){re.escape(os.path.basename(project))}(?![\w-]|\.\w)", words, re.IGNORECASE
        )
    ]
    if len(named) > 1:
        named = [project for project in named if has_path_of(project, words)]
    return named[0] if len(named) == 1 else None


def has_path_of(project: str, words: str) -> bool:
    paths = (path.rstrip(".") for path in re.findall(r"(?<![\w.])~?/[^\s,;:'\"`()]+", words))
    return any(real_path(path) == project for path in paths)


def likely_project(life: Life, folder: str, words: str) -> str | None:
    """For a new item that was given none. None if there are several and nothing points to one."""
    listed = life.config.work.projects
    return project_at(life, folder) or (listed[0] if len(listed) == 1 else project_named(life, words))
