"""Reads back what became of waiting work outside: merged, closed or commented on."""

import json
from dataclasses import dataclass, field

from mind.life import Life
from mind.wording import counted, listed
from mind.work import agenda, delivery, freshness, lineage, review, revising, verdicts, workspaces
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.secrets.masking import mask_secrets
from storage.tables import remarks, sessions
from storage.tables.remarks import Remark
from storage.tables.work import WORK, Work, change_work, waiting_work
from storage.text import cut
from world import github
from world.git import git, is_ancestor
from world.workspaces import commits, pushing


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
    return synced


def _read_back(life: Life, work_id: int) -> list[str]:
    with life.database.lease() as db:
        # Read now, since a verdict on the work under it changes its row.
        if (work := WORK.get(db, work_id)) is None or verdicts.find(db, work_id).status != "pending":
            return []
        known = {remark.source for remark in remarks.on_work(db, work.id) if remark.source}
        under = lineage.parents_of(db, work)
    request = github.read(work.url, known) if work.url else None
    is_stacked = request is not None and request.base.startswith("intrusive/")
    if request and request.state == "open":
        news = _hear(life, work, request.comments)
        if under.waiting or under.rejected:
            return news
        if is_stacked:
            change_work(life.database, work.id, delivery_problem=delivery.NOT_UP_TO_DATE)
        return news + _hand_back_if_a_squash_is_in_the_way(life, work)
    # A maintainer may also merge it from the command line, and then close the pull request.
    if (request and request.state == "merged" and not is_stacked) or _has_landed(life, work):
        return _decide(life, work, "merged")
    if request and request.state == "closed":
        return _decide(life, work, "closed")
    if request and not under.waiting:
        change_work(life.database, work.id, url=None, delivery_problem=delivery.NOT_UP_TO_DATE)
        return [f"Work {work.id} was merged into {request.base}, but never reached the base, so it waits on."]
    return []


def _has_landed(life: Life, work: Work) -> bool:
    return freshness.has_landed(life, work, *filter(None, [_head_on_the_remote(life, work)]))


def _head_on_the_remote(life: Life, work: Work) -> str | None:
    """Nothing more is fetched for work that was never published."""
    trunk = lineage.trunk_of(life, work.project)
    if trunk.remote:
        return trunk.head()
    return pushing.tip_on(trunk, *trunk.destination(work.started_on)) if work.published else None


def _hand_back_if_a_squash_is_in_the_way(life: Life, work: Work) -> list[str]:
    """Flags work as stale if its parent was squashed, since a forge would merge the parent's commits again."""
    project, trunk = str(work.project), lineage.trunk_of(life, work.project)
    if work.stale or not trunk.name or is_ancestor(project, str(work.base), head := trunk.head()):
        return []
    fork = git(project, "merge-base", head, work.tip, or_exit=1)
    if not (fork and commits.conflicts(project, head, fork, work.tip)):
        return []
    detail = "The work that it builds on was squashed, and its pull request conflicts with that."
    change_work(life.database, work.id, stale="conflict", stale_detail=detail, compared_with=head)
    return [f"Work {work.id} is rebuilt at night. {detail}"]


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


def _hear(life: Life, work: Work, comments: list[github.Comment]) -> list[str]:
    with life.database.lease() as db:
        # Another sync may have read them too.
        known = {remark.source for remark in remarks.on_work(db, work.id)}
        new = [comment for comment in comments if comment.key not in known]
        for comment in new:
            if comment.can_write:
                revising.instruct(life, db, work.id, comment.author, comment.text, comment.key)
            else:
                revising.add_remark(
                    db, Remark(0, work.id, life.now(), "comment", comment.author, comment.text, comment.key)
                )
    said = []
    if team := [comment.author for comment in new if comment.can_write]:
        said.append(f"Work {work.id} goes back to the agent, with {_comments_by(team)}.")
    if others := [comment.author for comment in new if not comment.can_write]:
        said.append(f"Work {work.id} has {_comments_by(others)}. Without write access, that is only data.")
    return said


def _comments_by(authors: list[str]) -> str:
    return f"{counted(len(authors), 'comment')} by {listed(list(dict.fromkeys(authors)))}"
