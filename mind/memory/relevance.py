"""Which memories bear on a task. A search ranks whatever matches at all, and a prompt needs a bar to clear."""

from mind.life import Life
from mind.memory.recall import Filters, Recall
from storage.search.memory_index import terms_of
from storage.tables import memories
from storage.tables.memories import Memory

CANDIDATES = 40
# Either is enough: this share of the shorter text's terms in common, or this cosine between their meanings.
SHARED_TERMS, CLOSE_IN_MEANING = 0.3, 0.35


def relevant_to(life: Life, task: str, project: str) -> list[Memory]:
    """The memories that are relevant to the task, best first."""
    recall = Recall(life)
    found = recall.search(task, CANDIDATES, Filters(project=project, to_volunteer=True))
    with life.database.lease() as db:
        candidates = memories.with_ids(db, [each.id for each in found])
    asked, encoder = set(terms_of(task)), recall.index.encoder
    meaning = encoder.encode_one(task) if encoder and candidates else None

    def is_relevant(gist: str) -> bool:
        said = set(terms_of(gist))
        if len(asked & said) >= max(1, SHARED_TERMS * min(len(asked), len(said))):
            return True
        return bool(
            encoder and meaning is not None and encoder.encode_one(gist) @ meaning >= CLOSE_IN_MEANING
        )

    return [memory for memory in candidates if is_relevant(memory.own_words)]
