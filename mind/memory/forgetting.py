"""Forgetting a memory: its copies go, records that quote it lose those words, and nothing comes back in its place.

No other pinned memory is ever deleted or changed.
"""

from dataclasses import dataclass, replace

from mind.life import Life
from mind.memory.forgotten import Forgotten, trace_of, without_cut_quotation, words_of
from mind.memory.remembering import find, has_nothing_left, load_all, memories_lock, without
from mind.wording import listed, shortened
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.tables import forgotten, memories
from storage.tables.memories import MEMORIES, Memory

MOST_LISTED = 10
# The record of an event stays, with a gap.
_DROPPED_WHEN_EMPTY = ("agent", "consolidation")


@dataclass
class Forgetting:
    """The ids of the memories that it affects."""

    deleted: list[int]
    # They quoted it, and have a gap there now.
    reworded: list[int]
    # What it had replaced, or had been merged with.
    left_retired: list[int]
    # Pins, and what the human said on other occasions.
    still_said_in: list[int]
    # The memory itself, if it was pinned.
    unpinned: list[int]

    @property
    def sentence(self) -> str:
        news = [
            f"Forgot {len(self.deleted):,}, with its duplicates." if self.deleted[1:] else "Forgotten.",
            _about(self.unpinned, "was pinned, and is no longer a rule"),
            _about(self.reworded, "no longer quotes it", "no longer quote it"),
            _about(
                self.left_retired, "stays retired, unless you pin it", "stay retired, unless you pin them"
            ),
            _about(
                self.still_said_in, "also holds these words, and was kept", "also hold them, and were kept"
            ),
        ]
        return " ".join(filter(None, news))


def _about(ids: list[int], one: str, many: str = "") -> str:
    names = listed([*map(str, ids)])
    return "" if not ids else f"Memories {names} {many}." if ids[1:] else f"Memory {names} {one}."


@dataclass(frozen=True)
class Preview:
    outcome: Forgetting
    text: str


def preview(life: Life, memory_id: int) -> Preview:
    """What `forget` would do. It changes nothing."""
    plan = _Plan(life, memory_id)
    sections = {
        "This deletes for good:": [*plan.deleted.values()],
        "These lose its words:": [*plan.reworded.values()],
        "These are retired from prompts, and not deleted:": plan.retired,
        "These hold the same words, and stay as they are:": plan.still_said_in,
    }
    lines = []
    for heading, found in sections.items():
        if found:
            lines += [heading, *map(_line, found[:MOST_LISTED])]
        if len(found) > MOST_LISTED:
            lines.append(f"  and {len(found) - MOST_LISTED:,} more")
    return Preview(plan.outcome(), "\n".join(lines))


def _line(memory: Memory) -> str:
    return f"  {memory.id}{' (pinned)' if memory.pinned else ''}: {shortened(memory.text)}"


def forget(life: Life, memory_id: int, agreed: Forgetting | None = None) -> Forgetting:
    """Forgets a memory. It refuses if it would delete more than `agreed`, the outcome of a preview, names."""
    from mind.memory.recall import Recall  # With numpy and tantivy, which a preview does without.

    index = Recall(life).index
    with memories_lock(life):
        plan = _Plan(life, memory_id)
        with index.locked():
            # First, so that a kill cannot leave the index with words that the database has lost.
            index.drop_words()
            with life.database.lease() as db:
                plan.add(MEMORIES.select(db, "WHERE id > ?", max(plan.known)))
                if agreed and plan.deleted.keys() - agreed.deleted:
                    raise IntrusiveError(
                        "Nothing was forgotten: more would go than you were shown. Ask again."
                    )
                plan.carry_out(db)
                memories.announce_change(life.home)
            index.redo_vectors([*plan.deleted], [*plan.reworded.values()])
    return plan.outcome()


