"""The human's changes to memory, which reach the hosts' prompt hooks at once."""

from typing import TYPE_CHECKING

from mind.life import Life
from mind.memory import context, remembering, rules

if TYPE_CHECKING:
    from mind.memory.forgetting import Forgetting


def pin(life: Life, memory_id: int, pinned: bool) -> str:
    """Returns what holds now, in a sentence."""
    remembering.pin(life, memory_id, pinned)
    context.publish(life)
    with life.database.lease() as db:
        rule = next((rule for rule in rules.pins(life, db) if rule.id == memory_id), None)
    return f"Pinned. It is now {rule.reach}." if rule else "Unpinned."


def forget(life: Life, memory_id: int) -> "Forgetting":
    from mind.memory import forgetting  # With numpy and tantivy, which pinning does without.

    outcome = forgetting.forget(life, memory_id)
    context.publish(life)
    return outcome
