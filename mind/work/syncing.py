"""Reads back what became of waiting work outside: merged, closed or commented on."""

from dataclasses import dataclass, field

from mind.life import Life
from mind.work import delivery, freshness, lineage, review, revising, verdicts, workspaces
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.secrets.masking import mask_secrets
from storage.tables import remarks, sessions
from storage.tables.remarks import Remark
from storage.tables.work import WORK, Work, change_work, waiting_work
from world import github
from world.workspaces import pushing


@dataclass
class Synced:
    news: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def sync(life: Life) -> Synced:
    """One piece's trouble holds up no other, and whatever could not be read is read the next time."""
    with life.database.lease() as db:
        busy = {session.work for session in sessions.unfinished(db)}
        waiting = [work for work in waiting_work(db) if work.project and work.changes and work.id not in busy]
    synced = Synced()
    for project in dict.fromkeys(work.project for work in waiting):
        try:
            lineage.trunk_of(life, project).fetch()
        except IntrusiveError as error:
            synced.problems.append(mask_secrets(f"{project}: {error}"))
    for work in waiting:
        try:
            synced.news += _read_back(life, work)
            synced.news += filter(None, [delivery.deliver_unasked(life, work.id)])
        except IntrusiveError as error:
            synced.problems.append(problem := mask_secrets(f"Work {work.id}: {error}"))
            change_work(life.database, work.id, delivery_problem=problem.partition(": ")[2])
    return synced


def _read_back(life: Life, work: Work) -> list[str]:
    if not work.url:
        return (
            _decide(life, work, "merged")
            if freshness.has_landed(life, work, *_on_the_remote(life, work))
            else []
        )
    with life.database.lease() as db:
        known = {remark.source for remark in remarks.on_work(db, work.id) if remark.source}
    request = github.read(work.url, known)
    if request.state != "open":
        # A maintainer may merge it from the command line, and then close the pull request.
        is_merged = request.state == "merged" or freshness.has_landed(life, work, *_on_the_remote(life, work))
        return _decide(life, work, "merged" if is_merged else "closed")
    return [_hear(life, work, comment) for comment in request.comments]


def _on_the_remote(life: Life, work: Work) -> list[str]:
    """Nothing is fetched for work that was never published."""
    trunk = lineage.trunk_of(life, work.project)
    if not work.published or trunk.remote:
        return []
    tip = pushing.tip_on(trunk, trunk.publishing_remote(), work.started_on or trunk.branch())
    return [tip] if tip else []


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
            unpublished = " Its latest revision was never pushed, and is not part of that." * (
                work.published not in (None, work.tip)
            )
            said = [
                f"Work {work.id} is accepted, as it was merged.{unpublished}",
                review.accept_work(life, item, work),
            ]
    return list(filter(None, said))


def _hear(life: Life, work: Work, comment: github.Comment) -> str:
    with life.database.lease() as db:
        # Another sync may have read it too.
        if comment.key not in {remark.source for remark in remarks.on_work(db, work.id)}:
            if comment.can_write:
                revising.instruct(life, db, work.id, comment.author, comment.text, comment.key)
            else:
                revising.add_remark(
                    db, Remark(0, work.id, life.now(), "comment", comment.author, comment.text, comment.key)
                )
    if comment.can_write:
        return f"Work {work.id} goes back to the agent, with a comment by {comment.author}."
    return f"Work {work.id} has a comment by {comment.author}, who has no write access. It is kept as data."