class _Plan:
    """Works out what forgetting one memory does to each of the others."""

    def __init__(self, life: Life, memory_id: int) -> None:
        with life.database.lease() as db:
            self.memory = memory = find(db, memory_id)
        # Outside the lease, since it reads every memory.
        others = [other for other in load_all(life) if other.id != memory.id]
        self.known = {memory.id: memory}
        self.deleted = {memory.id: memory} | {each.id: each for each in others if self._is_part(each)}
        self.reworded: dict[int, Memory] = {}
        self.still_said_in: list[Memory] = []
        self.traces = [trace_of(words) for words in {each.own_words for each in self.deleted.values()}]
        self.forgotten, self.words = Forgotten(self.traces), words_of(memory.own_words)
        if memory.source == "review" and (said_again := [*filter(self._is_said_again_in, others)]):
            # Only this decision is forgotten. Its words still stand, for other work or as a rule.
            self.still_said_in, self.traces, self.forgotten, self.words = said_again, [], Forgotten([]), []
        self.add(others)

    def _is_part(self, other: Memory) -> bool:
        """Whether the other is an episode behind this promoted statement, or a version of this procedure."""
        memory = self.memory
        if memory.source != "consolidation" or other.pinned:
            return False
        if memory.store == "procedural":
            return (other.source, other.store, other.thread) == (memory.source, memory.store, memory.thread)
        return other.merged_into == memory.id

    def _is_said_again_in(self, other: Memory) -> bool:
        is_the_humans = other.pinned or other.source in ("human", "review")
        return is_the_humans and self.forgotten.has_passage_in(other.own_words)

    def _is_copy(self, other: Memory) -> bool:
        """Whether it is a duplicate. A verdict never is, and the human's statement is no duplicate of a record."""
        if other.source == "review" or (other.source == "human" and self.memory.is_record):
            return False
        says_the_same = not other.is_record and self.forgotten.equals_passage(other.text)
        return says_the_same or other.text == self.memory.text

    def add(self, others: list[Memory]) -> None:
        self.known |= {other.id: other for other in others}
        for other in (other for other in others if other.id not in self.deleted):
            changed = other if other.pinned else self._without_the_words(other)
            is_empty = changed != other and other.source in _DROPPED_WHEN_EMPTY and has_nothing_left(changed)
            if not other.pinned and (is_empty or self._is_copy(other)):
                self.deleted[other.id] = other
            elif changed != other:
                self.reworded[other.id] = changed
            elif (other.pinned or not other.archived) and self.forgotten.has_passage_in(other.text):
                self.still_said_in.append(other)
        for touched in [*self.deleted.values(), *self.reworded.values()]:
            keeper = self.known.get(touched.merged_into)
            # A language model may have put it in other words, which no search would find.
            if keeper and (keeper.source, keeper.store, keeper.pinned) == (
                "consolidation",
                "semantic",
                False,
            ):
                self.deleted[keeper.id] = keeper
                self.reworded.pop(keeper.id, None)

    def _without_the_words(self, other: Memory) -> Memory:
        changed = without(self.forgotten, other)
        if not other.is_record:
            return changed
        text, gist = (without_cut_quotation(words, self.words) for words in (changed.text, changed.gist))
        return replace(changed, text=text, gist=gist)

    @property
    def retired(self) -> list[Memory]:
        """The memories that the deleted ones had absorbed or replaced. They are retired, so that none returns."""
        if self.memory.source == "review" and not self.traces:
            return []
        gone, group = self.deleted.keys(), {self.memory.merged_into} - {0}
        left = (other for other in self.known.values() if not other.pinned and other.id not in gone)
        return [m for m in left if {m.merged_into, m.replaced_by} & gone or {m.id, m.merged_into} & group]

    def outcome(self) -> Forgetting:
        return Forgetting(
            sorted(self.deleted),
            sorted(self.reworded),
            [other.id for other in self.retired],
            [other.id for other in self.still_said_in],
            [self.memory.id] if self.memory.pinned else [],
        )

    def carry_out(self, db: Connection) -> None:
        forgotten.add(db, self.traces)
        for memory in self.reworded.values():
            MEMORIES.update(db, memory, ["text", "gist"])
        memories.retire(db, [other.id for other in self.retired], self.memory.id)
        memories.delete(db, [*self.deleted])
