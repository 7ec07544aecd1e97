"""Sessions, past and present."""

from dataclasses import dataclass, field
from typing import Any

from mind.life import Life
from storage.db.database import Connection
from storage.tables import sessions
from storage.tables.reviews import REVIEWS
from storage.tables.sessions import Session
from storage.tables.steps import present_steps


@dataclass
class SessionView(Session):
    # Too long for a list. `why --session` shows them.
    odds: list[dict[str, Any]] = field(default_factory=list, repr=False)
    # What it is doing now, while it runs.
    step: str | None = None

    @property
    def is_unguarded(self) -> bool:
        """False while it runs, since the guard may have had no call to see yet."""
        return self.guarded is False and self.status != "running"


def session_view(life: Life, session: Session, step: str | None = None) -> SessionView:
    return life.localised(SessionView(**vars(session), step=step))


def with_present_steps(life: Life, db: Connection, listed: list[Session]) -> list[SessionView]:
    steps = present_steps(db) if any(session.status == "running" for session in listed) else {}
    return [session_view(life, session, steps.get(session.id)) for session in listed]


@dataclass(frozen=True)
class JudgedSession:
    session: SessionView
    # As in `Judgement`.
    result: str
    # Accepted, rejected, reverted or pending, if it left something to judge; and the human's reason.
    verdict: str | None
    verdict_reason: str


def judged(life: Life, db: Connection, listed: list[Session]) -> list[JudgedSession]:
    judgements = sessions.judgements_of(db, [session.id for session in listed])
    work = REVIEWS.with_keys(db, [session.work for session in listed if session.work])
    reverted = {review.id for review in work if review.status == "reverted"}
    return [
        JudgedSession(
            session,
            (found := judgements[session.id]).result,
            "reverted" if found.verdict and session.work in reverted else found.verdict,
            found.verdict_reason,
        )
        for session in with_present_steps(life, db, listed)
    ]


def history_view(life: Life, limit: int | None) -> list[SessionView]:
    """Oldest first."""
    with life.database.lease() as db:
        return with_present_steps(life, db, sessions.latest(db, limit)[::-1])


def session_of_run(life: Life, flow_run: str) -> SessionView | None:
    with life.database.lease() as db:
        session = sessions.of_flow_run(db, flow_run)
    return session_view(life, session) if session else None
