"""A goal's number over time, for the review of its work."""

from dataclasses import dataclass
from typing import Literal

from mind.life import Life
from mind.wording import counted
from mind.work.goals import aim, number
from storage.db.database import Connection
from storage.tables import sessions
from storage.tables.goals import GOALS, Goal, GoalAttempt, attempts_at
from storage.tables.reviews import REVIEWS, Review
from storage.tables.work import WORK


@dataclass(kw_only=True)
class GoalView(Goal):
    state: Literal["met", "open", "stopped"]
    # The number at the start, and after each attempt that stayed.
    numbers: list[float]
    attempts: list[GoalAttempt]

    @property
    def line(self) -> str:
        return " → ".join(number(value) for value in self.numbers) + (f" {self.unit}" if self.unit else "")

    @property
    def headline(self) -> str:
        return f"Goal: {self.line}" if self.numbers else ""

    @property
    def summary(self) -> str:
        aside = sum(attempt.result == "set-aside" for attempt in self.attempts)
        ending = {"met": "It is met", "open": "It is not met yet", "stopped": "It stopped gaining"}[
            self.state
        ]
        if self.state == "open" and self.until is None:
            ending = "It goes on while it gains"
        kept = counted(sum(attempt.result == "kept" for attempt in self.attempts), "attempt")
        return f"The number should {aim(self)}. {ending}: {kept} kept, {aside} set aside."


def goal_view(life: Life, db: Connection, item: Review) -> GoalView | None:
    """With the parts that were accepted before this work, and without what was rejected or came after it."""
    goal = GOALS.get(db, item.agenda_item) if item.agenda_item else None
    if not (goal and (work := WORK.get(db, item.id))):
        return None
    work_of = {session.id: session.work or 0 for session in sessions.on_agenda_item(db, goal.id)}
    others = REVIEWS.with_keys(db, sorted(set(work_of.values()) - {work.id}))
    left_out = {other.id for other in others if other.status != "accepted" or other.id > work.id}
    attempts = [
        life.localised(attempt)
        for attempt in attempts_at(db, goal.id)
        if work_of.get(attempt.session) not in left_out and attempt.at <= (item.decided_at or attempt.at)
    ]
    stayed = [attempt for attempt in attempts if attempt.result != "set-aside"]
    values = [
        *(attempt.before for attempt in (stayed or attempts)[:1]),
        *(attempt.after for attempt in stayed),
    ]
    numbers = [value for value in values if value is not None]
    is_met = bool(numbers) and values[-1] is not None and goal.is_met_by(numbers[-1])
    is_open = work.unfinished or not work.changes
    state: Literal["met", "open", "stopped"] = "met" if is_met else "open" if is_open else "stopped"
    return GoalView(**vars(goal), state=state, numbers=numbers, attempts=attempts)


def goal_line(life: Life, db: Connection, item_id: int) -> str:
    """Its numbers so far. Empty unless that item of the review is a goal's work."""
    review = REVIEWS.get(db, item_id)
    goal = goal_view(life, db, review) if review else None
    return goal.headline if goal else ""
