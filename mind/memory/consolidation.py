"""The nightly tidying of memory. Each step works out its result afresh, so it is safe to repeat or to kill."""

from typing import Literal

from mind.life import Life
from mind.memory import decay
from mind.memory.likeness import duplicate_groups, replacements
from mind.memory.procedures import learn_procedures
from mind.memory.remembering import BATCH, drop_reversed_verdicts, load_all, memories_lock, store
from storage.tables import memories
from storage.tables.memories import MEMORIES, Memory
from world.language_model import one_sentence

DAYS_TO_RECUR = 3
MOST_PROMOTIONS = 20
MOST_CITED = 50


def _link(life: Life, column: Literal["merged_into", "replaced_by"], targets: dict[int, int]) -> int:
    pairs = list(targets.items())
    for start in range(0, len(pairs), BATCH):
        with life.database.lease() as db:
            memories.announce_change(life.home)
            memories.set_links(db, column, dict(pairs[start : start + BATCH]))
    return len(pairs)


def merge_and_promote(life: Life) -> dict[str, int]:
    with memories_lock(life):
        return _merge_and_promote(life, load_all(life))


def _merge_and_promote(life: Life, known: list[Memory]) -> dict[str, int]:
    """Merges duplicates into the human's, the most important or the newest, and promotes what recurs."""
    statements = {memory.id: memory for memory in known if memory.source == "consolidation"}
    mergeable = (m for m in known if m.source != "consolidation" and not (m.pinned or m.replaced_by))
    links: dict[int, int] = {}
    promoted = 0
    for group in sorted(duplicate_groups(mergeable), key=len, reverse=True):
        days = {life.local(memory.at).date() for memory in group}
        # A session's own record recurs by its nature, and procedures are made of those.
        recurs = (
            group[0].store == "episodic"
            and group[0].source not in ("session", "review")
            and len(days) >= DAYS_TO_RECUR
        )
        statement = next((statements[m.merged_into] for m in group if m.merged_into in statements), None)
        has_room = statement or promoted < MOST_PROMOTIONS
        if recurs and has_room and (keeper := _promote(life, group, statement)):
            promoted += statement is None
        else:
            keeper = max(reversed(group), key=lambda memory: (memory.source == "human", memory.importance)).id
        links |= {memory.id: keeper for memory in group if keeper not in (memory.id, memory.merged_into)}
    return {"merged": _link(life, "merged_into", links), "promoted": promoted}


def _promote(life: Life, group: list[Memory], statement: Memory | None) -> int | None:
    newest, cited = group[-1], [memory.id for memory in group[-MOST_CITED:]]
    if statement and statement.cites == cited:
        return statement.id
    if statement is None:
        worded = one_sentence([memory.text for memory in group[-5:]], life.config.llm, life.home)
        text = worded or f"This keeps happening, since {life.local(group[0].at):%d %B %Y}: {newest.text}"
        statement = Memory(0, "semantic", text, "consolidation", newest.at, newest.importance, newest.project)
        statement.gist = "" if worded else newest.text
    with life.database.lease() as db:
        if not (number := statement.id or store(life, db, statement)):
            return None
        statement.id = number
        statement.cites, statement.recalled_at, statement.archived = cited, newest.at, False
        memories.announce_change(life.home)
        # In the same transaction, so that a kill cannot leave a statement that the next run would write again.
        memories.set_links(db, "merged_into", {newest.id: statement.id})
        MEMORIES.update(db, statement, ["cites", "recalled_at", "archived"])
        return statement.id


def retire_replaced(life: Life) -> dict[str, int]:
    with memories_lock(life):
        with life.database.lease() as db:
            drop_reversed_verdicts(life, db)
        current = [memory for memory in load_all(life) if not (memory.merged_into or memory.replaced_by)]
        return {"retired": _link(life, "replaced_by", replacements(current))}


def archive_faded(life: Life) -> dict[str, int]:
    """Archives what has faded, after bringing the index and its vectors up to date."""
    from mind.memory.recall import Recall  # With numpy and tantivy, which the scheduler does without.

    recall = Recall(life)
    recall.refresh(most_to_embed=None)
    faded = recall.columns["id"][
        (recall.retention() < decay.FADED_BELOW) & ~recall.columns["archived"]
    ].tolist()
    for start in range(0, len(faded), BATCH):
        with life.database.lease() as db:
            memories.announce_change(life.home)
            memories.archive(db, faded[start : start + BATCH])
    return {"archived": len(faded)}


STEPS = {
    "Merge duplicates and promote what recurs": merge_and_promote,
    "Retire replaced facts": retire_replaced,
    "Learn procedures": learn_procedures,
    "Archive what has faded": archive_faded,
}
