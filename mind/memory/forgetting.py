"""Forgetting a memory: its copies go, records that quote it lose those words, and nothing comes back in its place."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from mind.life import Life
from mind.memory.forgotten import Forgotten, trace_of, without_cut_quotation, words_of
from mind.memory.recall import Recall
from mind.memory.records import gist_of, is_record
from mind.memory.remembering import everything, find, has_nothing_left, reworking, without
from mind.wording import listed
from storage.db.database import Connection
from storage.tables import forgotten, memories
from storage.tables.memories import MEMORIES, Memory


@dataclass
class Forgetting:
    """By id, what came of it."""

    deleted: list[int] = field(default_factory=list)
    # They quoted it, and have a gap there now.
    reworded: list[int] = field(default_factory=list)
    # What it had replaced, or had been merged with.
    left_retired: list[int] = field(default_factory=list)
    # The human's own longer statements, which are not ours to change.
    still_said_in: list[int] = field(default_factory=list)
    unpinned: list[int] = field(default_factory=list)

    @property
    def sentence(self) -> str:
        news = [
            f"Forgot {len(self.deleted):,}, with its duplicates." if self.deleted[1:] else "Forgotten.",
            _about(
                self.unpinned, "was pinned, and is no longer a rule", "were pinned, and are no longer rules"
            ),
            _about(self.reworded, "no longer quotes it", "no longer quote it"),
            _about(
                self.left_retired, "stays retired, unless you pin it", "stay retired, unless you pin them"
            ),
            _about(
                self.still_said_in, "also holds these words, and was kept", "also hold them, and were kept"
            ),
        ]
        return " ".join(filter(None, news))


def _about(ids: list[int], one: str, many: str) -> str:
    names = listed([*map(str, ids)])
    return "" if not ids else f"Memories {names} {many}." if ids[1:] else f"Memory {names} {one}."


def forget(life: Life, memory_id: int) -> Forgetting:
    index = Recall(life).index
    with reworking(life):
        with life.database.lease() as db:
            memory = find(db, memory_id)
            sweep = _Sweep(memory, _summed_up_by(db, memory))
        # Outside the lease, since it reads every memory.
        sweep.look_at(seen := everything(life))
        with index.locked():
            # First, so that a kill cannot leave the index with words that the database has lost.
            index.drop_words()
            with life.database.lease() as db:
                sweep.look_at(MEMORIES.select(db, "WHERE id > ?", seen[-1].id if seen else 0))
                outcome = sweep.carry_out(db)
                memories.announce_change(life.home)
            index.redo_vectors(outcome.deleted, list(sweep.reworded.values()))
    return outcome


def _summed_up_by(db: Connection, memory: Memory) -> list[Memory]:
    """A promoted statement stands for its episodes, and a procedure for all its versions."""
    if memory.source != "consolidation":
        return []
    if memory.store == "procedural":
        return memories.versions_of_procedure(db, memory.thread)
    return memories.merged_into(db, [memory.id])


class _Sweep:
    def __init__(self, memory: Memory, parts: list[Memory]) -> None:
        self.memory = memory
        self.doomed = {each.id: each for each in (memory, *parts)}
        self.reworded: dict[int, Memory] = {}
        self.still_said_in: list[int] = []
        self.traces = [trace_of(gist) for gist in {gist_of(each) for each in self.doomed.values()}]
        self.forgotten, self.words = Forgotten(self.traces), words_of(gist_of(memory))

    def look_at(self, others: Iterable[Memory]) -> None:
        for other in (other for other in others if other.id not in self.doomed):
            text = without(self.forgotten, other)
            if is_record(other):
                text = without_cut_quotation(text, self.words)
            changed = replace(other, text=text)
            is_copy = other.text == self.memory.text or self.forgotten.is_just(gist_of(other))
            if is_copy or (text != other.text and has_nothing_left(changed)):
                self.doomed[other.id] = other
            elif text != other.text:
                self.reworded[other.id] = changed
            elif not other.archived and self.forgotten.is_whole_in(text):
                self.still_said_in.append(other.id)

    def carry_out(self, db: Connection) -> Forgetting:
        touched = [*self.doomed.values(), *self.reworded.values()]
        keepers = MEMORIES.with_keys(db, [memory.merged_into for memory in touched])
        for keeper in keepers:
            # A language model may have put it in other words, which no search would find.
            if (keeper.source, keeper.store) == ("consolidation", "semantic"):
                self.doomed[keeper.id] = keeper
                self.reworded.pop(keeper.id, None)
        forgotten.add(db, self.traces)
        for memory in self.reworded.values():
            MEMORIES.update(db, memory, ["text"])
        retired = memories.retire_look_alikes(db, [*self.doomed], self.memory)
        memories.delete(db, [*self.doomed])
        rules = [each.id for each in self.doomed.values() if each.pinned and each is not self.memory]
        return Forgetting(sorted(self.doomed), sorted(self.reworded), retired, self.still_said_in, rules)
