"""The human's control of evolution: proposals and rollbacks."""

from datetime import timedelta
from typing import Literal

from mind.life import Life
from mind.wording import counted
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.tables import adaptations
from storage.tables.adaptations import ADAPTATIONS, Adaptation, Area, Change, Weights
from storage.tables.reviews import REVIEWS, Review

# The evidence behind a change outlasts its rollback, and would otherwise bring it back the next night.
HELD_FOR = timedelta(days=14)
_AFTER_REVIEW: dict[str, Literal["applied", "rejected"]] = {"accepted": "applied", "rejected": "rejected"}
AREA_NAMES: dict[Area, str] = {
    "day": "day thought",
    "night": "night thought",
    "mood": "mood",
    "hour": "pop-in hours",
}
MODES = {
    "full": "It applies what it learns by itself.",
    "restricted": "It applies what it learns only when you approve.",
    "off": "Evolution is off, so nothing that it learned is in use.",
}


def describe(change: Change) -> str:
    where = f" in {change['project']}" if "project" in change else ""
    subject = f"{change['name']} ({AREA_NAMES[change['area']]}{where})"
    return f"{subject} ×{change['before']:.2f} → ×{change['after']:.2f}: {change['evidence']}"


def held(life: Life, db: Connection) -> set[tuple[Area, str | None, str]]:
    """The weights that were rolled back or rejected lately, and so stay put: by area, project and name."""
    undone = adaptations.undone_since(db, life.now() - HELD_FOR)
    return {
        (change["area"], change.get("project"), change["name"])
        for adaptation in undone
        for change in adaptation.changes
    }


def submit(life: Life, db: Connection, changes: list[Change], weights: Weights) -> Adaptation | None:
    """Applies the changes, or proposes them. At most one proposal waits, and it is the newest."""
    needs_approval, waiting = life.config.evolution.mode == "restricted", adaptations.proposed(db)
    if waiting and needs_approval and waiting.changes == changes:
        return waiting
    _withdraw_proposal(life, db, "newer evidence replaced it")
    if not changes:
        return None
    adaptation = Adaptation(ADAPTATIONS.next_id(db), life.now(), "applied", changes, weights)
    if needs_approval:
        title = f"Change {counted(len(changes), 'learned weight')}, above all {changes[0]['name']}"
        item = Review(
            REVIEWS.next_id(db), "evolution", life.now(), title, detail="\n".join(map(describe, changes))
        )
        adaptation.status, adaptation.review = "proposed", REVIEWS.save(db, item).id
    return ADAPTATIONS.save(db, adaptation)


def _withdraw_proposal(life: Life, db: Connection, reason: str) -> None:
    if (waiting := adaptations.proposed(db)) and (item := REVIEWS.get(db, waiting.review)):
        waiting.status = item.status = "withdrawn"
        item.decided_at, item.reason = life.now(), reason
        ADAPTATIONS.save(db, waiting)
        REVIEWS.save(db, item)


def follow_decision(life: Life, db: Connection, item: Review) -> None:
    if not (adaptation := adaptations.of_review(db, item.id) if item.kind == "evolution" else None):
        return
    if item.status == "pending" and adaptations.is_outdated(db, adaptation):
        raise IntrusiveError(f"Proposal {item.id} is out of date: evolution has moved on since.")
    adaptation.status = _AFTER_REVIEW.get(item.status, "proposed")
    adaptation.undone_at = life.now() if item.status == "rejected" else None
    ADAPTATIONS.save(db, adaptation)


def roll_back(life: Life, adaptation_id: int | None = None) -> list[Adaptation]:
    """Undoes an adaptation, by default the newest, and every later one, since they build on it."""
    with lock(life.home, "review"), life.database.lease() as db:
        first = adaptations.in_force(db) if adaptation_id is None else ADAPTATIONS.get(db, adaptation_id)
        if first is None or first.status != "applied":
            which = "No adaptation is" if adaptation_id is None else f"Adaptation {adaptation_id} is not"
            raise IntrusiveError(f"{which} in force. `intrusive evolution history` lists them.")
        _withdraw_proposal(life, db, "what it built on was rolled back")
        undone, now = adaptations.applied_from(db, first.id), life.now()
        for adaptation in undone:
            adaptation.status, adaptation.undone_at = "rolled-back", now
            ADAPTATIONS.save(db, adaptation)
    return undone


def redo(life: Life) -> list[Adaptation]:
    """Takes the last rollback back."""
    with lock(life.home, "review"), life.database.lease() as db:
        if not (undone := adaptations.last_rolled_back(db)):
            raise IntrusiveError(
                "There is no rollback to take back, or evolution has moved on since the last one."
            )
        _withdraw_proposal(life, db, "a rollback was taken back")
        for adaptation in undone:
            adaptation.status, adaptation.undone_at = "applied", None
            ADAPTATIONS.save(db, adaptation)
    return undone
