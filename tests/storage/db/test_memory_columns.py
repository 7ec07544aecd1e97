"""The sentences that formats 7 and 15 stored are taken apart once."""

import os

import pytest
import tantivy

from mind.life import Life
from mind.memory import curating
from storage.db.database import connect, migrate, prepare
from storage.tables import wal
from tests.storage.db.test_format_8 import AT, REVIEW, insert
from tests.support.homes import configure
from tests.support.memory import only, prompt_for, stored, texts

OFFERED = "chore: offered for review; 1 file, +1 -1."


@pytest.fixture
def upgraded(home, clock):
    def open_with(*rows):
        configure(home)
        os.unlink(home.database)
        with connect(home.database) as db:
            prepare(db)
            migrate(db, 0, 15)
            for number, status in enumerate(("rejected", "rejected", "pending"), start=1):
                decided = {"status": status, "decided_at": f"2026-06-09 08:00:0{number}", "thought": "chore"}
                insert(db, "reviews", **REVIEW | decided, id=number, kind="request", title="chore")
            insert(db, "wal", id=1, session=1, kind="outcome", text="done; 1 file, +1 -1", **{'"at"': AT})
            usual = {"store": "episodic", "importance": 0.9, "project": "", "thread": ":chore", "author": ""}
            for row in rows:
                insert(db, "memories", **usual | {'"at"': "2026-06-09 08:00:02.5"} | row)
        return Life(home, clock)

    return open_with


SENTENCES = [
    # The source, the text, its gist, and the text afterwards if that differs.
    ("session", f"{OFFERED} It said: Tidied up. Twice.", "Tidied up. Twice.", None),
    ("session", "Remember: the milk: nothing.", "", None),
    ("session", "chore: done; 1 file, +1 -1. Did it. **Remember:** tabs", "Did it.", f"{OFFERED} Did it."),
    ("session", "chore: done; 1 file, +1 -1. Remember: tabs", "", OFFERED),
    ("session", "chore: done. Wrote a note.", "Wrote a note.", None),
    ("guard", "The guard refused `rm -r `pwd``. It deletes work.", "rm -r `pwd`", None),
    ("review", "My human accepted chore (Did it (twice).)", "Did it (twice).", None),
    (
        "review",
        "My human rejected chore (Did it.), and said: remember: no\n(ever)",
        "remember: no\n(ever)",
        None,
    ),
    (
        "review",
        "My human rejected chore (Did it. Remember: ta), and said: slow",
        "slow",
        "My human rejected chore (Did it.), and said: slow",
    ),
    (
        "consolidation",
        "chore tends to work in shop: it succeeded 2 of 2 times. What worked: Did it. Remember: tabs",
        "chore tends to work in shop: it succeeded",
        "chore tends to work in shop: it succeeded 2 of 2 times. What worked: Did it.",
    ),
    ("consolidation", "This keeps happening, since 01 June 2026: it stalls: often", "it stalls: often", None),
    ("consolidation", "Backups stall.", "", None),
    ("human", "Remember: chore: done; 1 file, +1 -1. Fine", "", None),
]


def test_each_kind_of_sentence_gives_its_gist(upgraded):
    life = upgraded(*({"source": source, "text": text} for source, text, _, _ in SENTENCES))
    found = stored(life)
    assert [(m.gist, m.text) for m in found] == [(gist, now or text) for _, text, gist, now in SENTENCES]
    assert [m.id for m in found if m.offers_work] == [1, 3, 4]
    with life.database.lease() as db:
        assert wal.WAL.get(db, 1).text == "offered for review; 1 file, +1 -1"


def test_a_verdict_finds_its_review_and_one_that_was_reversed_is_not_told(upgraded):
    said = "My human rejected chore (Did it.), and said: "
    life = upgraded(
        {"source": "review", "text": f"{said}too trivial", "ref": "review 1", "pinned": True},
        {"source": "review", "text": f"{said}too trivial"},
        {"source": "review", "text": f"{said}too slow", "ref": "review 3"},
        {"source": "review", "text": f"{said}too odd", '"at"': AT},
    )
    assert [(m.review, m.verdict) for m in stored(life)] == [(n, "rejected") for n in (1, 2, 3, None)]
    assert "too slow" not in (told := prompt_for(life, None)) and "too odd" not in told
    assert curating.forget(life, 2).deleted == [2] and only(life, "pinned").text == f"{said}too trivial"


def test_the_index_of_the_old_sentences_is_built_again(upgraded, home):
    life = upgraded({"source": "session", "text": "chore: done. Did it. Remember: tabs"})
    schema = tantivy.SchemaBuilder().add_integer_field("id", fast=True)
    schema.add_text_field("words", tokenizer_name="ours", index_option="freq")
    tantivy.Index(schema.add_bytes_field("record", stored=True).build(), home.folder("index", "words"))
    assert texts(life, "chore") == ["chore: done. Did it."]
