"""Lets the human try waiting work. Nobody has accepted it yet, so it runs in the sandbox."""

import math
import os
import shlex
from collections.abc import Sequence

from mind.evidence import doubts
from mind.evidence.checking import can_run, checker_for
from mind.life import Life
from mind.work import verdicts, workspaces
from mind.work.clean_commits import Progress
from mind.work.lineage import trunk_of
from mind.work.moved_projects import follow_moved_projects
from storage.errors import IntrusiveError
from storage.home import SESSION_VARIABLE
from storage.locks import lock
from storage.tables.work import WORK, Work
from world.processes import run_at_terminal
from world.sandbox.confinement import NO_SANDBOX, Sandbox
from world.workspaces.worktree import Worktree

_TERMINAL_VARIABLES = ("TERM", "COLORTERM", "NO_COLOR")
# A shell hands the terminal back as it ends, and dash fails if that is to a process group outside the sandbox.
_AS_A_JOB = ("bash", "--norc", "-ic", '"$@"; exit 2>/dev/null', "bash")


def try_out(life: Life, item_id: int, command: Sequence[str], progress: Progress) -> int:
    """With no command it starts the user's shell. Returns the exit code."""
    work = prepare(life, item_id, progress)
    project, workspace = life.config.project(work.project), workspaces.of(life, work)
    folder = workspace.working_folder
    if not command:
        confined = " The shell is in the sandbox, where git works on a copy." if project.sandbox else ""
        progress(f"Work {item_id} is in {folder}, and your edits stay there.{confined} `exit` leaves it.")
    argv = command or [os.environ.get("SHELL") or "/bin/sh"]
    variables = {name: os.environ[name] for name in _TERMINAL_VARIABLES if name in os.environ}
    variables |= {"PWD": folder, SESSION_VARIABLE: "0"}
    sandbox = Sandbox(life.home, project.path, project.network, run_at_terminal, project.sandbox)
    place = workspace.folder, folder, math.inf
    line = shlex.join(["exec", *(_AS_A_JOB if not command and os.isatty(0) else ()), *argv])
    with sandbox.running(line, "try", *place, variables, programs=argv[:1]) as ran:
        if ran.refused:
            progress(doubts.refusal(project, list(ran.refused)))
        return ran.finished.exit_code


def prepare(life: Life, item_id: int, progress: Progress) -> Work:
    """Sets up the work's own worktree, where no edit is lost."""
    follow_moved_projects(life)
    with lock(life.home, "review"):
        with life.database.lease() as db:
            verdicts.decidable(db, item_id, "pending")
            work = WORK.get(db, item_id)
        if work is None or not work.changes:
            raise IntrusiveError(f"Item {item_id} changes no file, so there is nothing to try.")
        if not isinstance(workspace := workspaces.of(life, work), Worktree):
            return work
        workspace.open()
        project, authorship = life.config.project(work.project), workspace.authorship()
        accepted = trunk_of(life, work.project).accepted_part(workspace.base)
        checker = checker_for(life.home, project, accepted, "try", life.timestamp)
        loose = authorship.survey()
        unsaved = authorship.unsaved(loose)
        if workspace.tip() != work.tip or loose.tracked.intersection(unsaved):
            progress("This folder has changes that are not part of the work, and `accept` leaves them out.")
        if not can_run(project):
            raise IntrusiveError(NO_SANDBOX)
        if not authorship.notes.get("is_set_up"):
            if project.setup:
                progress(f"Setting it up: {project.setup}")
            with authorship.rebuildable():
                checker.set_up.in_workspace(workspace.folder, accepted, not unsaved)
            authorship.note(is_set_up=True)
        return work
