"""The search index: words in tantivy, and vectors in a flat file whose row number is the memory's id.

Both are caches. Delete the `index` folder, and they are built again from DuckDB.
"""

import json
import re
import shutil
from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path
from typing import Any

import numpy as np
import tantivy
from filelock import BaseFileLock

from storage.db.database import Database
from storage.locks import lock
from storage.search.encoders import Encoder
from storage.tables import memories
from storage.tables.memories import Memory

_BATCH = 5000
_STOP_WORDS = (
    "a about after all also am an and any are as at be been but by can could did do does for from had has have he her "
    "him his how i if in into is it its me my of on or our she so than that the their them then there these they this "
    "to us was we were what when where which who whom why will with would you your s t"
)
_ANALYZER = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    .filter(tantivy.Filter.remove_long(60))
    .filter(tantivy.Filter.lowercase())
    .filter(tantivy.Filter.ascii_fold())
    .filter(tantivy.Filter.custom_stopword(_STOP_WORDS.split()))
    .filter(tantivy.Filter.stemmer("english"))
    .build()
)
_UNSPACED = "([\u3040-\u30ff\u3400-\u9fff])"


def _spaced(text: str) -> str:
    """Chinese and Japanese have no spaces, so each character stands as a word."""
    return text if text.isascii() else re.sub(_UNSPACED, r" \1 ", text)


def terms_of(text: str) -> list[str]:
    """Its distinct stems, without the commonest words."""
    return list(dict.fromkeys(_ANALYZER.analyze(_spaced(text))))


def _meaning_of(encoder: Encoder, memory: Memory) -> np.ndarray:
    return encoder.encode_one(f"{memory.author}: {memory.text}" if memory.author else memory.text)


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("id", fast=True)
    builder.add_text_field("words", tokenizer_name="ours", index_option="freq")
    builder.add_bytes_field("stored", stored=True)
    return builder.build()


