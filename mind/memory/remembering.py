"""Writing memories: by the human, by the agent, and from what happens."""

from contextlib import AbstractContextManager

from mind.life import Life
from mind.memory import rules
from mind.memory.forgotten import GAP, Forgotten, trace_of, words_of
from mind.memory.records import gist_of, is_record
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.secrets.masking import mask_secrets
from storage.tables import forgotten as traces
from storage.tables import memories
from storage.tables.memories import MEMORIES, Memory, Store

MAX_TEXT_CHARACTERS = 20_000
BATCH = 5000


def thread_of(project: str | None, thought: str | None) -> str:
    return f"{project or ''}:{thought}"


def reworking(life: Life) -> AbstractContextManager[object]:
    """For whoever reads all memories and then changes some, so that a merge cannot undo a forgetting."""
    return lock(life.home, "memories")


def everything(life: Life) -> list[Memory]:
    found: list[Memory] = []
    while True:
        with life.database.lease() as db:
            batch = memories.after(db, found[-1].id if found else 0, BATCH)
        found += batch
        if len(batch) < BATCH:
            return found


def without(forgotten: Forgotten, memory: Memory) -> str:
    """Its text. Only the whole passage counts in the agent's statement, which may correct just a word of it."""
    is_ours = is_record(memory) or (memory.source == "agent" and forgotten.is_whole_in(memory.text))
    return forgotten.taken_from(memory.text) if is_ours else memory.text


def has_nothing_left(memory: Memory) -> bool:
    return GAP in (gist := gist_of(memory)) and not words_of(gist.replace(GAP, ""))


def take_back_forgetting(db: Connection, said: str) -> None:
    """The human has said it again."""
    traces.remove(db, trace_of(said).digest)


def store(life: Life, db: Connection, memory: Memory) -> int | None:
    """Its id, or None if all that it says was forgotten."""
    forgotten, memory.text = Forgotten.load(db), mask_secrets(memory.text.strip())
    if forgotten.is_just(gist_of(memory)):
        return None
    memory.text = without(forgotten, memory)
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
    ref: str | None = None,
) -> None:
    text, thread = text[:1000] + "…" * (len(text) > 1000), thread_of(project, thought)
    store(
        life, db, Memory(0, "episodic", text, source, life.now(), importance, project or "", thread, ref=ref)
    )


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
    with life.database.lease() as db:
        memory = find(db, memory_id)
        if not (pinned or memory.pinned):
            return memory
        if pinned:
            rules.require_room(life, db, memory)
        memory.pinned, memory.archived, memory.recalled_at = pinned, False, life.now()
        memory.merged_into = memory.replaced_by = 0
        memories.announce_change(life.home)
        return MEMORIES.save(db, memory)
