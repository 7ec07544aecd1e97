"""Makes waiting work ready for the human to try."""

import os

from mind.evidence.checking import can_run, checker_for
from mind.life import Life
from mind.work import verdicts, workspaces
from mind.work.clean_commits import Progress
from mind.work.lineage import trunk_of
from mind.work.moved_projects import follow_moved_projects
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.tables.work import WORK
from world.environments import moved_to
from world.sandbox.confinement import NO_SANDBOX
from world.workspaces.worktree import Worktree


def prepare(life: Life, item_id: int, progress: Progress) -> tuple[str, dict[str, str]]:
    """Sets up the work's own worktree, where no edit is lost. Returns the folder, and the variables for it."""
    follow_moved_projects(life)
    with lock(life.home, "review"):
        with life.database.lease() as db:
            verdicts.decidable(db, item_id, "pending")
            work = WORK.get(db, item_id)
        if work is None or not work.changes:
            raise IntrusiveError(f"Item {item_id} changes no file, so there is nothing to try.")
        if not isinstance(workspace := workspaces.of(life, work), Worktree):
            return workspace.folder, dict(os.environ, PWD=workspace.folder)
        workspace.open()
        project, authorship = life.config.project(work.project), workspace.authorship()
        accepted = trunk_of(life, work.project).accepted_part(workspace.base)
        checker = checker_for(life.home, project, accepted, "try", life.timestamp)
        loose = authorship.survey()
        unsaved = authorship.unsaved(loose)
        if workspace.tip() != work.tip or loose.tracked.intersection(unsaved):
            progress("This folder has changes that are not part of the work, and `accept` leaves them out.")
        if project.setup and not can_run(project):
            raise IntrusiveError(NO_SANDBOX)
        if not authorship.notes.get("is_set_up"):
            if project.setup:
                progress(f"Setting it up: {project.setup}")
            with authorship.rebuildable():
                checker.set_up.in_workspace(workspace.folder, accepted, not unsaved)
            authorship.note(is_set_up=True)
        env = dict(os.environ, PWD=workspace.working_folder)
        return workspace.working_folder, moved_to(env, checker.sandbox.users_checkout, workspace.folder)
