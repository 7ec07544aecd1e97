"""Whose turn it is with each item in the queue, and in which order they deserve the human's attention."""

from typing import NamedTuple

from mind.life import Life
from mind.reports.review import Item, list_view
from mind.session.choosing import MAX_FAILED_REFRESHES, is_still_wanted
from storage.db.database import Connection
from storage.tables import remarks, sessions
from storage.tables.work import Work, waiting_work


class Queue(NamedTuple):
    # Questions, then work by its evidence, then requests and proposals.
    to_decide: list[Item]
    with_the_agent: list[Item]

    @property
    def items(self) -> list[Item]:
        return [*self.to_decide, *self.with_the_agent]


def queue_view(life: Life) -> Queue:
    items = sorted(list_view(life), key=_rank)
    with life.database.lease() as db:
        away = with_the_agent(life, db)
    return Queue([item for item in items if item.id not in away], [item for item in items if item.id in away])


def with_the_agent(life: Life, db: Connection) -> set[int]:
    """The waiting work that was sent back, is in a session now, or is stale and will be brought up to date."""
    in_hand = {session.work for session in sessions.unfinished(db)}
    return {*remarks.sent_back(db)} | {
        work.id
        for work in waiting_work(db)
        if work.id in in_hand or (work.stale and not work.question and not _is_given_up(life, db, work))
    }


def _is_given_up(life: Life, db: Connection, work: Work) -> bool:
    latest = [s for s in sessions.on_work(db, work.id) if s.status != "skipped"][-MAX_FAILED_REFRESHES:]
    if not (latest and is_still_wanted(life, db, latest[-1])):
        return True
    return sum(s.purpose == "refresh" and s.status != "done" for s in latest) == MAX_FAILED_REFRESHES


def _rank(item: Item) -> tuple[int, ...]:
    return (
        not item.question,
        item.kind != "work",
        item.check == "failed" or bool(item.conflicts or item.stale),
        item.check != "passed",
        bool(item.warnings),
        bool(item.unfinished or item.is_cut_short),
        item.proof != "shown",
        item.id,
    )
