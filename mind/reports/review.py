"""The queue, and each item in it with everything that bears on the decision."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from mind.life import Life
from mind.reports.history import SessionView, with_present_steps
from mind.wording import dollars, duration
from mind.work import workspaces
from mind.work.review import find
from storage.db.database import Connection
from storage.tables import decisions, reviews, sessions, steps
from storage.tables.decisions import Decision
from storage.tables.reviews import REVIEWS, Review
from storage.tables.sessions import SESSIONS
from storage.tables.steps import Step
from storage.tables.work import WORK, CheckResult, Work, WorkWarning
from world.git import GitError, head_of
from world.workspaces import commits
from world.workspaces.changes import FileChange

_CHECKS: dict[str | None, str] = {
    "passed": "check passed",
    "failed": "check failed",
    "already-failing": "check already failing",
    "none": "not checked",
}
_PROOFS: dict[str | None, str] = {"shown": "proof shown", "not-shown": "proof not shown"}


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
    base: str | None
    tip: str
    changes: str
    check: CheckResult | None
    proof: str | None
    warnings: list[WorkWarning]
    findings: list[str]
    # For waiting work: the branch that it would go into, and the files that conflict there, where those are known.
    target: str | None
    conflicts: list[str] | None

    @property
    def evidence(self) -> list[str]:
        """In a few words each."""
        words = [_CHECKS.get(self.check), _PROOFS.get(self.proof), "conflicts" * bool(self.conflicts)]
        return [word for word in words if word]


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
    files: list[FileChange]
    sessions: list[SessionView]
    steps: list[StepView]
    decisions: list[Decision]

    def steps_of(self, session: SessionView) -> list[StepView]:
        return [step for step in self.steps if step.session == session.id]


def _item(life: Life, review: Review, work: Work | None) -> Item:
    review, about = life.localised(review), work or Work(review.id, review.title, "")
    target, conflicts = _outlook(work) if work and work.project and review.status == "pending" else (None, [])
    return Item(
        **{key: getattr(review, key) for key in _OF_THE_REVIEW},
        **{key: getattr(about, key) for key in _OF_THE_WORK},
        can_restore=review.can_be_restored,
        check=work.check if work else None,
        target=target,
        conflicts=conflicts,
    )


def _outlook(work: Work) -> tuple[str | None, list[str] | None]:
    target = None
    # A project that has moved is red in `status`, and `accept` says what is wrong.
    with suppress(GitError):
        target = commits.branch_of(str(work.project))
        return target, commits.conflicts(
            str(work.project), head_of(str(work.project)), str(work.base), work.tip
        )
    return target, None


_OF_THE_REVIEW = (
    "id", "kind", "status", "created_at", "decided_at", "reason", "session", "thought", "permissions", "folder"
)  # fmt: skip
_OF_THE_WORK = ("title", "project", "branch", "base", "tip", "changes", "proof", "warnings", "findings")


def _items(life: Life, select: Callable[[Connection], list[Review]]) -> list[Item]:
    """Git is asked once the database is free again."""
    with life.database.lease() as db:
        listed = select(db)
        work = {piece.id: piece for piece in WORK.with_keys(db, [review.id for review in listed])}
    return [_item(life, review, work.get(review.id)) for review in listed]


def list_view(life: Life, *, decided_too: bool = False) -> list[Item]:
    return _items(life, lambda db: REVIEWS.select(db, "ORDER BY id") if decided_too else reviews.pending(db))


def decided_view(life: Life, limit: int) -> list[Item]:
    """Newest first."""
    return _items(life, lambda db: reviews.latest_decided(db, limit))


def _files_and_diff(life: Life, review: Review, work: Work) -> tuple[list[FileChange], str]:
    """From git, for the very commit that `accept` takes. Release 0.1.0 kept a copy, for when git has none."""
    try:
        files = workspaces.of(life, work).changes(work.tip)
    except (GitError, OSError) as error:
        return [], review.detail or f"The diff cannot be read: {error}"
    diff = "".join(change.diff or f"{why_not_shown(change, work)}\n" for change in files)
    return files, diff or review.detail or f"What is left of it is in {work.folder}."


def why_not_shown(change: FileChange, work: Work | Item) -> str:
    where = f"It is in {work.folder}."
    if work.project:
        command = ["git", "-C", work.project, "diff", f"{work.base}..{work.tip}", "--", f":/{change.path}"]
        where = f"To see it: {shlex.join(command)}"
    kind = "binary" if change.not_shown == "binary" else "too large to show here"
    return f"{change.path} ({change.status}, {change.size:,} bytes) is {kind}. {where}"


def show_view(life: Life, item_id: int) -> ItemInFull:
    with life.database.lease() as db:
        review, work = find(db, item_id), WORK.get(db, item_id)
        worked = sessions.on_work(db, item_id) if work else SESSIONS.with_keys(db, [review.session])
        taken = [step for session in worked for step in steps.of_session(db, session.id)]
        calls = [call for session in worked for call in decisions.of_session(db, session.id)]
        shown = with_present_steps(life, db, worked)
    files, diff = _files_and_diff(life, review, work) if work else ([], "")
    return ItemInFull(
        **vars(_item(life, review, work)),
        detail="" if work else review.detail,
        diff=diff,
        files=files,
        sessions=shown,
        steps=[life.localised(StepView(**vars(step))) for step in taken],
        decisions=[*map(life.localised, calls)],
    )
