"""The agenda: what the human asked for comes before random thoughts, and carries over until it is done."""

import os
from datetime import timedelta
from typing import Literal

from mind.life import Life
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.secrets.masking import mask_secrets
from storage.tables import reviews, sessions
from storage.tables.agenda import AGENDA, AgendaItem, Priority, live_items
from storage.tables.reviews import REVIEWS, Review

MAX_TEXT_CHARACTERS = 8000
LOOSE_ENDS_LAST = timedelta(days=14)
# An item that gets nowhere must not take the whole night.
TRIES_PER_DAY = 2
_AFTER_REVIEW: dict[str, Literal["open", "declined"]] = {"accepted": "open", "rejected": "declined"}


def _checked(text: str) -> str:
    if not 0 < len(text.strip()) <= MAX_TEXT_CHARACTERS:
        raise IntrusiveError(
            f"An agenda item needs between 1 and {MAX_TEXT_CHARACTERS:,} characters of text."
        )
    return mask_secrets(text.strip())


def add(
    life: Life, text: str, project: str | None, priority: Priority, lasts: timedelta | None
) -> AgendaItem:
    with life.database.lease() as db:
        item = AgendaItem(AGENDA.next_id(db), _checked(text), "human", life.now(), "open", priority, project)
        item.expires_at = life.now() + lasts if lasts else None
        return AGENDA.save(db, item)


def propose(life: Life, db: Connection, text: str, project: str | None) -> AgendaItem:
    """Only the human gives instructions, so what the agent writes waits in review."""
    text = _checked(text)
    if same := next(
        (item for item in live_items(db, life.now()) if (item.text, item.project) == (text, project)), None
    ):
        return same
    item = AGENDA.save(
        db, AgendaItem(AGENDA.next_id(db), text, "agent", life.now(), "proposed", "low", project)
    )
    proposal = Review(
        REVIEWS.next_id(db), "agenda", life.now(), text[:200], thought=item.thought, detail=text
    )
    proposal.agenda_item = item.id
    REVIEWS.save(db, proposal)
    return item


def follow_decision(life: Life, db: Connection, review: Review) -> None:
    """A proposal opens or is declined with its review, and an item is done once its work is accepted."""
    if not (item := review.agenda_item and AGENDA.get(db, review.agenda_item)):
        return
    if review.kind == "agenda":
        item.status = _AFTER_REVIEW.get(review.status, "proposed")
        item.expires_at = life.now() + LOOSE_ENDS_LAST if item.status == "open" else None
    elif (review.kind, review.status) == ("work", "accepted"):
        item.status = "done"
    AGENDA.save(db, item)


def finish(db: Connection, item_id: int) -> AgendaItem | None:
    if (item := AGENDA.get(db, item_id)) and item.status == "open":
        item.status = "done"
        return AGENDA.save(db, item)
    return None


def close(life: Life, item_id: int) -> None:
    with life.database.lease() as db:
        if not finish(db, item_id):
            raise IntrusiveError(f"There is no open item {item_id}. See `intrusive agenda list`.")


def ready_items(life: Life, db: Connection) -> list[AgendaItem]:
    """The open items that are not being worked on or waiting for review, in the order to take them."""
    items = [item for item in live_items(db, life.now()) if item.status == "open"]
    if not items:
        return []
    busy = {entry.agenda_item for entry in reviews.pending(db)}
    busy |= {entry.agenda_item for entry in sessions.unfinished(db)}
    tried = [session.agenda_item for session in sessions.of_day(db, life.today()) if session.has_result]
    ready = [item for item in items if item.id not in busy and tried.count(item.id) < TRIES_PER_DAY]
    # One that keeps getting nowhere lets the others go first.
    rounds = {item.id: len(sessions.on_agenda_item(db, item.id)) // TRIES_PER_DAY for item in ready}
    reachable = (item for item in ready if not item.project or os.path.isdir(item.project))
    return sorted(reachable, key=lambda item: (item.author != "human", rounds[item.id]))
