"""The step that brings waiting work up to its moved base. A sandboxed agent cannot run git, so it only mends files."""

from contextlib import suppress
from dataclasses import replace

from mind.session.context import SessionContext
from mind.session.results import CaughtUp
from mind.work import lineage
from storage.secrets.masking import mask_secrets
from storage.tables.steps import Step
from storage.tables.work import Work, change_work
from world.git import GitError, git, identity, is_ancestor
from world.workspaces import commits, pushing
from world.workspaces.bench import Bench, bench_folder
from world.workspaces.trunk import Trunk
from world.workspaces.worktree import Worktree


def catch_up(context: SessionContext, step: Step) -> CaughtUp:
    work, workspace, session = context.previous, context.workspace, context.session
    assert work and isinstance(workspace, Worktree), "only waiting work on a project is brought up to date"
    trunk, author = lineage.trunk_of(context.life, work.project), identity(context.life.config.agent.name)
    bench, start = (
        Bench(trunk.project, bench_folder(context.life.home, str(session.id))),
        workspace.tip(),
    )
    theirs = _pushed_by_others(trunk, work)
    try:
        tip, conflicts = _with_theirs(trunk, bench, work, start, theirs, author) if theirs else (start, [])
        base = lineage.advanced_base(trunk, str(work.base), tip)
        if work.stale:
            base, tip, more = _on_the_trunk(context, trunk, bench, base, tip, author)
            conflicts += more
    finally:
        bench.remove()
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


def _with_theirs(
    trunk: Trunk, bench: Bench, work: Work, tip: str, theirs: str, author: dict[str, str]
) -> tuple[str, list[str]]:
    """The published branch shares no commit with the work's own, so only their change is carried over."""
    project, known, taken_in = trunk.project, str(work.pushed.head), work.pushed.taken_in
    if taken_in and is_ancestor(project, known, taken_in):
        known = taken_in
    message = f"Take in what others pushed to {work.branch}"
    merged, conflicts = bench.apply(tip, known, theirs, message, author)
    # If they merged the target, as GitHub's "Update branch" does, what came with that is no part of the work.
    shared = git(project, "merge-base", trunk.head(), theirs, or_exit=1)
    if shared and is_ancestor(project, str(work.base), shared) and not is_ancestor(project, shared, tip):
        parents = ["-p", tip, "-p", shared]
        merged = git(project, "commit-tree", *parents, "-m", message, f"{merged}^{{tree}}", env=author)
    return merged, conflicts


def _on_the_trunk(
    context: SessionContext, trunk: Trunk, bench: Bench, base: str, tip: str, author: dict[str, str]
) -> tuple[str, str, list[str]]:
    """Merges or rebases the work onto the target. Returns the new base and tip, and the files in conflict."""
    work, head = context.previous, trunk.head()
    assert work
    with context.life.database.lease() as db:
        under = lineage.parents_of(db, work)
    # A parent that was squashed would conflict with its own commits in this branch.
    squashed = [
        other
        for other in under.accepted
        if not is_ancestor(trunk.project, other.tip, head)
        and commits.holds(trunk.project, head, str(other.base), other.tip)
    ]
    if not (under.rejected or squashed) and is_ancestor(trunk.project, base, head):
        # The agent's edits join a commit that has conflicts, and a revision must not vanish into a merge.
        if context.session.purpose == "revision" and commits.conflicts(trunk.project, head, base, tip):
            return head, *bench.apply(head, base, tip, work.title, author)
        return head, *bench.merge_leaving_markers(tip, head, f"Merge {trunk.name or trunk.branch()}", author)
    # Its history holds commits that must not come along, so its own diff alone is carried over.
    others = [*under.rejected, *under.waiting, *squashed]
    tip, conflicts = _without(trunk, bench, work, others, base, tip, author)
    # Stacked work is rebased onto the latest commit of each parent that still waits.
    lower = [other.tip for other in under.waiting if work.id not in other.builds_on]
    new_base, *beside = git(trunk.project, "merge-base", "--independent", *lower or [head]).split()
    onto = new_base
    for commit in beside:
        onto, more = bench.merge_leaving_markers(onto, commit, "Merge the work that it builds on", author)
        conflicts += more
    tip, more = bench.apply(onto, base, tip, work.title, author)
    return new_base, tip, conflicts + more


def _without(
    trunk: Trunk, bench: Bench, work: Work, others: list[Work], base: str, tip: str, author: dict[str, str]
) -> tuple[str, list[str]]:
    """Reverts the commits of other work that this work has merged. Returns the new tip and its conflicts."""

    def held_by(commit: str, pieces: list[Work]) -> set[str]:
        ahead = git(trunk.project, "rev-list", commit, f"^{base}", "--").split()
        return {own for piece in pieces for own in piece.commits}.intersection(ahead)

    conflicts: list[str] = []
    if held := held_by(tip, others):
        for last in git(trunk.project, "merge-base", "--independent", *held).split():
            before = git(trunk.project, "merge-base", last, base, *held_by(last, [work]))
            tip, more = bench.apply(tip, last, before, "Trial", author)
            conflicts += more
    return tip, conflicts
