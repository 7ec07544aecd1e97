"""Takes an accepted piece of work out again, with a new commit."""

from mind.life import Life
from mind.work import accepting, lineage, verdicts
from mind.work.accepting import Merge
from mind.work.clean_commits import Progress, commit_as_user, fit_to_send
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.tables.work import WORK, Work
from world.workspaces import commits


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
        merge = _plan(life, work, reason, anyway, progress)
        with accepting.uninterrupted():
            said = accepting.carry_out(life, merge, f"Took work {item_id} out of")
            with life.database.lease() as db:
                verdicts.revert(life, db, item, work, reason)
    return said


def _plan(life: Life, work: Work, reason: str, anyway: bool, progress: Progress) -> Merge:
    """Reverses the work's diff, which works whether it was merged, rebased or squashed."""
    trunk = lineage.trunk_of(life, work.project)
    trunk.fetch()
    merge = Merge.onto(trunk, [], f"intrusive review revert {work.id}")
    progress(f"Taking it out of {merge.branch}, which is at {merge.start[:10]}")
    # What it builds on stays in.
    base, *beside = lineage.own_bases(work, lineage.parents_in(life, work, merge.start))
    for other in beside:
        base, _ = commits.merged(trunk.project, base, [str(work.base)], other)
    trial, conflicts = commits.applied(trunk.project, merge.start, work.tip, base)
    if conflicts:
        raise IntrusiveError(
            f"Nothing was changed, because later commits build on work {work.id} in {', '.join(conflicts)}. "
            "Put its removal on the agenda, or take it out by hand."
        )
    if commits.tree_of(trunk.project, trial) == commits.tree_of(trunk.project, merge.start):
        raise IntrusiveError(f"Nothing was changed, because {merge.branch} does not hold work {work.id}.")
    merge.after, message = trial, fit_to_send(life, work, f'Revert "{work.title}"\n\n{reason}')
    with accepting.checkers(life, merge, "accept") as checker_of, accepting.refusing([], merge.command):
        verdict = accepting.judge(life, merge, checker := checker_of(work.project), anyway, progress)
        draft = merge.start, trial, message, merge.branch
        merge.after, remark = commit_as_user(
            life, work, *draft, credits_agent=False, anyway=anyway, progress=progress, checker=checker
        )
        accepting.pass_results_on(checker, trial, merge.after)
    merge.remarks += filter(None, [verdict, remark])
    return merge
