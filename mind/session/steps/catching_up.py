"""The step that brings waiting work up to its moved base. A sandboxed agent cannot run git, so it only mends files."""

from contextlib import suppress
from dataclasses import dataclass, replace

from mind.session.context import SessionContext
from mind.session.results import CaughtUp
from mind.work import lineage
from storage.secrets.masking import mask_secrets
from storage.tables.steps import Step
from storage.tables.work import Work, change_work
from world.git import GitError, git, is_ancestor
from world.workspaces import commits, pushing
from world.workspaces.trunk import Trunk
from world.workspaces.worktree import Worktree


@dataclass(frozen=True)
class _Merger:
    """`apply` and `merge` return a commit of the agent's, and the files that have conflict markers in it."""

    project: str
    author: dict[str, str]

    def commit(self, content: str, message: str, *parents: str) -> str:
        options = [word for parent in parents for word in ("-p", parent)]
        return git(
            self.project, "commit-tree", *options, "-m", message, f"{content}^{{tree}}", env=self.author
        )

    def apply(self, onto: str, old: str, new: str, message: str) -> tuple[str, list[str]]:
        content, conflicts = commits.applied(self.project, onto, old, new)
        return self.commit(content, message, onto), conflicts

    def merge(self, ours: str, theirs: str, message: str) -> tuple[str, list[str]]:
        bases = git(self.project, "merge-base", "--all", ours, theirs).split()
        if bases in ([ours], [theirs]):
            return theirs if bases == [ours] else ours, []
        content, conflicts = commits.merged(self.project, ours, bases, theirs)
        return self.commit(content, message, ours, theirs), conflicts


def catch_up(context: SessionContext, step: Step) -> CaughtUp:
    work, workspace, session = context.previous, context.workspace, context.session
    assert work and isinstance(workspace, Worktree), "only waiting work on a project is brought up to date"
    trunk, start = lineage.trunk_of(context.life, work.project), workspace.tip()
    merger, theirs = _Merger(trunk.project, workspace.identity), _pushed_by_others(trunk, work)
    tip, conflicts = _with_theirs(trunk, merger, work, start, theirs) if theirs else (start, [])
    base = lineage.advanced_base(trunk, str(work.base), tip)
    if work.stale:
        base, tip, more = _on_the_trunk(context, trunk, merger, base, tip)
        conflicts += more
    # The session's base is saved first: after a kill, it is what shows that the branch may have moved.
    session.base, conflicts = base, sorted(set(conflicts))
    context.log.save(step)
    workspace.move_to(tip)
    if theirs:
        pushed = replace(work.pushed, taken_in=theirs, taken_in_by=session.id)
        change_work(context.life.database, work.id, pushed=pushed)
    outcome = f"Conflicts to mend: {', '.join(conflicts)}" if conflicts else "No conflict."
    step.output = mask_secrets(f"It now starts from {base[:10]}. {outcome}")
    return CaughtUp(tip, tip != start, conflicts, needs_set_up=bool(work.stale and context.project.setup))


def _pushed_by_others(trunk: Trunk, work: Work) -> str | None:
    """The head of the published branch, if someone else has moved it and the work has yet to take that in."""
    # If the remote cannot be reached, the push afterwards says so, and refuses to go over anyone's commits.
    with suppress(GitError):
        if work.pushed.head:
            theirs = pushing.tip_on(trunk, trunk.destination(work.started_on)[0], str(work.branch))
            return (
                None if theirs in (work.pushed.head, work.pushed.taken_in, *work.pushed.commits) else theirs
            )
    return None


def _with_theirs(trunk: Trunk, merger: _Merger, work: Work, tip: str, theirs: str) -> tuple[str, list[str]]:
    """The published branch shares no commit with the work's own, so only their change is carried over."""
    project, known, taken_in = trunk.project, str(work.pushed.head), work.pushed.taken_in
    if taken_in and is_ancestor(project, known, taken_in):
        known = taken_in
    message = f"Take in what others pushed to {work.branch}"
    merged, conflicts = merger.apply(tip, known, theirs, message)
    # If they merged the target, as GitHub's "Update branch" does, what came with that is no part of the work.
    shared = git(project, "merge-base", trunk.head(), theirs, or_exit=1)
    if shared and is_ancestor(project, str(work.base), shared) and not is_ancestor(project, shared, tip):
        merged = merger.commit(merged, message, tip, shared)
    return merged, conflicts


def _on_the_trunk(
    context: SessionContext, trunk: Trunk, merger: _Merger, base: str, tip: str
) -> tuple[str, str, list[str]]:
    """Merges or rebases the work onto the target. Returns the new base and tip, and the files in conflict."""
    work, head = context.previous, trunk.head()
    assert work
    with context.life.database.lease() as db:
        under = lineage.parents_of(db, work)
    # A parent that was squashed would conflict with its own commits in this branch.
    held = lineage.parents_in(context.life, work, head)
    squashed = [other for other in held if not is_ancestor(trunk.project, other.tip, head)]
    if not (under.rejected or squashed) and is_ancestor(trunk.project, base, head):
        # The agent's edits join a commit that has conflicts, and a revision must not vanish into a merge.
        if context.session.purpose == "revision" and commits.conflicts(trunk.project, head, base, tip):
            return head, *merger.apply(head, base, tip, work.title)
        return head, *merger.merge(tip, head, f"Merge {trunk.name or trunk.branch()}")
    # Its history holds commits that must not come along, so its own diff alone is carried over.
    others = [*under.rejected, *under.waiting, *squashed]
    tip, conflicts = _without(merger, work, others, base, tip)
    # Stacked work is rebased onto the latest commit of each parent that still waits.
    lower = [other.tip for other in under.waiting if work.id not in other.builds_on]
    new_base, *beside = git(trunk.project, "merge-base", "--independent", *lower or [head]).split()
    onto = new_base
    for commit in beside:
        onto, more = merger.merge(onto, commit, "Merge the work that it builds on")
        conflicts += more
    tip, more = merger.apply(onto, base, tip, work.title)
    return new_base, tip, conflicts + more


def _without(merger: _Merger, work: Work, others: list[Work], base: str, tip: str) -> tuple[str, list[str]]:
    """Reverts the commits of other work that this work has merged. Returns the new tip and its conflicts."""

    def held_by(commit: str, pieces: list[Work]) -> set[str]:
        ahead = git(merger.project, "rev-list", commit, f"^{base}", "--").split()
        return {own for piece in pieces for own in piece.commits}.intersection(ahead)

    conflicts: list[str] = []
    if held := held_by(tip, others):
        for last in git(merger.project, "merge-base", "--independent", *held).split():
            before = git(merger.project, "merge-base", last, base, *held_by(last, [work]))
            tip, more = merger.apply(tip, last, before, "Trial")
            conflicts += more
    return tip, conflicts
