"""Which work builds on which. It is read from the commits, so it also holds when the agent merged a branch itself."""

from dataclasses import dataclass

from mind.life import Life
from storage.db.database import Connection
from storage.tables.reviews import REVIEWS
from storage.tables.work import WORK, Work, last_accepted, not_accepted, waiting_work
from world.git import git, is_ancestor
from world.workspaces import commits
from world.workspaces.trunk import Trunk

ACCEPTED_TO_TRACE = 200


@dataclass(frozen=True)
class Parents:
    """The work that a piece builds on, grouped by status."""

    waiting: list[Work]
    # Also what was withdrawn or reverted.
    rejected: list[Work]
    accepted: list[Work]


def trunk_of(life: Life, project: str | None) -> Trunk:
    assert project, "only work on a project has a trunk"
    return Trunk(project, life.config.project(project).base)


def advanced_base(trunk: Trunk, base: str, tip: str) -> str:
    """The base, moved up to the last commit of the target that the work has merged."""
    shared = git(trunk.project, "merge-base", trunk.head(), tip, or_exit=1)
    return shared if shared not in ("", base, tip) and is_ancestor(trunk.project, base, shared) else base


def trace(life: Life, work: Work, known: Work | None) -> None:
    """Sets the work's own commits, and the other work whose commits it contains."""
    trunk = trunk_of(life, work.project)
    with life.database.lease() as db:
        # Accepted work is squashed, so its own commits stay outside the target too.
        candidates = [*not_accepted(db), *last_accepted(db, work.project, ACCEPTED_TO_TRACE)]
    others = sorted((o for o in candidates if o.branch and o.folder != work.folder), key=lambda o: o.id)
    unmerged = set(git(trunk.project, "rev-list", work.tip, f"^{trunk.head()}", "--").split())
    ahead = [
        c for c in git(trunk.project, "rev-list", work.tip, f"^{work.base}", "--").split() if c in unmerged
    ]
    claimed = {commit for other in others for commit in other.commits}
    # Those of earlier versions stay, since other work may still hold them.
    work.commits = list(
        dict.fromkeys([*(known.commits if known else ()), *(c for c in ahead if c not in claimed)])
    )
    work.builds_on = [other.id for other in others if not unmerged.isdisjoint(other.commits)]


def parents_of(db: Connection, work: Work) -> Parents:
    statuses = (
        {item.id: item.status for item in REVIEWS.with_keys(db, work.builds_on)} if work.builds_on else {}
    )
    others = WORK.with_keys(db, list(statuses)) if statuses else []
    return Parents(
        waiting=[other for other in others if statuses[other.id] == "pending"],
        rejected=[other for other in others if statuses[other.id] not in ("pending", "accepted")],
        accepted=[other for other in others if statuses[other.id] == "accepted"],
    )


def parents_in(life: Life, work: Work, head: str) -> list[Work]:
    """The accepted work that it builds on, and that this commit holds."""
    with life.database.lease() as db:
        accepted = parents_of(db, work).accepted
    return [other for other in accepted if commits.holds(str(work.project), head, str(other.base), other.tip)]


def own_bases(work: Work, parents: list[Work]) -> list[str]:
    """Where its own change starts. Its diff also holds any of these parents that the agent merged."""
    project, base = str(work.project), str(work.base)
    ahead = git(project, "rev-list", work.tip, f"^{base}", "--").split()
    held = {own for other in parents for own in other.commits}.intersection(ahead)
    return git(project, "merge-base", "--independent", base, *held).split() if held else [base]


def applied(
    work: Work, head: str, parents: list[Work], aside: dict[str, str] | None = None
) -> tuple[str, list[str]]:
    """A trial commit with the work's diff applied to `head`, and the files in conflict. `head` holds `parents`."""
    project, base = str(work.project), str(work.base)
    commit, conflicts = commits.merged(project, head, [base], work.tip, aside)
    if not conflicts or (bases := own_bases(work, parents)) == [base]:
        return commit, conflicts
    # The lines of a parent that the agent merged would conflict with their own squash.
    settled, remaining = commits.merged(project, head, bases, work.tip, aside)
    differing = git(project, "diff-tree", "-r", "-z", "--name-only", commit, settled, env=aside).split("\0")
    # Outside the conflicts, it must do just what the diff shows.
    return (settled, remaining) if set(differing[:-1]) <= set(conflicts) else (commit, conflicts)


def conflicts_with(life: Life, work: Work, head: str) -> list[str]:
    """The files in which `accept` would find a conflict. Work is only tried once what it builds on is in."""
    with life.database.lease() as db:
        under = parents_of(db, work)
    project = str(work.project)
    if (
        (under.waiting or under.rejected)
        and not work.stale
        and not is_ancestor(project, str(work.base), head)
    ):
        return []
    if not (conflicts := commits.conflicts(project, head, str(work.base), work.tip)) or not under.accepted:
        return conflicts
    with commits.objects_aside(project) as aside:
        return applied(work, head, parents_in(life, work, head), aside)[1]


def flag_work_on_rejected_parents(db: Connection) -> None:
    """Call it after any change to the queue. A stack is rebuilt from the bottom, one piece at a time."""
    waiting = waiting_work(db)
    under = {work.id: parents_of(db, work) for work in waiting}
    for work in waiting:
        rejected = under[work.id].rejected
        # Of two that have merged each other, the older goes first.
        lower = [o for o in under[work.id].waiting if o.id < work.id or work.id not in o.builds_on]
        if rejected and not any(under[other.id].rejected for other in lower):
            work.stale = "rejected-base"
            work.stale_detail = f"It builds on work {rejected[0].id}, which was turned down."
        elif work.stale == "rejected-base":
            work.stale, work.stale_detail, work.compared_with = None, "", None
        else:
            continue
        WORK.save(db, work)


def built_on(db: Connection, work: int) -> list[Work]:
    return [other for other in waiting_work(db) if work in other.builds_on]
