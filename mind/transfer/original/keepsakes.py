"""The journal's pages, and the achievements that were earned."""

from pydantic import Field

from mind.calendar import ONE_DAY
from mind.transfer.original.fields import CatalogId, Date, Filled, Row, Stamp, Text, Word
from mind.transfer.original.intake import Intake
from mind.transfer.original.source import Source
from storage.tables.awards import Award
from storage.tables.journal_pages import JournalPage


class _Page(Row):
    date: Date
    text: Filled


class _Wording(Row):
    name: Text = ""
    description: Text = ""


class _Earned(_Wording):
    id: CatalogId
    earned_at: Stamp


class _Definitions(Row):
    achievements: dict[Word, _Wording] = Field(default={})


def take_journal(source: Source, intake: Intake) -> None:
    for path in source.find_in("journal", "*.md"):
        if (text := source.text(path)) is None:
            continue
        if not (path.stem[:1].isdigit() and text.strip()):
            source.skipped(path, "not named after a date" if text.strip() else "is empty")
        elif page := source.check(path, "", _Page, {"date": path.stem, "text": text}):
            # A page is dated the morning after its night, and here a night belongs to the day before.
            intake.offer("journal pages", JournalPage(page.date - ONE_DAY, page.text), page.date)


def take_achievements(source: Source, intake: Intake) -> None:
    earned = [
        row
        for path in source.find("achievements_earned.json")
        for row in source.rows(path, _Earned, "earned")
    ]
    wordings: dict[str, _Wording] = {}
    for path in source.find("achievements.json"):
        if definitions := source.document(path, _Definitions):
            wordings = definitions.achievements | wordings
            source.skipped(path, "the definitions, and the list of its author's awards that came with them")
    for row in earned:
        if not (digest := intake.claim("achievements", row.id)):
            continue
        if row.id in intake.holdings.awards:
            intake.leave("achievements", digest)
            continue
        defined = wordings.get(row.id, row)
        name = row.name or defined.name or row.id.replace("_", " ").title()
        award = Award(row.id, source.moment(row.earned_at), name, row.description or defined.description)
        intake.take("achievements", digest, award)