class MemoryIndex:
    def __init__(self, database: Database, encoder: Encoder | None, zone: tzinfo) -> None:
        self._database, self.encoder, self._zone = database, encoder, zone
        self._folder = Path(database.home.folder("index"))
        self._vectors_path = self._folder / f"vectors-{encoder.id if encoder else 'none'}.f32"
        self._schema = _schema()
        self.vectors = np.zeros((0, 0), np.float32)
        self._newest: list[Memory] = []

    def locked(self) -> BaseFileLock:
        return lock(self._database.home, "index")

    def _memories_after(self, memory_id: int, last_id: int) -> Iterator[list[Memory]]:
        while memory_id < last_id:
            if self._newest and self._newest[0].id <= memory_id + 1:
                yield [memory for memory in self._newest if memory.id > memory_id]
                return
            with self._database.lease() as db:
                batch = memories.after(db, memory_id, _BATCH)
            if not batch:
                return
            yield batch
            memory_id = batch[-1].id

    def _memory(self, memory_id: int) -> Memory | None:
        if known := next((memory for memory in self._newest if memory.id == memory_id), None):
            return known
        with self._database.lease() as db:
            return memories.MEMORIES.get(db, memory_id)

    def update(self, newest: list[Memory], most_to_embed: int | None = None) -> None:
        """Adds the memories that it lacks. A larger backlog of vectors is left for later.

        The newest few usually spare it a wait for the database. Read them under `locked`, and call this under it
        too, or one that was forgotten in between would come back.
        """
        self._newest, last_id = newest, newest[-1].id if newest else 0
        try:
            self._update_words(last_id)
        except ValueError:  # Also tantivy's word for a damaged index, or one of another schema.
            shutil.rmtree(self._folder)
            self._update_words(last_id)
        if self.encoder:
            self._update_vectors(self.encoder, last_id, most_to_embed)

    def _update_words(self, last_id: int) -> None:
        (self._folder / "words").mkdir(parents=True, exist_ok=True)
        index = tantivy.Index(self._schema, str(self._folder / "words"))
        index.register_tokenizer("ours", _ANALYZER)
        self._searcher = searcher = index.searcher()
        newest = searcher.search(tantivy.Query.all_query(), 1, count=False, order_by_field="id").hits
        if indexed := newest[0][0] if newest else 0:
            truth = self._memory(indexed)
            if truth is None or truth.text != self.record(indexed)["text"]:
                raise ValueError("the index was built from another database, as after a restore")
        if indexed < last_id:
            writer = index.writer(num_threads=1)
            for memory in (memory for batch in self._memories_after(indexed, last_id) for memory in batch):
                writer.add_document(self._document(memory))
            writer.commit()
            writer.wait_merging_threads()
            index.reload()
        self._searcher = index.searcher()

    def _document(self, memory: Memory) -> tantivy.Document:
        day = memory.at.astimezone(self._zone)
        record = {name: getattr(memory, name) for name in ("text", "ref", "source", "project", "author")}
        document = tantivy.Document()
        document.add_integer("id", memory.id)
        document.add_text("words", _spaced(f"{memory.author} {memory.text} {day.day} {day:%B %Y}"))
        document.add_bytes("stored", json.dumps(record).encode())
        return document

    def _update_vectors(self, encoder: Encoder, last_id: int, most: int | None) -> None:
        for other in set(self._folder.glob("vectors-*")) - {self._vectors_path}:
            other.unlink()
        self._vectors_path.touch()
        row_bytes = 4 * encoder.dimensions
        rows = self._vectors_path.stat().st_size // row_bytes
        if most is None or last_id - rows < most:
            with self._vectors_path.open("r+b") as file:
                for memory in (
                    memory for batch in self._memories_after(rows - 1, last_id) for memory in batch
                ):
                    file.seek(memory.id * row_bytes)
                    file.write(_meaning_of(encoder, memory).tobytes())
                    rows = memory.id + 1
        shape = (rows, encoder.dimensions)
        self.vectors = (
            np.memmap(self._vectors_path, np.float32, "r", shape=shape)
            if rows
            else np.zeros(shape, np.float32)
        )

    def word_scores(self, text: str, limit: int) -> tuple[list[int], list[float]]:
        """Ids and their BM25 scores."""
        terms = terms_of(text)[:200]
        clauses = [
            (tantivy.Occur.Should, tantivy.Query.term_query(self._schema, "words", term, "freq"))
            for term in terms
        ]
        hits = self._searcher.search(tantivy.Query.boolean_query(clauses), limit, count=False).hits
        ids = self._searcher.fast_field_values("id", [address for _, address in hits])
        return [int(found or 0) for found in ids], [score for score, _ in hits]

    def record(self, memory_id: int) -> dict[str, Any]:
        """What never changes about a memory, without a lease on DuckDB."""
        wanted = tantivy.Query.range_query(
            self._schema, "id", tantivy.FieldType.Integer, memory_id, memory_id
        )
        [(_, address)] = self._searcher.search(wanted, 1, count=False).hits
        return dict(json.loads(self._searcher.doc(address)["stored"][0]))

    def drop_words(self) -> None:
        """Tantivy only hides a deleted text, so to leave no trace the words are built again. Call it under `locked`."""
        shutil.rmtree(self._folder / "words", ignore_errors=True)

    def redo_vectors(self, deleted: list[int], reworded: list[Memory]) -> None:
        """Call it under `locked`."""
        for path in self._folder.glob("vectors-*"):
            if path != self._vectors_path or not self.encoder or not path.stat().st_size:
                path.unlink()
                continue
            vectors = np.memmap(path, np.float32, "r+").reshape(-1, self.encoder.dimensions)
            vectors[[number for number in deleted if number < len(vectors)]] = 0
            for memory in (memory for memory in reworded if memory.id < len(vectors)):
                vectors[memory.id] = _meaning_of(self.encoder, memory)
