"""The nightly tidying of memory. Each step works out its result afresh, so it is safe to repeat or to kill."""

import os
from collections import defaultdict
from typing import Literal

from mind.life import Life
from mind.memory import decay
from mind.memory.likeness import duplicate_groups, replacements
from mind.memory.remembering import store, thread_of
from storage.tables import memories, sessions
from storage.tables.memories import MEMORIES, Memory
from storage.tables.sessions import Attempt
from world.language_model import one_sentence

DAYS_TO_RECUR = 3
REPEATS_FOR_A_PROCEDURE = 2
MOST_PROMOTIONS = 20
MOST_CITED = 50
_BATCH = 5000


def _everything(life: Life) -> list[Memory]:
    found: list[Memory] = []
    while True:
        with life.database.lease() as db:
            batch = memories.after(db, found[-1].id if found else 0, _BATCH)
        found += batch
        if len(batch) < _BATCH:
            return found


def _link(life: Life, column: Literal["merged_into", "replaced_by"], targets: dict[int, int]) -> int:
    pairs = list(targets.items())
    for start in range(0, len(pairs), _BATCH):
        with life.database.lease() as db:
            memories.announce_change(life.home)
            memories.set_links(db, column, dict(pairs[start : start + _BATCH]))
    return len(pairs)


def merge_and_promote(life: Life) -> dict[str, int]:
    """Duplicates fold into the human's, the most important or the newest of them.

    What recurs across days folds into a statement that cites it."""
    everything = _everything(life)
    statements = {memory.id: memory for memory in everything if memory.source == "consolidation"}
    mergeable = (m for m in everything if m.source != "consolidation" and not (m.pinned or m.replaced_by))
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
        if recurs and (statement or promoted < MOST_PROMOTIONS):
            promoted += statement is None
            keeper = _promote(life, group, statement)
        else:
            keeper = max(reversed(group), key=lambda memory: (memory.source == "human", memory.importance)).id
        links |= {memory.id: keeper for memory in group if keeper not in (memory.id, memory.merged_into)}
    return {"merged": _link(life, "merged_into", links), "promoted": promoted}


def _promote(life: Life, group: list[Memory], statement: Memory | None) -> int:
    newest, cited = group[-1], [memory.id for memory in group[-MOST_CITED:]]
    if statement and statement.cites == cited:
        return statement.id
    if statement is None:
        worded = one_sentence([memory.text for memory in group[-5:]], life.config.llm, life.home)
        text = worded or f"This keeps happening, since {life.local(group[0].at):%d %B %Y}: {newest.text}"
        statement = Memory(0, "semantic", text, "consolidation", newest.at, newest.importance, newest.project)
    with life.database.lease() as db:
        statement.id = statement.id or store(life, db, statement)
        statement.cites, statement.recalled_at, statement.archived = cited, newest.at, False
        memories.announce_change(life.home)
        # In the same transaction, so that a kill cannot leave a statement that the next run would write again.
        memories.set_links(db, "merged_into", {newest.id: statement.id})
        return MEMORIES.save(db, statement).id


def retire_replaced(life: Life) -> dict[str, int]:
    current = [memory for memory in _everything(life) if not (memory.merged_into or memory.replaced_by)]
    return {"retired": _link(life, "replaced_by", replacements(current))}


def learn_procedures(life: Life) -> dict[str, int]:
    with life.database.lease() as db:
        attempts, known = sessions.attempts(db), {memory.thread: memory for memory in memories.procedures(db)}
    by_thread: dict[str, list[Attempt]] = defaultdict(list)
    for attempt in attempts:
        by_thread[thread_of(attempt.project, attempt.thought)].append(attempt)
    return {
        "procedures": sum(
            _record_procedure(life, thread, tried, known.get(thread)) for thread, tried in by_thread.items()
        )
    }


def _record_procedure(life: Life, thread: str, tried: list[Attempt], known: Memory | None) -> bool:
    successes = sum(attempt.succeeded for attempt in tried)
    record = (successes, len(tried) - successes)
    if max(record) < REPEATS_FOR_A_PROCEDURE or (known and (known.successes, known.failures) == record):
        return False
    last, works = tried[-1], record[0] >= record[1]
    examples = [
        " ".join(attempt.note.split())[:200]
        for attempt in tried
        if attempt.succeeded == works and attempt.note
    ]
    where = f" in {os.path.basename(last.project)}" if last.project else ""
    lesson = f"{'tends to work' if works else 'tends to fail'}{where}: it succeeded {record[0]} of {len(tried)} times"
    evidence = "; ".join(dict.fromkeys(examples[-2:]))
    text = (
        f"{last.thought} {lesson}."
        + f" {'What worked' if works else 'What went wrong'}: {evidence}" * bool(evidence)
    )
    memory = Memory(0, "procedural", text, "consolidation", life.now(), 0.6, last.project or "", thread)
    with life.database.lease() as db:
        memory.id, (memory.successes, memory.failures) = store(life, db, memory), record
        MEMORIES.save(db, memory)
        if known:
            memories.supersede_procedure(db, thread, memory.id)
    return True


def archive_faded(life: Life) -> dict[str, int]:
    """Also brings the index up to date, vectors and all."""
    from mind.memory.recall import Recall  # With numpy and tantivy, which the scheduler does without.

    recall = Recall(life)
    recall.refresh(most_to_embed=None)
    faded = recall.columns["id"][
        (recall.retention() < decay.FADED_BELOW) & ~recall.columns["archived"]
    ].tolist()
    for start in range(0, len(faded), _BATCH):
        with life.database.lease() as db:
            memories.announce_change(life.home)
            memories.archive(db, faded[start : start + _BATCH])
    return {"archived": len(faded)}


STEPS = {
    "Merge duplicates and promote what recurs": merge_and_promote,
    "Retire replaced facts": retire_replaced,
    "Learn procedures": learn_procedures,
    "Archive what has faded": archive_faded,
}
