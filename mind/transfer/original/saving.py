"""Writes what was sorted. Each record goes in one transaction with its digest, so a kill loses and repeats nothing."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any

from mind.transfer.original.intake import Intake
from storage.db.database import Connection, Database
from storage.db.imports import add_numbered, add_sessions, record_imported
from storage.settings.draft import Draft
from storage.tables import memories
from storage.tables.agenda import AGENDA, AgendaItem
from storage.tables.awards import AWARDS
from storage.tables.days import DAYS
from storage.tables.journal_pages import JOURNAL_PAGES
from storage.tables.memories import Memory
from storage.tables.reviews import REVIEWS, Review
from storage.tables.trust import TRUST_EVENTS
from storage.tables.wal import WAL
from storage.text import cut

BATCH = 2000
Writer = Callable[[Connection, Any], None]


def save(intake: Intake, draft: Draft) -> None:
    # The files go first. If their digests are never stored, the next run finds the same values and leaves them.
    draft.save()
    home, database = draft.home, Database(draft.home)

    def add_memories(db: Connection, records: list[Memory]) -> None:
        memories.announce_change(home)
        memories.insert(db, records)

    writers: dict[str, Writer] = {
        "days": DAYS.add_all,
        "sessions": add_sessions,
        "memories": add_memories,
        "trust levels": lambda db, records: add_numbered(db, TRUST_EVENTS, records),
        "log entries": lambda db, records: add_numbered(db, WAL, records),
        "agenda items": lambda db, records: _propose(db, records, intake.now),
        "journal pages": JOURNAL_PAGES.add_all,
        "achievements": AWARDS.add_all,
    }
    entries = [(kind, *entry) for kind in intake.fresh for entry in _in_order(intake, kind)]
    for batch in _batches(entries):
        with database.lease() as db:
            record_imported(db, [digest for _, digest, _ in batch])
            for kind, write in writers.items():
                if records := [record for of_kind, _, record in batch if of_kind == kind and record]:
                    write(db, records)


def _in_order(intake: Intake, kind: str) -> list[tuple[str, Any]]:
    entries = list(intake.fresh[kind].items())
    if kind == "memories":
        return sorted(entries, key=lambda entry: entry[1].at)
    if kind == "sessions":
        # Their ids spread in both directions from the home's latest session, so the nearest go first.
        entries.sort(key=lambda entry: entry[1].created_at)
        last_at = intake.holdings.last_session_at
        earlier = [entry for entry in entries if last_at and entry[1].created_at < last_at]
        return [*reversed(earlier), *entries[len(earlier) :]]
    return entries


def _batches(entries: list[tuple[str, str, Any]]) -> list[list[tuple[str, str, Any]]]:
    """Splits the records into batches. Trust is whole in the first, since a home that has any takes no more."""
    entries = sorted(entries, key=lambda entry: entry[0] != "trust levels")
    return [entries[start : start + BATCH] for start in range(0, len(entries), BATCH)]


def _propose(db: Connection, items: list[AgendaItem], now: datetime) -> None:
    items = [replace(item, id=number) for number, item in enumerate(items, AGENDA.next_id(db))]
    AGENDA.add_all(db, items)
    requests = [Review(0, "agenda", now, cut(i.text, 200), thought=i.thought, detail=i.text) for i in items]
    add_numbered(db, REVIEWS, requests)
