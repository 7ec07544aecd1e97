"""Journal pages that were imported. Our own are not stored, but written from the records each time."""

from dataclasses import dataclass
from datetime import date

from storage.db.database import Connection
from storage.db.table import Table


@dataclass(frozen=True)
class JournalPage:
    day: date
    text: str


JOURNAL_PAGES = Table("journal_pages", JournalPage)


def pages_between(db: Connection, first: date, last: date) -> list[JournalPage]:
    return JOURNAL_PAGES.select(db, "WHERE day BETWEEN ? AND ? ORDER BY day", first, last)
