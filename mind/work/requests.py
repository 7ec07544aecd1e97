"""Takes items out of the review queue once there is nothing left to decide."""

from collections.abc import Collection, Iterable

from mind.life import Life
from storage.db.database import Connection
from storage.tables import reviews
from storage.tables.reviews import REVIEWS, Review


def withdraw(life: Life, db: Connection, items: Iterable[Review], reason: str) -> None:
    for item in items:
        item.status, item.decided_at, item.reason = "withdrawn", life.now(), reason
        REVIEWS.save(db, item)


def withdraw_for_finished_work(
    life: Life, db: Connection, folder: str | None, refused_again: Collection[str] = ()
) -> None:
    """The work did without these calls, so granting one would only pay for another session."""
    waiting = (
        item for item in reviews.in_folder(db, folder) if (item.kind, item.status) == ("request", "pending")
    )
    needless = [item for item in waiting if item.fingerprint not in refused_again]
    withdraw(life, db, needless, "its work was finished without it")
