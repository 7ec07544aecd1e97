"""Reads back what became of waiting work outside, and which issues were handed over."""

import json
from dataclasses import dataclass, field
from datetime import timedelta

from mind.life import Life
from mind.work import agenda, delivery, freshness, issues, lineage, review, revising, verdicts, workspaces
from mind.work.ci import read_ci
from mind.work.comments import read_comments
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.secrets.masking import mask_secrets
from storage.tables import remarks, sessions
from storage.tables.work import WORK, Work, change_work, waiting_work
from storage.text import cut
from world.github import pulls
from world.github.client import ForgeError
from world.github.pulls import PullRequest
from world.workspaces import commits, pushing

_A_MOMENT = timedelta(seconds=10)


@dataclass
class Synced:
    news: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def sync(life: Life) -> Synced:
    """Reads what happened to each piece of waiting work. An error in one does not stop the others."""
    with life.database.lease() as db:
        busy = {session.work for session in sessions.unfinished(db)}
        waiting = [work for work in waiting_work(db) if work.project and work.changes and work.id not in busy]
    synced, unfetched = Synced(), {}
    for project in dict.fromkeys(work.project for work in waiting):
        trunk = lineage.trunk_of(life, project)
        try:
            trunk.fetch()
        except IntrusiveError as error:
            unfetched[project] = mask_secrets(f"{trunk.name} could not be fetched: {error}")
    for work in waiting:
        problem = unfetched.get(work.project, "")
        try:
            synced.news += _read_back(life, work.id)
            if not problem:
                synced.news += filter(None, [delivery.deliver_unasked(life, work.id)])
        except IntrusiveError as error:
            problem = problem or mask_secrets(str(error))
        if problem:
            synced.problems.append(f"Work {work.id}: {problem}")
            change_work(life.database, work.id, delivery_problem=problem)
    for listed in (listed for listed in life.config.projects() if listed.path and listed.issue_label):
        try:
            synced.news += issues.put_on_agenda(life, str(listed.path), issues.labelled_issues(listed))
        except ForgeError as error:
            synced.problems.append(mask_secrets(f"The issues of {listed.path} could not be read: {error}"))
        except IntrusiveError:
            continue  # One label may serve projects that are not on GitHub. The scout says so.
    return synced


def _read_back(life: Life, work_id: int) -> list[str]:
    with lock(life.home, "delivery"):
        with life.database.lease() as db:
            # Read now, since a verdict on the work under it changes its row.
            if (work := WORK.get(db, work_id)) is None or verdicts.find(db, work_id).status != "pending":
                return []
            under = lineage.parents_of(db, work)
        request = pulls.read(work.url) if work.url else None
        if request and request.state == "open":
            _follow_the_work_under(life, work, under, request)
            return [*read_comments(life, work, request), *read_ci(life, work, request)]
    # A maintainer may also merge it from the command line, and then close the pull request.
    if (request and request.state == "merged" and not delivery.is_stacked(request)) or _has_landed(
        life, work
    ):
        return _decide(life, work, "merged")
    if request is None:
        _follow_the_work_under(life, work, under, None)
        return []
    if request.state == "closed" and not _was_closed_with_its_base(life, work, request):
        return _decide(life, work, "closed")
    if under.waiting:
        return []
    with lock(life.home, "delivery"):
        news = read_comments(life, work, request)
    change_work(life.database, work.id, url=None, delivery_problem=delivery.NOT_UP_TO_DATE)
    if request.state == "closed":
        fate = f"GitHub closed the pull request of work {work.id} when {request.base} was deleted"
    else:
        fate = f"Work {work.id} was merged into {request.base}, but never reached the base"
    return [f"{fate}, so it waits on.", *news]


def _was_closed_with_its_base(life: Life, work: Work, request: PullRequest) -> bool:
    """GitHub closes a pull request whose base is deleted, as by `gh pr merge --delete-branch` on the one below."""
    if not delivery.is_stacked(request):
        return False
    trunk = lineage.trunk_of(life, work.project)
    if pushing.tip_on(trunk, trunk.destination(work.started_on)[0], request.base):
        return False
    lower = pulls.latest_for(request.repository, request.base)
    # Closing takes each a moment, in either order. Well before the lower one, a person closed it.
    return not (
        lower and lower.closed_at and request.closed_at and lower.closed_at - request.closed_at > _A_MOMENT
    )


def _has_landed(life: Life, work: Work) -> bool:
    return freshness.has_landed(life, work, *filter(None, [_head_on_the_remote(life, work)]))


def _head_on_the_remote(life: Life, work: Work) -> str | None:
    """Nothing more is fetched for work that was never published."""
    trunk = lineage.trunk_of(life, work.project)
    if trunk.remote:
        return trunk.head()
    return pushing.tip_on(trunk, *trunk.destination(work.started_on)) if work.published else None


def _follow_the_work_under(
    life: Life, work: Work, under: lineage.Parents, request: PullRequest | None
) -> None:
    """Has stacked work published again, once the branch under it has changed or was merged."""
    is_settled = not under.rejected and all(other.published == other.tip for other in under.waiting)
    if not (work.published and is_settled and (head := _head_on_the_remote(life, work))):
        return
    trunk, lower = lineage.trunk_of(life, work.project), delivery.top_of(under.waiting)
    best = delivery.possible_bases(work, lower, head)[0]
    can_move = (
        best != work.pushed.onto
        and not commits.conflicts(trunk.project, best, str(work.base), work.tip)
        and pushing.tip_on(trunk, trunk.destination(work.started_on)[0], str(work.branch)) == work.pushed.head
    )
    if can_move or (request and delivery.is_stacked(request) and not lower):
        change_work(life.database, work.id, delivery_problem=delivery.NOT_UP_TO_DATE)


def _decide(life: Life, work: Work, state: str) -> list[str]:
    with lock(life.home, "review"):
        with life.database.lease() as db:
            item = verdicts.decidable(db, work.id, "pending")
            if WORK.get(db, work.id) != work:
                return []  # It has changed since it was read, so it is read again next time.
            if state == "closed":
                verdicts.reject(life, db, item, "its pull request was closed")
        if state == "closed":
            said = [
                f"Work {work.id} is rejected, as its pull request was closed.",
                workspaces.release(life, work.folder),
            ]
        else:
            unpublished = (
                f" Its latest revision, {work.tip[:10]}, was never pushed, and is not part of that."
                if work.published not in (None, work.tip) and not _has_landed(life, work)
                else ""
            )
            said = [
                f"Work {work.id} is accepted, as it was merged.{unpublished}",
                review.accept_work(life, item, work),
                *_carry_over_instructions(life, work),
            ]
    return list(filter(None, said))


def _carry_over_instructions(life: Life, work: Work) -> list[str]:
    """Puts instructions on the agenda if the work was merged before a session took them up."""
    with life.database.lease() as db:
        waiting = [r for r in remarks.on_work(db, work.id) if r.kind == "instruction" and not r.session]
    texts = [
        cut(f"After the merged work {json.dumps(work.title)}: {r.text}", agenda.MAX_TEXT_CHARACTERS)
        for r in waiting
        if r.author == revising.YOU
    ]
    return [
        f"It was merged before your revision, which is now agenda item {item.id}."
        for item in (agenda.add(life, text, work.project, "high", None) for text in texts)
    ]
