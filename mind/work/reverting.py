"""Takes an accepted piece of work out again, with a new commit."""

from mind.evidence.checking import checker_for
from mind.life import Life
from mind.work import verdicts
from mind.work.accepting import Merge, Progress, carry_out, judge
from mind.work.lineage import trunk_of
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.secrets.masking import mask_secrets
from storage.tables.work import WORK, Work
from world.git import git, identity


def revert(
    life: Life, item_id: int, reason: str = "", *, anyway: bool = False, progress: Progress = lambda _: None
) -> str:
    with lock(life.home, "review"):
        with life.database.lease() as db:
            item, work = verdicts.decidable(db, item_id, "accepted"), WORK.get(db, item_id)
        if work is None or not work.project:
            raise IntrusiveError(
                f"Item {item_id} is not work on a project, so there is no commit to take out."
            )
        if work.base == work.tip:
            raise IntrusiveError(
                f"There is no record of the commit that work {item_id} began from. "
                f"Its last commit is {work.tip[:10]}, for `git revert`."
            )
        said = carry_out(
            _plan(life, work, mask_secrets(reason), anyway, progress), f"Took work {item_id} out of"
        )
        with life.database.lease() as db:
            verdicts.revert(life, db, item, work, reason)
    return said


def _plan(life: Life, work: Work, reason: str, anyway: bool, progress: Progress) -> Merge:
    """Reverses the work's diff on a bench, which works whether it was merged, rebased or squashed."""
    trunk, project = trunk_of(life, work.project), life.config.project(work.project)
    trunk.fetch()
    merge = Merge.onto(trunk, [], f"intrusive review revert {work.id}")
    checker = checker_for(life.home, project, merge.start, "accept", life.timestamp)
    progress(f"Taking it out of {merge.branch}, which is at {merge.start[:10]}")
    try:
        message, author = f'Revert "{work.title}"\n\n{reason}', identity(life.config.agent.name)
        merge.after, conflicts = checker.bench.apply(merge.start, work.tip, str(work.base), message, author)
        if conflicts:
            raise IntrusiveError(
                f"Nothing was changed, because later commits build on work {work.id} in {', '.join(conflicts)}. "
                "Put its removal on the agenda, or take it out by hand."
            )
        if not git(trunk.project, "diff-tree", "-r", "--name-only", merge.start, merge.after):
            raise IntrusiveError(f"Nothing was changed, because {merge.branch} does not hold work {work.id}.")
        merge.remarks += filter(None, [judge(life, merge, project, checker, anyway, progress)])
    finally:
        checker.bench.remove()
    return merge
