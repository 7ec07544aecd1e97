"""Where a session works, and how long that place is kept."""

import os
from contextlib import suppress

from mind.life import Life
from mind.wording import listed
from mind.work.lineage import trunk_of
from storage.home import SCRATCH_FOLDER, Home
from storage.tables import reviews, sessions
from storage.tables.reviews import REVIEWS
from storage.tables.sessions import SESSIONS, Session
from storage.tables.work import RECOVERABLE_FOR, Work
from world.git import GitError, identity
from world.workspaces.loose_files import remove
from world.workspaces.scratch import Scratch
from world.workspaces.worktree import Worktree, checked_out_elsewhere, has_branch

Workspace = Worktree | Scratch


def assign(life: Life, session: Session) -> None:
    """Names the session's folder and branch, and records them before either exists."""
    if session.folder is None:
        name, folder = f"{session.id}-{session.thought}", life.home.folder("work")
        # Another home may have used the repository, and ids begin again after a lost database.
        is_taken = any(os.path.lexists(f"{folder}/{name}{ending}") for ending in ("", ".json"))
        if is_taken or (session.project and has_branch(session.project, f"intrusive/{name}")):
            name += f"-{os.urandom(3).hex()}"
        if session.project:
            session.base = session.base or trunk_of(life, session.project).head()
            session.branch = f"intrusive/{name}"
        session.folder = os.path.join(folder, name)
    with life.database.lease() as db:
        SESSIONS.save(db, session)


def of(life: Life, place: Session | Work) -> Workspace:
    assert place.folder, "the session was assigned a place"
    if place.project and place.branch and place.base:
        author = identity(life.config.agent.name)
        return Worktree(place.project, place.folder, place.branch, place.base, author)
    return Scratch(place.folder)


def scratch_folder(home: Home, workspace: str, owner: str) -> str:
    """For one agent's probes. It lasts while the work waits, or can be restored."""
    parts = SCRATCH_FOLDER, os.path.basename(workspace), owner
    # A check may read whatever this leads to.
    if os.path.islink(path := home.path(*parts)) or os.path.isfile(path):
        os.unlink(path)
    return home.folder(*parts)


def users_checkout_of(place: Session | Work) -> str | None:
    """The path of the user's checkout of its branch, if there is one. No session works on it meanwhile."""
    if place.project and place.branch and place.folder:
        with suppress(GitError):  # A session says what is wrong with the project.
            return checked_out_elsewhere(place.project, place.branch, place.folder)
    return None


def release(life: Life, folder: str | None, *, deletes_rebuildable: bool = False) -> str:
    """Removes as much of a workspace as nothing needs any more. Returns a sentence if it had to be left."""
    with life.database.lease() as db:
        items, last = reviews.in_folder(db, folder), sessions.last_in_folder(db, folder)
    if last is None or last.status == "running":
        return ""
    workspace, work = of(life, last), [item for item in items if item.kind == "work"]
    is_needed = any(item.status == "pending" or item.is_unused_grant for item in items)
    is_the_only_copy = isinstance(workspace, Scratch) and any(item.status == "accepted" for item in work)
    try:
        if deletes_rebuildable and not is_the_only_copy and os.path.isdir(workspace.folder):
            workspace.authorship().shed_rebuildable()
        if is_needed:
            return ""
        has_moved_on = isinstance(workspace, Worktree) and has_branch(workspace.project, workspace.branch)
        has_moved_on = has_moved_on and workspace.tip() != last.tip
        if is_the_only_copy or any(item.can_be_restored for item in work):
            unsaved = workspace.put_away()
        else:
            unsaved = workspace.discard(last.tip, for_good=bool(work) and work[-1].status == "rejected")
        if not any(item.can_be_restored for item in work):
            remove(life.home.path(SCRATCH_FOLDER, os.path.basename(workspace.folder)))
    except (GitError, OSError) as error:
        return f"{folder} was left as it is: {error}"
    said = []
    if unsaved:
        said.append(
            f"{folder} holds files that are in no commit, so they are still there: {listed(unsaved)}."
        )
    if has_moved_on:
        said.append(
            f"Later commits on {last.branch} were not part of the work, and are still on that branch."
        )
    return " ".join(said)


def expire_rejected(life: Life) -> None:
    with life.database.lease() as db:
        expired = reviews.rejected_work_before(db, life.now() - RECOVERABLE_FOR)
        for item in expired:
            item.settled = True
            REVIEWS.save(db, item)
    for item in expired:
        release(life, item.folder)
