"""Writing memories: by the human, by the agent, and from what happens."""

from mind.life import Life
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.secrets.masking import mask_secrets
from storage.tables import memories
from storage.tables.memories import MEMORIES, Memory, Store

MAX_TEXT_CHARACTERS = 20_000
RULES_HEADING = "Rules that your human has pinned:"


def thread_of(project: str | None, thought: str | None) -> str:
    return f"{project or ''}:{thought}"


def store(life: Life, db: Connection, memory: Memory) -> int:
    memory.text = mask_secrets(memory.text.strip())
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
) -> None:
    memory = Memory(
        0, "episodic", text[:1000], source, life.now(), importance, project or "", thread_of(project, thought)
    )
    store(life, db, memory)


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
        memory_id = store(life, db, Memory(0, kind, text, source, life.now(), importance, project))
        for old in outdated:
            old.replaced_by, old.archived, old.pinned = memory_id, True, False
            MEMORIES.save(db, old)
    return memory_id


def find(db: Connection, memory_id: int) -> Memory:
    if (memory := MEMORIES.get(db, memory_id)) is None:
        raise IntrusiveError(f"There is no memory {memory_id}. `intrusive memory recall WORDS` shows ids.")
    return memory


def pin(life: Life, memory_id: int, pinned: bool) -> Memory:
    with life.database.lease() as db:
        memory = find(db, memory_id)
        rules = {rule.id: rule for rule in [*memories.pinned(db, memory.project), memory]}.values()
        needed = len(RULES_HEADING) + sum(len(rule.text) + 3 for rule in rules)
        room = life.config.memory.prompt_characters
        if pinned and needed > room:
            raise IntrusiveError(
                f"Memory {memory_id} was not pinned: the rules would take {needed:,} characters of each prompt, and "
                f"memory.prompt_characters is {room:,}."
            )
        memory.pinned, memory.archived, memory.recalled_at = pinned, False, life.now()
        memory.merged_into = memory.replaced_by = 0
        memories.announce_change(life.home)
        return MEMORIES.save(db, memory)
