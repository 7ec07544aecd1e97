"""What the agent wrote down as it worked: the write-ahead log, and the buffer of things to do."""

from pydantic import AliasChoices, Field

from mind.transfer.original.fields import Filled, Gist, Row, Stamp, Text, Word
from mind.transfer.original.intake import Intake
from mind.transfer.original.source import Source
from mind.wording import counted
from mind.work.agenda import MAX_TEXT_CHARACTERS
from storage.tables.agenda import AgendaItem, Priority
from storage.tables.wal import MAX_ENTRY_CHARACTERS, Entry, Kind

_KINDS: dict[str, Kind] = {"plan": "plan", "observation": "observation", "reflection": "observation"}
_PRIORITIES: dict[str, Priority] = {"high": "high", "low": "low"}


class _Note(Row):
    id: Text = ""
    content: Filled
    gist: Gist = Field("", validation_alias=AliasChoices("content"))


class _Logged(_Note):
    timestamp: Stamp
    type: Word = "action"
    outcome: Word = "pending"
    tags: list[Word] = Field(default=[])
    related_to: list[Text] = Field(default=[])


class _Buffered(_Note):
    created: Stamp | None = None
    expires: Stamp
    priority: Word = "medium"
    completed_at: Text = ""
    expired_at: Text = ""


def take_log(source: Source, intake: Intake) -> None:
    contents: dict[str, str] = {}
    for path in source.find_in("wal", "wal-*.json"):
        at = None
        for row in source.lines(path, _Logged):
            at, contents[row.id] = source.moment(row.timestamp, after=at), row.content
            kind, text, outcome = _KINDS.get(row.type, "action"), row.content, row.outcome
            if "outcome_update" in row.tags:
                # Such a row always says success. The real outcome is the end of its text.
                subject, _, outcome = row.content.rpartition(":")
                kind, text = "outcome", next((contents[i] for i in row.related_to if i in contents), subject)
            ending = "" if outcome == "pending" else f" ({outcome.strip():.40})"
            entry = Entry(0, at, None, kind, text[: MAX_ENTRY_CHARACTERS - len(ending)] + ending)
            intake.offer("log entries", entry, row.id, row.timestamp.isoformat(), row.gist)


def take_buffer(source: Source, intake: Intake) -> None:
    files = {
        path: source.lists(path, _Buffered, "active_items", "completed", "expired")
        for path in source.find("buffer/working_buffer.json")
    }
    closed = {
        row.id or row.content
        for lists in files.values()
        for name, rows in lists.items()
        for row in rows
        if name in ("completed", "expired") or row.completed_at or row.expired_at
    }
    for path, lists in files.items():
        rows = [row for part in lists.values() for row in part]
        live = [
            r for r in rows if (r.id or r.content) not in closed and source.moment(r.expires) > intake.now
        ]
        if over := len(rows) - len(live):
            source.skipped(path, f"{counted(over, 'item')}, completed or expired")
        for row in live:
            if len(row.content) > MAX_TEXT_CHARACTERS:
                source.damaged(path, f"longer than {MAX_TEXT_CHARACTERS:,} characters", f"id {row.id:.40}")
                continue
            created = source.moment(row.created) if row.created else intake.now
            item = AgendaItem(
                0, row.content, "agent", created, "proposed", _PRIORITIES.get(row.priority, "medium")
            )
            item.expires_at = source.moment(row.expires)
            intake.offer("agenda items", item, row.id, row.gist)
    if intake.report.taken["agenda items"]:
        source.report.notes.append(
            "The agent wrote the agenda items, so they wait in `intrusive review list`."
        )
