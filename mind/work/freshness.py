"""Keeps waiting work fresh: finds what has landed by another way, and what no longer fits its moved base."""

from contextlib import suppress

from mind.life import Life
from mind.work import lineage
from mind.work.accepting import UnfitError, try_merge
from storage.errors import IntrusiveError
from storage.secrets.masking import mask_secrets
from storage.tables.work import WORK, Work, last_accepted, waiting_work
from world.git import GitError, is_ancestor
from world.workspaces import commits
from world.workspaces.trunk import Trunk

DUPLICATES_TO_TRY = 10


def has_landed(life: Life, work: Work, *elsewhere: str) -> bool:
    """Whether the project holds it already, as after a squash by hand. False where git cannot tell."""
    trunk = lineage.trunk_of(life, work.project)
    with suppress(GitError):
        # A branch that the user merely has checked out may be the work's own, or one to try it on.
        begun_for = not trunk.name and work.started_on and trunk.commit_of(f"refs/heads/{work.started_on}")
        here = [begun_for] if begun_for else [trunk.local_head(), trunk.head()]
        heads = dict.fromkeys(filter(None, [*here, *elsewhere]))
        if work.changes and any(commits.holds(trunk.project, h, str(work.base), work.tip) for h in heads):
            return any(is_ancestor(trunk.project, work.tip, h) for h in heads) or not _is_a_duplicate(
                life, work
            )
    return False


def _is_a_duplicate(life: Life, work: Work) -> bool:
    """Whether the project has the change only because other, independent work made it too."""
    with life.database.lease() as db:
        others = last_accepted(db, work.project, DUPLICATES_TO_TRY)
    project, base = str(work.project), str(work.base)
    for other in others:
        with suppress(GitError):  # Git may have pruned the commits of work that was squashed.
            if (
                not is_ancestor(project, work.tip, other.tip)
                and commits.holds(project, other.tip, base, work.tip)
                and not commits.holds(project, str(other.base), base, work.tip)
            ):
                return True
    return False


def look_over(life: Life) -> list[str]:
    """Tries each piece of waiting work on the head of its target. Returns a line for each that no longer fits."""
    with life.database.lease() as db:
        waiting = [
            (work, lineage.parents_of(db, work)) for work in waiting_work(db) if work.project and work.changes
        ]
    said = []
    # Work on top of other work is tried once that has been decided.
    for work in (work for work, under in waiting if not (under.waiting or under.rejected)):
        try:
            if (head := _moved_base(life, work)) is None:
                continue
            try_merge(life, work, head)
            _note(life, work, head, None)
        except UnfitError as error:
            if hand_back(life, work, error):
                said.append(f"Work {work.id}: {error.detail}")
        except IntrusiveError as error:
            said.append(mask_secrets(f"Work {work.id} could not be tried: {error}"))
    return said


def _moved_base(life: Life, work: Work) -> str | None:
    trunk = lineage.trunk_of(life, work.project)
    head = trunk.head()
    return head if _is_its_base(life, trunk, work, head) and head != work.compared_with else None


def _is_its_base(life: Life, trunk: Trunk, work: Work, head: str) -> bool:
    """Whether `head` is a commit that the work should be brought up to."""
    # With no work.base, a branch that the user merely has checked out is not.
    if head == work.base or not (trunk.name or work.started_on in (None, trunk.checked_out())):
        return False
    # Nor is a remote that still lacks what the work starts from, because the user has yet to push that.
    if not (local := trunk.local_head() if trunk.remote else None):
        return True
    if is_ancestor(trunk.project, str(work.base), local) and not is_ancestor(
        trunk.project, str(work.base), head
    ):
        return False
    return len(lineage.parents_in(life, work, local)) <= len(lineage.parents_in(life, work, head))


def hand_back(life: Life, work: Work, error: UnfitError) -> bool:
    """Flags the work as stale, for the agent to refresh, and returns whether it did. Failing work is left alone."""
    trunk = lineage.trunk_of(life, work.project)
    if error.kind is None or error.head != trunk.head() or not _is_its_base(life, trunk, work, error.head):
        return False
    is_stale = error.kind == "conflict" or work.check != "failed"
    _note(life, work, error.head, error if is_stale else None)
    return is_stale


def _note(life: Life, work: Work, head: str, error: UnfitError | None) -> None:
    with life.database.lease() as db:
        # A session may have moved it on meanwhile.
        if (now := WORK.get(db, work.id)) and now.tip == work.tip:
            now.stale, now.stale_detail = (error.kind, mask_secrets(error.detail)) if error else (None, "")
            now.compared_with = head
            WORK.save(db, now)
