"""The human's changes to memory, which reach the hosts' prompt hooks at once."""

from mind.life import Life
from mind.memory import context, forgetting, remembering, rules
from mind.memory.forgetting import Forgetting


def pin(life: Life, memory_id: int, pinned: bool) -> str:
    """Pins or unpins a memory. Returns a sentence for the user."""
    memory = remembering.pin(life, memory_id, pinned)
    context.publish(life)
    with life.database.lease() as db:
        if rule := next((rule for rule in rules.pins(life, db) if rule.id == memory_id), None):
            return f"Pinned. It is now {rule.reach}."
    return "Unpinned. It had been replaced, so it is retired again." if memory.replaced_by else "Unpinned."


def forget(life: Life, memory_id: int, agreed: Forgetting | None = None) -> Forgetting:
    outcome = forgetting.forget(life, memory_id, agreed)
    context.publish(life)
    return outcome
