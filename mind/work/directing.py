"""The human's changes to an agenda item: its text and terms, its place in the order, and its project."""

import re
from dataclasses import replace
from typing import Any

from mind.life import Life
from mind.work import agenda, locating, requests, workspaces
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.tables import remarks, sessions
from storage.tables.agenda import AGENDA, AgendaItem, live_items
from storage.tables.leads import of_agenda_item
from storage.tables.reviews import REVIEWS
from storage.tables.sessions import SESSIONS
from storage.tables.work import WORK, Work
from world.git import head_of


def edit(life: Life, item_id: int, **changes: Any) -> AgendaItem:
    """Sets those fields of the item. They hold from its next session."""
    with life.database.lease() as db:
        before = agenda.editable(life, db, item_id)
        item = agenda.checked(db, replace(before, **changes))
        if (item.text, item.usd, item.permissions) != (before.text, before.usd, before.permissions):
            agenda.start_afresh(life, db, item)
        return AGENDA.save(db, item)


def reorder(life: Life, item_id: int, place: int) -> AgendaItem:
    """Makes it the human's own, at that place among their items, with the priority of its new neighbour."""
    with life.database.lease() as db:
        item = agenda.editable(life, db, item_id)
        order = [one for one in live_items(db, life.now()) if one.author == "human" and one.id != item.id]
        index = min(place - 1, len(order))
        around = [one.priority for one in order[max(index - 1, 0) : index + 1]]
        if around and item.priority not in around:
            item.priority = around[-1]
        if item.author != "human":
            item.author, item.expires_at = "human", None
        order.insert(index, item)
        # An item that was never placed sorts by its id, so later ones still come after these.
        for one, position in zip(order, sorted(one.id for one in order), strict=True):
            one.position = position
            AGENDA.save(db, one)
    return item


def relocate(life: Life, item_id: int, project: str, answer: str = "") -> AgendaItem:
    """Moves it to another project. Its questions and requests are withdrawn, and the answers go with it."""
    head_of(project)
    with lock(life.home, "review"), life.database.lease() as db:
        item = agenda.editable(life, db, item_id)
        if lead := of_agenda_item(db, item.id):
            if lead.project != project:
                raise IntrusiveError(f"Item {item.id} is about a lead in {lead.project}, so it stays there.")
        if any(s.agenda_item == item.id and s.project != project for s in sessions.unfinished(db)):
            raise IntrusiveError(f"A session is working on item {item.id}. Wait, or run `intrusive pause`.")
        left_behind = [
            entry
            for entry in agenda.waiting_on(db, item.id, "work", "request")
            if (session := SESSIONS.get(db, entry.session)) and session.project != project
        ]
        for work in WORK.with_keys(db, [entry.id for entry in left_behind]):
            _take_answers_along(db, item, work)
        requests.withdraw(life, db, left_behind, f"its agenda item moved to {project}")
        item.project, item.text = project, f"{item.text}\n\n{answer}"
        agenda.start_afresh(life, db, item)
        item = AGENDA.save(db, agenda.checked(db, item))
    for folder in {entry.folder for entry in left_behind}:
        workspaces.release(life, folder)
    return item


def _take_answers_along(db: Connection, item: AgendaItem, work: Work) -> None:
    if work.changes:
        raise IntrusiveError(
            f"Item {item.id} has work waiting in {work.project or 'a folder of its own'}. "
            f"Decide on that first: `intrusive review show {work.id}`."
        )
    for remark in remarks.on_work(db, work.id):
        if remark.kind == "instruction":
            item.text += f"\n\n{remark.text}"


def follow_answer(life: Life, review_id: int, answer: str) -> str:
    """Moves an item whose question is answered with another project. Returns what it did, if anything."""
    with life.database.lease() as db:
        entry, work = REVIEWS.get(db, review_id), WORK.get(db, review_id)
        item = AGENDA.get(db, entry.agenda_item) if entry and entry.status == "pending" else None
        if not (entry and item and entry.session) or entry.kind == "request":
            return ""
        if of_agenda_item(db, item.id) or (work and work.changes):
            return ""
        present = sessions.on_agenda_item(db, item.id)[-1].project
    project = locating.project_named(life, answer)
    if not project or project == present or item.status not in ("open", "parked"):
        return ""
    # A folder's name may be an ordinary word, as in "use the api", so it counts only in talk of repositories.
    talk = f"{work.question if work else entry.detail} {answer}"
    is_meant = re.search(r"\b(repo(sitor(y|ies)|s)?|projects?|checkouts?)\b", talk, re.IGNORECASE)
    if not (is_meant or locating.has_path_of(project, answer) or len(answer.split()) == 1):
        return ""
    relocate(life, item.id, project, answer)
    return f"Your answer names {project}, so agenda item {item.id} has moved there, with your words."
