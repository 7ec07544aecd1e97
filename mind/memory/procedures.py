"""Procedures: what a thought's sessions in a project add up to. One is rewritten whenever that evidence changes."""

import os
from collections import defaultdict

from mind.life import Life
from mind.memory.forgotten import GAP, Forgotten, without_facts, words_of
from mind.memory.remembering import store, thread_of
from mind.wording import shortened
from storage.db.database import Connection
from storage.secrets.masking import mask_secrets
from storage.tables import memories, sessions
from storage.tables.memories import Memory
from storage.tables.sessions import Attempt

REPEATS_FOR_A_PROCEDURE = 2
EXAMPLES = 2


def _attempts_by_thread(db: Connection) -> dict[str, list[Attempt]]:
    by_thread: dict[str, list[Attempt]] = defaultdict(list)
    for attempt in sessions.attempts(db):
        by_thread[thread_of(attempt.project, attempt.thought)].append(attempt)
    return by_thread


def learn_procedures(life: Life) -> dict[str, int]:
    with life.database.lease() as db:
        threads = _attempts_by_thread(db).keys() | {memory.thread for memory in memories.procedures(db)}
        return {"procedures": _learn(life, db, sorted(threads))}


def relearn(life: Life, db: Connection, thread: str) -> None:
    """Rewrites a thread's procedure at once, after a verdict that it counted was taken back."""
    if memories.versions_of_procedure(db, thread):
        _learn(life, db, [thread])


def _learn(life: Life, db: Connection, threads: list[str]) -> int:
    attempts, forgotten, learned = _attempts_by_thread(db), Forgotten.load(db), 0
    known: dict[str, list[Memory]] = defaultdict(list)
    for memory in memories.procedures(db):
        known[memory.thread].append(memory)
    for thread in threads:
        wanted = _procedure(life, thread, attempts[thread], forgotten)
        current = next((memory for memory in known[thread] if wanted and memory.text == wanted.text), None)
        if wanted and not current and (number := store(life, db, wanted)):
            wanted.id, current, learned = number, wanted, learned + 1
        if any(memory is not current and not memory.pinned for memory in known[thread]):
            memories.announce_change(life.home)
            if current:
                memories.supersede_procedure(db, thread, current.id)
            else:
                versions = memories.versions_of_procedure(db, thread)
                memories.delete(db, [memory.id for memory in versions if not memory.pinned])
    return learned


def _procedure(life: Life, thread: str, tried: list[Attempt], forgotten: Forgotten) -> Memory | None:
    successes = sum(attempt.succeeded for attempt in tried)
    failures = len(tried) - successes
    if max(successes, failures) < REPEATS_FOR_A_PROCEDURE:
        return None
    last, works = tried[-1], successes >= failures
    notes = [attempt.note for attempt in tried if attempt.succeeded == works and attempt.note][-EXAMPLES:]
    told = (forgotten.taken_from(without_facts(note) if works else note) for note in notes)
    examples = dict.fromkeys(shortened(note, 200) for note in told if words_of(note.replace(GAP, "")))
    where = f" in {os.path.basename(last.project)}" if last.project else ""
    # The gist has no counts, so that a forgotten conclusion is known again when they have changed.
    gist = f"{last.thought} tends to {'work' if works else 'fail'}{where}: it succeeded"
    text = f"{gist} {successes} of {len(tried)} times."
    if examples:
        # Passing the check counts as a success, and such work may still be waiting.
        text += f" {'What worked, merged or not' if works else 'What went wrong'}: {'; '.join(examples)}"
    memory = Memory(
        0, "procedural", mask_secrets(text), "consolidation", life.now(), 0.6, last.project or "", thread
    )
    memory.gist, memory.successes, memory.failures = gist, successes, failures
    return memory
