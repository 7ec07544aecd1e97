"""Follows a project whose folder was renamed, so that its waiting work keeps the project's settings and check."""

import os

from mind.life import Life
from storage.files import real_path
from storage.tables import sessions
from storage.tables.work import Work, waiting_work
from world.git import is_ancestor, succeeds


def follow_moved_projects(life: Life) -> None:
    """Points the records of each such project at its new entry in `work.projects`."""
    settings = life.config.work
    if not settings.projects:
        return
    named = {*settings.projects, *(override.path for override in settings.overrides)}
    with life.database.lease() as db:
        strays = {
            work.project: work for work in waiting_work(db) if work.project and work.project not in named
        }
        spans = sessions.spans_by_project(db) if strays else {}
    for old, work in strays.items():
        # A project that was in use at the same time is another part of the same repository.
        newer = [path for path in settings.projects if path not in spans or spans[path][0] > spans[old][1]]
        if new := _new_path(old, work, newer):
            succeeds(new, "worktree", "repair")  # Each worktree names the repository by its path.
            with life.database.lease() as db:
                sessions.rename_project(db, old, new)


def _new_path(old: str, work: Work, candidates: list[str]) -> str | None:
    """The project that `old` links to, or else the one that now has the work's branch. None if that is unclear."""
    branch = f"refs/heads/{work.branch}"
    if is_ancestor(old, work.tip, branch):
        found = [path for path in candidates if real_path(path) == real_path(old)]
    else:
        found = [path for path in candidates if is_ancestor(path, work.tip, branch)]
    if len(found) > 1:
        found = [path for path in found if os.path.basename(path) == os.path.basename(old)]
    return found[0] if len(found) == 1 else None
