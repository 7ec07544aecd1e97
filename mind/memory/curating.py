"""The human's changes to memory, which reach the hosts' prompt hooks at once."""

from mind.life import Life
from mind.memory import context, remembering
from storage.tables.memories import Memory


def pin(life: Life, memory_id: int, pinned: bool) -> Memory:
    memory = remembering.pin(life, memory_id, pinned)
    context.publish(life)
    return memory


def forget(life: Life, memory_id: int) -> int:
    """Returns how many memories went, its duplicates included."""
    from mind.memory import recall

    count = recall.forget(life, memory_id)
    context.publish(life)
    return count
