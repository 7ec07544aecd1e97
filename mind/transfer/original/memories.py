"""memory_store/: episodes, facts and procedures."""

from pathlib import Path

from pydantic import AliasChoices, Field

from mind.memory.remembering import MAX_TEXT_CHARACTERS
from mind.transfer.original.fields import Filled, Gist, Row, Share, Stamp, Text, Word
from mind.transfer.original.intake import Intake
from mind.transfer.original.source import Source
from mind.wording import counted
from storage.tables.memories import Memory, Store

# Working memory holds copies of episodes, and some that the original's decay had already deleted.
_STORES: dict[str, Store] = {
    "episodic": "episodic",
    "working": "episodic",
    "semantic": "semantic",
    "procedural": "procedural",
}


class _Memory(Row):
    id: Text = ""
    timestamp: Stamp
    content: Filled = Field(validation_alias=AliasChoices("content", "action"))
    gist: Gist = Field("", validation_alias=AliasChoices("content", "action"))
    importance: Share = 0.5
    category: Word = ""
    outcome: Text = ""

    @property
    def is_word_count(self) -> bool:
        """Whether it is one of the frequent words, even "and", that the original stored as facts."""
        return self.category == "pattern" and len(self.content.split()) == 1


def take_memories(source: Source, intake: Intake) -> None:
    for name, store in _STORES.items():
        for path in source.find(f"memory_store/{name}.json"):
            rows = source.rows(path, _Memory)
            if words := sum(row.is_word_count for row in rows):
                source.skipped(path, f"{counted(words, 'row')} of one frequent word, with no fact in it")
            for row in rows:
                if not row.is_word_count:
                    memory = _memory(source, path, store, row)
                    intake.offer("memories", memory, store, row.id or row.timestamp.isoformat(), row.gist)


def _memory(source: Source, path: Path, store: Store, row: _Memory) -> Memory:
    text = f"{row.content}: {row.outcome}" if row.outcome else row.content
    if len(text) > MAX_TEXT_CHARACTERS:
        source.damaged(path, f"cut to {MAX_TEXT_CHARACTERS:,} characters", f"id {row.id:.40}")
    at = source.moment(row.timestamp)
    return Memory(
        0, store, text[:MAX_TEXT_CHARACTERS], "import", at, row.importance, ref=row.id[:200] or None
    )
