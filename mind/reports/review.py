"""The queue, and each item in it with everything that bears on the decision."""

from dataclasses import dataclass
from datetime import UTC, datetime

from mind.life import Life
from mind.reports.history import SessionView, with_present_steps
from mind.wording import dollars, duration
from mind.work.review import find
from storage.db.database import Connection
from storage.tables import decisions, reviews, sessions, steps
from storage.tables.decisions import Decision
from storage.tables.reviews import REVIEWS, Review
from storage.tables.sessions import SESSIONS
from storage.tables.steps import Step
from storage.tables.work import WORK, CheckResult, Work, WorkWarning


@dataclass(frozen=True)
class Item:
    id: int
    kind: str
    status: str
    title: str
    created_at: datetime
    decided_at: datetime | None
    reason: str
    can_restore: bool
    session: int | None
    thought: str | None
    permissions: list[str]
    folder: str | None
    # The rest is empty for anything but work.
    project: str | None
    branch: str | None
    tip: str
    changes: str
    check: CheckResult | None
    proof: str | None
    warnings: list[WorkWarning]
    findings: list[str]


class StepView(Step):
    @property
    def took(self) -> str:
        if self.ended_at is None:
            return ""
        # Two times of one zone would be subtracted by their wall clocks.
        return duration(self.ended_at.astimezone(UTC) - self.started_at)

    @property
    def cost(self) -> str:
        return dollars(self.cost_usd) if self.role and self.ended_at else ""


@dataclass(frozen=True)
class ItemInFull(Item):
    detail: str
    diff: str
    sessions: list[SessionView]
    steps: list[StepView]
    decisions: list[Decision]

    def steps_of(self, session: SessionView) -> list[StepView]:
        return [step for step in self.steps if step.session == session.id]


def _item(life: Life, review: Review, work: Work | None) -> Item:
    review, about = life.localised(review), work or Work(review.id, review.title, "")
    return Item(
        **{key: getattr(review, key) for key in _OF_THE_REVIEW},
        **{key: getattr(about, key) for key in _OF_THE_WORK},
        can_restore=review.can_be_restored,
        check=work.check if work else None,
    )


_OF_THE_REVIEW = (
    "id", "kind", "status", "created_at", "decided_at", "reason", "session", "thought", "permissions", "folder"
)  # fmt: skip
_OF_THE_WORK = ("title", "project", "branch", "tip", "changes", "proof", "warnings", "findings")


def _items(life: Life, db: Connection, listed: list[Review]) -> list[Item]:
    work = {piece.id: piece for piece in WORK.with_keys(db, [review.id for review in listed])}
    return [_item(life, review, work.get(review.id)) for review in listed]


def list_view(life: Life, *, decided_too: bool = False) -> list[Item]:
    with life.database.lease() as db:
        return _items(life, db, REVIEWS.select(db, "ORDER BY id") if decided_too else reviews.pending(db))


def decided_view(life: Life, limit: int) -> list[Item]:
    """Newest first."""
    with life.database.lease() as db:
        return _items(life, db, reviews.latest_decided(db, limit))


def show_view(life: Life, item_id: int) -> ItemInFull:
    with life.database.lease() as db:
        review, work = find(db, item_id), WORK.get(db, item_id)
        worked = sessions.on_work(db, item_id) if work else SESSIONS.with_keys(db, [review.session])
        taken = [step for session in worked for step in steps.of_session(db, session.id)]
        calls = [call for session in worked for call in decisions.of_session(db, session.id)]
        shown = with_present_steps(life, db, worked)
    return ItemInFull(
        **vars(_item(life, review, work)),
        detail="" if work else review.detail,
        diff=review.detail if work else "",
        sessions=shown,
        steps=[life.localised(StepView(**vars(step))) for step in taken],
        decisions=[*map(life.localised, calls)],
    )
