"""The one queue of things that wait for the human."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from storage.db.database import Connection
from storage.db.search import Search, Where
from storage.db.table import Table

Status = Literal["pending", "accepted", "rejected", "withdrawn", "reverted"]


@dataclass
class Review:
    """Work has a row with the same id in `work`. A request is for one tool call (`fingerprint`), or else for a thought.

    `settled` means that nothing is left to do: an accepted request has had its session, or rejected work is gone.
    An item that has a session reads `thought`, `agenda_item` and `folder` from it.
    """

    id: int
    kind: Literal["work", "request", "agenda", "evolution"]
    created_at: datetime
    title: str
    session: int | None = None
    thought: str | None = None
    detail: str = ""
    permissions: list[str] = field(default_factory=list)
    fingerprint: str = ""
    status: Status = "pending"
    decided_at: datetime | None = None
    reason: str = ""
    settled: bool = False
    agenda_item: int | None = None
    # For a request, the work whose rejection took it along.
    rejected_with: int | None = None
    folder: str | None = None

    @property
    def is_unused_grant(self) -> bool:
        return (self.kind, self.status, self.settled) == ("request", "accepted", False)

    @property
    def can_be_restored(self) -> bool:
        return self.status == "rejected" and not self.settled


REVIEWS = Table("reviews", Review, ("thought", "agenda_item"), view="full_reviews", joined=("folder",))
LAST_DECIDED_FIRST = "decided_at DESC, id DESC"


def pending(db: Connection) -> list[Review]:
    return REVIEWS.select(db, "WHERE status = 'pending' ORDER BY id")


def decided(search: Search) -> Where:
    in_project = "session IN (SELECT id FROM sessions WHERE project = ?)"
    texts = "title, reason, thought, status"
    return search.where(texts=texts, time="decided_at", in_project=in_project).also("status != 'pending'")


def granted_requests(db: Connection) -> list[Review]:
    """The accepted requests that no session has used yet."""
    return REVIEWS.select(
        db, "WHERE kind = 'request' AND status = 'accepted' AND NOT settled ORDER BY decided_at"
    )


def in_folder(db: Connection, folder: str | None) -> list[Review]:
    return REVIEWS.select(db, "WHERE folder = ? ORDER BY id", folder)


def requests_from(db: Connection, work: int) -> list[Review]:
    clause = "WHERE kind = 'request' AND session IN (SELECT id FROM sessions WHERE work = ?) ORDER BY id"
    return REVIEWS.select(db, clause, work)


def standing_thought_requests(db: Connection, rejected_after: datetime) -> list[Review]:
    clause = "WHERE kind = 'request' AND fingerprint = '' AND NOT settled AND (status != 'rejected' OR decided_at > ?)"
    return REVIEWS.select(db, clause, rejected_after)


def rejected_work_before(db: Connection, moment: datetime) -> list[Review]:
    return REVIEWS.select(
        db, "WHERE kind = 'work' AND status = 'rejected' AND NOT settled AND decided_at < ?", moment
    )
