"""Writing memories: by the human, by the agent, and from what happens."""

from contextlib import AbstractContextManager
from dataclasses import replace

from mind.life import Life
from mind.memory import rules
from mind.memory.forgotten import GAP, Forgotten, trace_of, words_of
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.secrets.masking import mask_secrets
from storage.tables import forgotten as traces
from storage.tables import memories
from storage.tables.memories import MEMORIES, Memory, Store
from storage.tables.reviews import Review
from storage.text import cut

MAX_TEXT_CHARACTERS, MAX_EPISODE_CHARACTERS = 20_000, 1000
BATCH = 5000


def thread_of(project: str | None, thought: str | None) -> str:
    return f"{project or ''}:{thought}"


def memories_lock(life: Life) -> AbstractContextManager[object]:
    """The lock for reading all memories and then changing some, as merging and forgetting do. Pinning waits."""
    return lock(life.home, "memories")


def load_all(life: Life) -> list[Memory]:
    found: list[Memory] = []
    while True:
        with life.database.lease() as db:
            batch = memories.after(db, found[-1].id if found else 0, BATCH)
        found += batch
        if len(batch) < BATCH:
            return found


def without(forgotten: Forgotten, memory: Memory) -> Memory:
    """A copy with gaps for forgotten words. The agent's statement loses only a whole passage: it may correct one."""
    if memory.is_record or (memory.source == "agent" and forgotten.has_passage_in(memory.text)):
        return replace(memory, text=forgotten.taken_from(memory.text), gist=forgotten.taken_from(memory.gist))
    return memory


def has_nothing_left(memory: Memory) -> bool:
    return GAP in memory.own_words and not words_of(memory.own_words.replace(GAP, ""))


def take_back_forgetting(db: Connection, said: str) -> None:
    """Lets these words be told again, because the human has repeated them."""
    traces.remove(db, trace_of(said).digest)


def store(life: Life, db: Connection, memory: Memory) -> int | None:
    """Stores a memory, masked and without forgotten words. Returns its id, or None if nothing was left."""
    forgotten = Forgotten.load(db)
    memory = replace(memory, text=mask_secrets(memory.text.strip()), gist=mask_secrets(memory.gist))
    if forgotten.equals_passage(memory.own_words):
        return None
    memory = without(forgotten, memory)
    if memory.source != "human" and has_nothing_left(memory):
        return None
    memories.announce_change(life.home)
    return memories.insert(db, [memory])[0]


def note_episode(
    life: Life,
    db: Connection,
    source: str,
    text: str,
    importance: float,
    project: str | None,
    thought: str | None,
    *,
    gist: str,
    offers_work: bool = False,
    decided: Review | None = None,
) -> None:
    text, thread = cut(mask_secrets(text), MAX_EPISODE_CHARACTERS), thread_of(project, thought)
    memory = Memory(0, "episodic", text, source, life.now(), importance, project or "", thread)
    memory.gist, memory.offers_work = gist, offers_work
    if decided:
        memory.review, memory.verdict, memory.ref = decided.id, decided.status, f"review {decided.id}"
    store(life, db, memory)


def drop_reversed_verdicts(life: Life, db: Connection) -> None:
    if reversed_ := memories.reversed_verdicts(db):
        memories.delete(db, reversed_)
        memories.announce_change(life.home)


def add(
    life: Life,
    text: str,
    *,
    source: str,
    kind: Store = "semantic",
    importance: float = 0.5,
    project: str = "",
    replaces: int | None = None,
) -> int:
    if not 0 < len(text.strip()) <= MAX_TEXT_CHARACTERS:
        raise IntrusiveError(f"A memory needs between 1 and {MAX_TEXT_CHARACTERS:,} characters of text.")
    with life.database.lease() as db:
        outdated = memories.copies_of(db, find(db, replaces)) if replaces else []
        if source == "human":
            take_back_forgetting(db, mask_secrets(text))
        memory_id = store(life, db, Memory(0, kind, text, source, life.now(), importance, project))
        if memory_id is None:
            raise IntrusiveError("It was not kept: your human had you forget this.")
        for old in outdated:
            old.replaced_by, old.archived, old.pinned = memory_id, True, False
            MEMORIES.save(db, old)
    return memory_id


def find(db: Connection, memory_id: int) -> Memory:
    if (memory := MEMORIES.get(db, memory_id)) is None:
        raise IntrusiveError(
            f"There is no memory {memory_id}. `intrusive memory recall TEXT` searches, and shows ids."
        )
    return memory


def pin(life: Life, memory_id: int, pinned: bool) -> Memory:
    with memories_lock(life), life.database.lease() as db:
        memory = find(db, memory_id)
        if not (pinned or memory.pinned):
            return memory
        if pinned:
            rules.require_room(life, db, memory)
        memory.pinned, memory.recalled_at = pinned, life.now()
        memory.archived = not pinned and bool(memory.merged_into or memory.replaced_by)
        memories.announce_change(life.home)
        return MEMORIES.save(db, memory)
